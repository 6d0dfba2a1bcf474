// Package page writes one self-contained HTML page from blocks. All text in
// them is escaped. The page holds no script and loads nothing.
package page

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"hcilab/internal/render/chart"
)

//go:embed page.css
var css string

//go:embed page.html
var source string

var templates = template.Must(template.New("").Funcs(template.FuncMap{"anchor": Anchor}).Parse(source))

// Page is a whole document.
type Page struct {
	Title, Subtitle string
	Badges          []Badge
	// Meta is a line of short facts under the title.
	Meta     []string
	Sections []Section
	Footer   string
}

// Section is a part of the page. One with a title is linked from the top.
type Section struct {
	Title  string
	Blocks []Block
}

// Block is a piece of a section. A chart.Chart is one too.
type Block interface {
	HTML() (template.HTML, error)
}

// Tone colours a badge, a callout or a line of a table.
type Tone string

// The tones. The zero value is plain.
const (
	Good Tone = "good"
	Warn Tone = "warn"
	Bad  Tone = "bad"
	Info Tone = "info"
	// Minor is for a table's line that is part of the one above.
	Minor Tone = "minor"
)

// Write writes the page.
func Write(w io.Writer, p Page) error {
	return templates.ExecuteTemplate(w, "page", struct {
		Page
		CSS template.CSS
	}{p, template.CSS(css)})
}

// Anchor is the id of the section with a title.
func Anchor(title string) string { return strings.ToLower(strings.ReplaceAll(title, " ", "-")) }

func execute(name string, data any) (template.HTML, error) {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name, data); err != nil {
		return "", fmt.Errorf("page: %w", err)
	}
	return template.HTML(out.String()), nil
}

// Text is a paragraph, Hint a quieter one, Heading a title within a section, and Code preformatted text.
type (
	Text    string
	Hint    string
	Heading string
	Code    string
)

// Badge is a short label.
type Badge struct {
	Text string
	Tone Tone
}

// Table is a table. Its first Left columns, at least one, hold words, and the rest figures.
type Table struct {
	Head []string
	Rows []Row
	Left int
}

// Row is one line of a Table.
type Row struct {
	Tone  Tone
	Cells []string
}

// Add appends a row.
func (t *Table) Add(tone Tone, cells ...string) { t.Rows = append(t.Rows, Row{tone, cells}) }

// AddColumn appends a column, to a table whose rows all come by columns.
func (t *Table) AddColumn(head string, cells []string) {
	if t.Head = append(t.Head, head); t.Rows == nil {
		t.Rows = make([]Row, len(cells))
	}
	for i, cell := range cells {
		t.Rows[i].Cells = append(t.Rows[i].Cells, cell)
	}
}

// Charts is a grid of charts. Those with nothing to draw are left out.
type Charts []chart.Chart

// Cards is a row of headline figures.
type Cards []Card

// Card is one headline figure, with a few lesser ones.
type Card struct {
	Title, Value, Unit, Note string
	Facts                    Facts
}

// Facts is a list of names and values.
type Facts [][2]string

// Add appends a fact.
func (f *Facts) Add(name, value string) { *f = append(*f, [2]string{name, value}) }

// Callout is a box that stands out.
type Callout struct {
	ID   string
	Tone Tone
	// Quiet leaves the box white, for one of many.
	Quiet  bool
	Title  string
	Blocks []Block
}

// List is a list of short items, each with a badge.
type List []Item

// Item is one line of a List. Link is the id of an element of the page.
type Item struct {
	Badge            Badge
	Text, More, Link string
}

// Columns sets panels side by side.
type Columns []Section

// Beside sets charts next to some blocks, or under them if there is no room.
type Beside struct {
	Title  string
	Blocks []Block
	Charts Charts
	// ChartsFirst puts them on the left.
	ChartsFirst bool
}

// Details is a part that folds away.
type Details struct {
	Title, Aside string
	Open         bool
	Blocks       []Block
}

// Rendered is a block that has been written ahead of the page, to learn its size. Any error is that of Write.
type Rendered struct {
	Markup template.HTML
	Err    error
}

func (r Rendered) HTML() (template.HTML, error) { return r.Markup, r.Err }
func (b Text) HTML() (template.HTML, error)     { return execute("text", b) }
func (b Hint) HTML() (template.HTML, error)     { return execute("hint", b) }
func (b Heading) HTML() (template.HTML, error)  { return execute("heading", b) }
func (b Code) HTML() (template.HTML, error)     { return execute("code", b) }
func (b Table) HTML() (template.HTML, error)    { return execute("table", b) }
func (b Charts) HTML() (template.HTML, error)   { return execute("charts", b) }
func (b Cards) HTML() (template.HTML, error)    { return execute("cards", b) }
func (b Facts) HTML() (template.HTML, error)    { return execute("facts", b) }
func (b Callout) HTML() (template.HTML, error)  { return execute("callout", b) }
func (b List) HTML() (template.HTML, error)     { return execute("list", b) }
func (b Columns) HTML() (template.HTML, error)  { return execute("columns", b) }
func (b Beside) HTML() (template.HTML, error)   { return execute("beside", b) }
func (b Details) HTML() (template.HTML, error)  { return execute("details", b) }
