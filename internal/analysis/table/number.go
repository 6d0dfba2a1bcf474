package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Decimal names the mark before a number's fraction. The other of the two groups thousands.
type Decimal string

// The decimal marks. The zero Decimal leaves the choice to the table's own numbers.
const (
	Point Decimal = "point"
	Comma Decimal = "comma"
)

// Spaces and apostrophes group thousands whatever the decimal mark is.
var notations = map[Decimal]struct{ syntax, grouping *regexp.Regexp }{
	Point: {regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([,'’\p{Zs}]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})?(\.\d*)?([eE][+-]?\d+)?$`), regexp.MustCompile(`[,'’\p{Zs}]`)},
	Comma: {regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([.'’\p{Zs}]\d{3})+)?(,\d+)?([eE][+-]?\d+)?$`), regexp.MustCompile(`[.'’\p{Zs}]`)},
}

func (d Decimal) parse(cell string) (float64, bool) {
	cell, n := strings.ReplaceAll(cell, "−", "-"), notations[d]
	v, err := strconv.ParseFloat(strings.Replace(n.grouping.ReplaceAllString(cell, ""), ",", ".", 1), 64)
	return v, err == nil && n.syntax.MatchString(cell)
}

func isNumber(cell string) bool {
	_, point := Point.parse(cell)
	_, comma := Comma.parse(cell)
	return point || comma
}

// decimal works out the mark that some columns use. A number such as 1,234
// reads both ways, so the others decide; failing that the delimiter may, with a note.
func (t *table) decimal(columns ...int) (Decimal, error) {
	type place struct {
		line, column int
		cell         string
	}
	var point, comma, doubt place
	for _, r := range t.rows {
		for _, c := range columns {
			asPoint, isPoint := Point.parse(r.cell(c))
			asComma, isComma := Comma.parse(r.cell(c))
			switch here := (place{r.line, c, r.cell(c)}); {
			case isPoint && !isComma:
				point = here
			case isComma && !isPoint:
				comma = here
			case isPoint && asPoint != asComma && doubt.line == 0:
				doubt = here
			}
		}
	}
	switch {
	case point.line > 0 && comma.line > 0:
		return "", fmt.Errorf("line %d has %q with a decimal point and line %d has %q with a decimal comma; use one of them throughout",
			point.line, point.cell, comma.line, comma.cell)
	case comma.line > 0:
		return Comma, nil
	case point.line > 0 || doubt.line == 0 || (t.delimiter == ',' && !strings.Contains(doubt.cell, ",")):
		return Point, nil
	}
	usual, other, mark := Point, Comma, "."
	if t.delimiter == ';' {
		usual, other, mark = Comma, Point, ","
	}
	// Three decimals on every row are a number format. On only some, they look like thousands.
	if t.delimiter != ',' && slices.ContainsFunc(t.rows, func(r row) bool { return !strings.Contains(r.cell(doubt.column), mark) }) {
		return "", fmt.Errorf("line %d: %q may be a fraction or thousands; say which mark is the decimal one with --decimal point or --decimal comma",
			doubt.line, doubt.cell)
	}
	v, _ := usual.parse(doubt.cell)
	t.note("line %d: read %q as %s; if that is wrong, pass --decimal %s", doubt.line, doubt.cell, strconv.FormatFloat(v, 'f', -1, 64), other)
	return usual, nil
}

func (t *table) number(r row, column int, decimal Decimal) (float64, error) {
	v, ok := decimal.parse(r.cell(column))
	switch {
	case r.cell(column) == "":
		return 0, fmt.Errorf("line %d has no value for %q, so the file is cut short or has a gap; fill it in or delete the line", r.line, t.name(column))
	case !ok:
		return 0, fmt.Errorf("line %d: %q under %q is not a plain number with a decimal %s; correct it or delete the line", r.line, r.cell(column), t.name(column), decimal)
	}
	return v, nil
}
