// Package comparison writes a comparison of runs, for a terminal and as a page.
package comparison

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
	"hcilab/internal/render/plain"
)

const sameSetup = "Nothing differed in the set-up, as far as the runs record it."

// Text writes the comparison for a terminal.
func Text(out io.Writer, c *compare.Comparison) error {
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
	if t := changeTable(c); len(t.Rows) > 0 {
		line(t.Head...)
		for _, row := range t.Rows {
			line(row.Cells...)
		}
		line()
	}
	line(tally(c))
	for _, warning := range c.Warnings {
		line("warning: " + warning)
	}
	return w.Flush()
}

// tally counts the verdicts in a sentence.
func tally(c *compare.Comparison) string {
	count := map[string]int{}
	for _, change := range c.Changes {
		count[change.Verdict]++
	}
	if c.Judged == 0 {
		return "No figure has a verdict."
	}
	changed := ""
	if count[compare.Changed] > 0 {
		changed = fmt.Sprintf(" %d changed,", count[compare.Changed])
	}
	return fmt.Sprintf("Of %s: %d better, %d worse,%s %d with no difference shown, %d with no verdict. The intervals hold together with 95%% confidence.",
		unit.Plural(len(c.Changes), "figure"), count[compare.Better], count[compare.Worse], changed, count[compare.NoDifference], count[compare.NoVerdict])
}

var tones = map[string]page.Tone{compare.Better: page.Good, compare.Worse: page.Bad}

func changeTable(c *compare.Comparison) page.Table {
	many := len(c.Sides) > 2
	t := page.Table{Head: []string{"Result", "Figure", c.Sides[0].Name, c.Sides[1].Name, "Runs", "Change", "Interval", "Verdict"}, Left: 2}
	if many {
		t.Head[3] = "Other side"
	}
	last := ""
	for _, change := range c.Changes {
		result, interval := "", unit.Unknown
		baseline, value := change.Values()
		if change.Result != last {
			result, last = change.Result, change.Result
		}
		if many {
			value = change.Side + ": " + value
		}
		if change.Interval != nil {
			interval = unit.Change(change.Interval.Low) + " to " + unit.Change(change.Interval.High)
		}
		verdict := change.Verdict
		if verdict == compare.NoDifference {
			verdict = "no difference shown"
		}
		t.Add(tones[change.Verdict], result, change.Label(), baseline, value, fmt.Sprintf("%d, %d", change.BaselineSamples, change.Samples),
			unit.Of(unit.Change, change.Percent), interval, cmp.Or(change.Reason, verdict))
	}
	return t
}
