package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Decimal is the mark before a number's fraction. The other of the two groups thousands.
type Decimal string

// The decimal marks. The zero Decimal leaves the choice to the table's own numbers.
const (
	Point Decimal = "."
	Comma Decimal = ","
)

var (
	// Spaces and apostrophes group thousands whatever the decimal mark is.
	numberSyntax = map[Decimal]*regexp.Regexp{
		Point: regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([,'’\p{Zs}]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})?(\.\d*)?([eE][+-]?\d+)?$`),
		Comma: regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([.'’\p{Zs}]\d{3})+)?(,\d+)?([eE][+-]?\d+)?$`),
	}
	grouping = regexp.MustCompile(`['’\p{Zs}]`)
)

func (d Decimal) other() Decimal {
	if d == Point {
		return Comma
	}
	return Point
}

func (d Decimal) name() string {
	if d == Point {
		return "point"
	}
	return "comma"
}

func (d Decimal) parse(cell string) (float64, bool) {
	cell = strings.ReplaceAll(cell, "−", "-")
	if !numberSyntax[d].MatchString(cell) {
		return 0, false
	}
	cell = strings.ReplaceAll(grouping.ReplaceAllString(cell, ""), string(d.other()), "")
	v, err := strconv.ParseFloat(strings.Replace(cell, string(d), ".", 1), 64)
	return v, err == nil
}

func isNumber(cell string) bool {
	_, point := Point.parse(cell)
	_, comma := Comma.parse(cell)
	return point || comma
}

// place is a cell and its line.
type place struct {
	line int
	cell string
}

// decimal works out the mark that some columns use. A number such as 1,234
// reads both ways, so the others decide; failing that the delimiter may, with a note.
func (t *Table) decimal(columns []int) (Decimal, error) {
	only := map[Decimal]place{}
	var doubt place
	var doubtful int
	for _, row := range t.rows {
		for _, c := range columns {
			here := place{row.line, row.cell(c)}
			point, isPoint := Point.parse(here.cell)
			comma, isComma := Comma.parse(here.cell)
			switch {
			case isPoint && !isComma:
				only[Point] = here
			case isComma && !isPoint:
				only[Comma] = here
			case point != comma && doubt.line == 0:
				doubt, doubtful = here, c
			}
		}
	}
	point, hasPoint := only[Point]
	comma, hasComma := only[Comma]
	switch {
	case hasPoint && hasComma:
		return "", fmt.Errorf("line %d has %q with a decimal point and line %d has %q with a decimal comma; use one of them throughout",
			point.line, point.cell, comma.line, comma.cell)
	case hasComma:
		return Comma, nil
	case hasPoint || doubt.line == 0:
		return Point, nil
	}

	usual := Point
	if t.delimiter == ';' {
		usual = Comma
	}
	// Three decimals on every row are a number format. On only some, they look like thousands.
	for _, row := range t.rows {
		if t.delimiter != ',' && !strings.Contains(row.cell(doubtful), string(usual)) {
			return "", fmt.Errorf("line %d: %q may be a fraction or thousands; say which mark is the decimal one with --decimal point or --decimal comma",
				doubt.line, doubt.cell)
		}
	}
	if t.delimiter != ',' || strings.Contains(doubt.cell, ",") {
		v, _ := usual.parse(doubt.cell)
		t.note("line %d: read %q as %s; if that is wrong, pass --decimal %s", doubt.line, doubt.cell, strconv.FormatFloat(v, 'f', -1, 64), usual.other().name())
	}
	return usual, nil
}
