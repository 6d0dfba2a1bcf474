package compare

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"hcilab/internal/figure/unit"
	"hcilab/internal/render/plain"
)

const sameSetup = "Nothing differed in the set-up, as far as the runs record it."

// Text writes the comparison for a terminal.
func (c *Comparison) Text(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = plain.Line(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	for _, side := range c.Sides {
		line(side.Name, strings.Join(side.RunIDs, ", "))
	}
	line()
	if len(c.Setup) == 0 {
		line(sameSetup)
	} else {
		line("What differed in the set-up")
	}
	for _, d := range c.Setup {
		name := d.Name
		for i, value := range d.Values {
			side := c.Sides[i].Name
			for text := range strings.SplitSeq(value, "\n") {
				line("  "+name, side, text)
				name, side = "", ""
			}
		}
	}
	line()
	if head, rows := c.changeTable(); len(rows) > 0 {
		line(head...)
		for _, row := range rows {
			line(row...)
		}
		line()
	}
	line(c.tally())
	for _, warning := range c.Warnings {
		line("warning: " + warning)
	}
	return w.Flush()
}

// tally counts the verdicts in a sentence.
func (c *Comparison) tally() string {
	count := map[string]int{}
	for _, change := range c.Changes {
		count[change.Verdict]++
	}
	if c.Judged == 0 {
		return "No figure has a verdict."
	}
	changed := ""
	if count[Changed] > 0 {
		changed = fmt.Sprintf(" %d changed,", count[Changed])
	}
	return fmt.Sprintf("Of %s: %d better, %d worse,%s %d with no difference shown, %d with no verdict. The intervals hold together with 95%% confidence.",
		unit.Plural(len(c.Changes), "figure"), count[Better], count[Worse], changed, count[NoDifference], count[NoVerdict])
}

func (c *Comparison) changeTable() (head []string, rows [][]string) {
	many := len(c.Sides) > 2
	head = []string{"Result", "Figure", "A", "B", "Runs", "Change", "Interval", "Verdict"}
	if many {
		head[3] = "Other side"
	}
	last := ""
	for _, change := range c.Changes {
		result, interval := "", unit.Unknown
		baseline, value := change.values()
		if change.Result != last {
			result, last = change.Result, change.Result
		}
		if many {
			value = change.Side + ": " + value
		}
		if change.Interval != nil {
			interval = unit.Change(change.Interval.Low) + " to " + unit.Change(change.Interval.High)
		}
		rows = append(rows, []string{
			result, change.label(), baseline, value, fmt.Sprintf("%d, %d", change.BaselineSamples, change.Samples),
			unit.Of(unit.Change, change.Percent), interval, change.verdictText(),
		})
	}
	return head, rows
}

func (c *Change) verdictText() string {
	switch {
	case c.Reason != "":
		return c.Reason
	case c.Verdict == NoDifference:
		return "no difference shown"
	}
	return c.Verdict
}
