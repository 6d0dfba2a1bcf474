// Package table reads columns of numbers from tables as people type them and
// spreadsheets save them.
package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Table is rows of numbers under an optional header.
type Table struct {
	// Notes says what was left out or assumed.
	Notes []string

	header    row
	rows      []row
	delimiter rune
}

func (t *Table) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

var totalLabel = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|summe|gesamt|average|avg|mean|median):?$`)

// unitLabel matches a cell of a row that gives the columns' units.
var unitLabel = regexp.MustCompile(`^([-–#%]|\(.*\)|\[.*\]|\w+/(s|min|h)|[mµu]?s|count)$`)

// Parse finds the table in a file's bytes.
func Parse(data []byte) (*Table, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	switch {
	case err != nil || strings.ContainsRune(text, 0):
		return nil, errors.New("it is not a text file; save the sheet as CSV")
	case strings.TrimSpace(text) == "":
		return nil, errors.New("it is empty")
	case strings.ContainsAny(strings.TrimSpace(text)[:1], "{<"):
		return nil, errors.New("it is JSON or markup, not a table; give CSV with a row for each measurement")
	}
	rows, delimiter, err := split(text)
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(rows, row.isData)
	t := &Table{delimiter: delimiter}
	var units row // under the header
	for _, r := range slices.Backward(rows[:first]) {
		// Words split at spaces name the columns only if there is one for each.
		fits := delimiter != ' ' || len(r.cells) == len(rows[first].cells)
		if fits && r.count(filled) >= 2 && r.count(isNumber) == 0 {
			if t.header.line == 0 {
				t.header = r
			} else if r.count(filled) >= t.header.count(filled) {
				t.header, units = r, t.header
			}
			if units.line > 0 || t.header.count(unitLabel.MatchString) < t.header.count(filled) {
				break
			}
		}
	}
	// A first row with a mistake in it must not pass for a title.
	for first > 0 && rows[first-1].line > t.header.line && startsWithNumber(rows[first-1]) {
		first--
	}
	last := len(rows) - 1
	for ; !rows[last].isData() && !startsWithNumber(rows[last]); last-- {
		t.note("line %d: left out %q", rows[last].line, rows[last].cells[slices.IndexFunc(rows[last].cells, filled)])
	}
	for _, r := range rows[first : last+1] {
		switch total := slices.IndexFunc(r.cells, totalLabel.MatchString); {
		case slices.Equal(r.cells, t.header.cells):
		case total >= 0:
			t.note("line %d: left out %q", r.line, r.cells[total])
		case t.header.line > 0 && slices.ContainsFunc(r.cells[min(len(t.header.cells), len(r.cells)):], isNumber):
			return nil, fmt.Errorf("line %d has more numbers than the header on line %d has columns; quote numbers that hold the delimiter", r.line, t.header.line)
		default:
			t.rows = append(t.rows, r)
		}
	}
	return t, nil
}

func startsWithNumber(r row) bool { return isNumber(r.cells[slices.IndexFunc(r.cells, filled)]) }

// Name is a column's header, or its number from 1.
func (t *Table) Name(column int) string {
	if name := t.header.cell(column); name != "" {
		return name
	}
	return "column " + strconv.Itoa(column+1)
}

// Names lists some columns for a message.
func (t *Table) Names(columns []int) string {
	var names []string
	for _, c := range columns {
		names = append(names, strconv.Quote(t.Name(c)))
	}
	return strings.Join(names, ", ")
}

// Numeric gives the columns in which at least half of the rows hold a number.
// Under a header it leaves out a first column with no name, which numbers the rows.
func (t *Table) Numeric() []int {
	var counts, columns []int
	for _, r := range t.rows {
		for c, cell := range r.cells {
			if c == len(counts) {
				counts = append(counts, 0)
			}
			if isNumber(cell) {
				counts[c]++
			}
		}
	}
	for c, n := range counts {
		if 2*n >= len(t.rows) {
			columns = append(columns, c)
		}
	}
	if len(columns) > 2 && t.header.line > 0 && t.header.cell(columns[0]) == "" {
		return columns[1:]
	}
	return columns
}

// Find gives the column with a name, in any case, or with a number from 1.
func (t *Table) Find(name string) (int, error) {
	if c := slices.IndexFunc(t.header.cells, func(cell string) bool { return strings.EqualFold(cell, name) }); c >= 0 {
		return c, nil
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && slices.ContainsFunc(t.rows, func(r row) bool { return n <= len(r.cells) }) {
		return n - 1, nil
	}
	return 0, fmt.Errorf("there is no column %q; those with numbers are %s", name, t.Names(t.Numeric()))
}

// Numbers reads some columns of every row, and gives each row's line.
func (t *Table) Numbers(decimal Decimal, columns ...int) (values [][]float64, lines []int, err error) {
	if decimal == "" {
		if decimal, err = t.decimal(columns); err != nil {
			return nil, nil, err
		}
	}
	for _, r := range t.rows {
		var numbers []float64
		for _, c := range columns {
			v, ok := decimal.parse(r.cell(c))
			switch {
			case r.cell(c) == "":
				return nil, nil, fmt.Errorf("line %d has no value for %q, so the file is cut short or has a gap; fill it in or delete the line", r.line, t.Name(c))
			case !ok:
				return nil, nil, fmt.Errorf("line %d: %q under %q is not a plain number with a decimal %s; correct it or delete the line", r.line, r.cell(c), t.Name(c), decimal.name())
			}
			numbers = append(numbers, v)
		}
		values, lines = append(values, numbers), append(lines, r.line)
	}
	return values, lines, nil
}
