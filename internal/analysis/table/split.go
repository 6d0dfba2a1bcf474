package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"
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

func (r row) count(match func(string) bool) (n int) {
	for _, cell := range r.cells {
		if match(cell) {
			n++
		}
	}
	return n
}

func (r row) isData() bool { return r.count(isNumber) >= 2 }

func filled(cell string) bool { return cell != "" }

var (
	lineEnd = regexp.MustCompile(`\r\n?`)
	// Comments, a spreadsheet's "sep=;" and the rules of text and Markdown tables.
	notARow = regexp.MustCompile(`(?m)^[ \t]*(#[^\n]*|"?sep=."?|[|+: \t]*[-=]{2}[-=|+: \t]*)$`)
	// A header that is written as a comment, as gnuplot's are, or that starts with "#users".
	commentedHeader = regexp.MustCompile(`(?m)\A((?:[ \t]*(?:#[^\n]*)?\n)*?)[ \t]*#+([^\n]*\n[ \t"]*\d)`)
)

// split cuts text into rows with the delimiter that gives the most rows of numbers.
func split(text string) (rows []row, delimiter rune, err error) {
	text = commentedHeader.ReplaceAllString(lineEnd.ReplaceAllString(text, "\n"), "$1$2")
	text = notARow.ReplaceAllString(text, "")
	most := 0
	// The comma comes last and loses ties, since it may be a decimal mark.
	for _, d := range "\t;| ," {
		candidate, data := splitAt(text, d), 0
		for _, r := range candidate {
			if r.isData() {
				data++
			}
		}
		if data > most {
			rows, delimiter, most = candidate, d, data
		}
	}
	if most == 0 {
		return nil, 0, errors.New("no line holds two plain numbers; it must be a table with a row for each measurement, and units only in the header")
	}
	if last := rows[len(rows)-1]; strings.Count(text[strings.LastIndex(text, "\n")+1:], `"`) == 1 && last.isData() {
		return nil, 0, fmt.Errorf("line %d ends inside quotes, so the file is cut short", last.line)
	}
	return rows, delimiter, nil
}

func splitAt(text string, delimiter rune) []row {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiter, -1, true
	// Trimming would swallow the empty cells between tabs.
	reader.TrimLeadingSpace = delimiter != '\t'
	var rows []row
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
		if slices.ContainsFunc(cells, filled) {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{line, cells})
		}
	}
}
