package page

import (
	"encoding/base64"
	"html/template"
	"net/url"
)

// Lead is the paragraphs that a page opens with.
type Lead []string

// Link leads to a file beside the page. Without a Path it is only its text and Name.
type Link struct{ Text, Name, Path string }

// Href is a relative address, whatever the path holds.
func (l Link) Href() string { return (&url.URL{Path: "./" + l.Path}).String() }

// Links is a row of them.
type Links []Link

// Download is a table that the page carries, for a reader to save.
type Download struct {
	Text, Name string
	CSV        []byte
}

// Href is the table itself.
func (d Download) Href() template.URL {
	return template.URL("data:text/csv;base64," + base64.RawStdEncoding.EncodeToString(d.CSV))
}

// Verdicts is a table of questions, each with its lines and notes. On a narrow screen its cells stack.
type Verdicts struct {
	Head      []string
	Questions []Question
}

// Question is one part of Verdicts. Of a note, the badge is its title.
type Question struct {
	Title, Name string
	Lines       []Verdict
	Notes       List
	Runs        Links
}

// Verdict is a line, with a cell for each of the table's heads.
type Verdict struct {
	Title string
	Cells []Cell
}

// Cell is a figure, with lesser words under it.
type Cell struct {
	Text, More, Warning string
	Strong              bool
}

func (b Lead) HTML() (template.HTML, error)     { return execute("lead", b) }
func (b Links) HTML() (template.HTML, error)    { return execute("links", b) }
func (b Download) HTML() (template.HTML, error) { return execute("download", b) }
func (b Verdicts) HTML() (template.HTML, error) { return execute("verdicts", b) }
