package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"hcilab/internal/analysis/lists"
)

// row is a line that holds something.
type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

func (r row) filled() []string {
	return lists.Where(r.cells, func(cell string) bool { return cell != "" })
}

func (r row) isData() bool { return len(lists.Where(r.cells, isNumber)) >= 2 }

// numbered also holds of a row of data with a mistake in it, which must not pass for a title or a note.
func (r row) numbered() bool { return r.isData() || isNumber(r.filled()[0]) }

// table is rows of numbers under an optional header.
type table struct {
	header    row
	rows      []row
	delimiter rune
	// notes says what was left out or assumed.
	notes []string
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

var (
	lineEnd = regexp.MustCompile(`\r\n?`)
	// Comments, a spreadsheet's "sep=;" and the rules of text and Markdown tables.
	notARow = regexp.MustCompile(`(?m)^[ \t]*(#[^\n]*|"?sep=."?|[|+: \t]*[-=]{2}[-=|+: \t]*)$`)
	// A header that is written as a comment, as gnuplot's are, or that starts with "#users".
	commentedHeader = regexp.MustCompile(`(?m)\A((?:[ \t]*(?:#[^\n]*)?\n)*?)[ \t]*#+([^\n]*\n[ \t"]*\d)`)
	totalLabel      = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|summe|gesamt|average|avg|mean|median):?$`)
	unitLabel       = regexp.MustCompile(`^([-–#%]|\(.*\)|\[.*\]|\w+/(s|min|h)|[mµu]?s|count)$`)
)

// parse finds the table in a file, by the delimiter that gives the most rows of numbers.
func parse(file string) (*table, error) {
	switch trimmed := strings.TrimSpace(file); {
	case strings.ContainsRune(file, 0):
		return nil, errors.New("it is not a text file; save the sheet as CSV")
	case trimmed == "":
		return nil, errors.New("it is empty")
	case strings.ContainsAny(trimmed[:1], "{<"):
		return nil, errors.New("it is JSON or markup, not a table; give CSV with a row for each measurement")
	}
	file = commentedHeader.ReplaceAllString(lineEnd.ReplaceAllString(file, "\n"), "$1$2")
	file = notARow.ReplaceAllString(file, "")
	t := &table{}
	var rows, data []row
	// The comma comes last and loses ties, since it may be a decimal mark.
	for _, d := range "\t;| ," {
		all := split(file, d)
		if found := lists.Where(all, row.isData); len(found) > len(data) {
			t.delimiter, rows, data = d, all, found
		}
	}
	if data == nil {
		return nil, errors.New("no line holds two plain numbers; it must be a table with a row for each measurement, and units only in the header")
	}
	if last := rows[len(rows)-1]; strings.Count(file[strings.LastIndex(file, "\n")+1:], `"`) == 1 && last.isData() {
		return nil, fmt.Errorf("line %d ends inside quotes, so the file is cut short", last.line)
	}
	return t, t.take(rows)
}

func split(file string, delimiter rune) (rows []row) {
	reader := csv.NewReader(strings.NewReader(file))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiter, -1, true
	// Trimming would swallow the empty cells between tabs.
	reader.TrimLeadingSpace = delimiter != '\t'
	for {
		cells, err := reader.Read()
		if err != nil { // lazy quotes and ragged rows leave only the end of the text
			return rows
		}
		if delimiter == ' ' {
			cells = strings.Fields(strings.Join(cells, " "))
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(width.Fold.String(cell))
		}
		if line, _ := reader.FieldPos(0); strings.Join(cells, "") != "" {
			rows = append(rows, row{line, cells})
		}
	}
}

// take tells the header and the measurements from titles, units, totals and notes.
func (t *table) take(rows []row) error {
	first, last := slices.IndexFunc(rows, row.isData), len(rows)-1
	for _, r := range rows[:first] {
		words := r.filled()
		// Words split at spaces name the columns only if there is one for each.
		fits := t.delimiter != ' ' || len(words) == len(rows[first].cells)
		units := len(lists.Where(words, unitLabel.MatchString)) == len(words) && len(words) <= len(t.header.filled())
		if fits && !units && len(words) >= 2 && !slices.ContainsFunc(words, isNumber) {
			t.header = r
		}
	}
	for first > 0 && rows[first-1].numbered() {
		first--
	}
	for ; !rows[last].numbered(); last-- {
		t.note("line %d: left out %q", rows[last].line, rows[last].filled()[0])
	}
	for _, r := range rows[first : last+1] {
		switch totals := lists.Where(r.cells, totalLabel.MatchString); {
		case slices.Equal(r.cells, t.header.cells):
		case len(totals) > 0:
			t.note("line %d: left out %q", r.line, totals[0])
		case t.header.line > 0 && slices.ContainsFunc(r.cells[min(len(t.header.cells), len(r.cells)):], isNumber):
			return fmt.Errorf("line %d has more numbers than the header on line %d has columns; quote numbers that hold the delimiter", r.line, t.header.line)
		default:
			t.rows = append(t.rows, r)
		}
	}
	return nil
}
