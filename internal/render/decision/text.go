package decision

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/render/plain"
)

// Text writes the decision for a terminal.
func Text(out io.Writer, d *compare.Decision) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = plain.Line(cell)
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	for _, q := range d.Questions {
		line(q.Name + ": " + q.Text)
		line(slices.Concat([]string{""}, d.Sides)...)
		for _, l := range q.Lines {
			cells := []string{"  " + l.Title}
			for _, a := range l.Answers {
				cells = append(cells, value(l, a))
			}
			if which, how := verdict(d, l); l.Verdict != "" {
				cells = append(cells, strings.TrimSuffix(which+": "+how, ": "))
			}
			line(cells...)
		}
		for _, n := range notes(d, q) {
			line("  ! " + n.title + ": " + n.text)
		}
		line()
	}
	for _, sentence := range opening(d) {
		line(sentence)
	}
	return w.Flush()
}
