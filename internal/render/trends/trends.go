// Package trends writes figures over many runs, for a terminal and as a page.
package trends

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/trend"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
	"hcilab/internal/render/plain"
	"hcilab/internal/version"
)

// mostCharts is for each blueprint, and keeps the page of a long sweep small enough to open.
const mostCharts = 60

func opening(t *trend.Trend) string {
	figures, runs := unit.Plural(len(t.Figures), "figure"), unit.Plural(len(t.Runs), "run")
	if len(t.Changes) == 0 {
		return fmt.Sprintf("No change was found in %s over %s.", figures, runs)
	}
	worse := len(slices.DeleteFunc(slices.Clone(t.Changes), func(c trend.Change) bool { return c.Verdict != compare.Worse }))
	return fmt.Sprintf("%s in %s over %s, of which %d for the worse.", unit.Plural(len(t.Changes), "change"), figures, runs, worse)
}

func value(key compare.Key, x float64) string {
	return strings.TrimSpace(key.Figure().Format(x) + " " + key.Unit)
}

func runOf(t *trend.Trend, id string) trend.Run {
	return t.Runs[slices.IndexFunc(t.Runs, func(run trend.Run) bool { return run.RunID == id })]
}

func day(run trend.Run) string { return run.StartedAt.UTC().Format("2 Jan 2006") }

// told gives a change, and what differed in the set-up then.
func told(t *trend.Trend, c trend.Change) (change, setup string) {
	change = fmt.Sprintf("%s: %s went from %s to %s (%s) on %s, in %s.",
		c.Blueprint, c.Title, value(c.Key, c.Before), value(c.Key, c.After), unit.Of(unit.Change, c.Percent), day(runOf(t, c.RunID)), c.RunID)
	var differed []string
	for _, d := range c.Setup {
		differed = append(differed, strings.Join(strings.Fields(d.Name+" from "+d.Values[0]+" to "+d.Values[1]), " "))
	}
	switch c.SetupRunID {
	case "":
		return change, "Nothing differed in the set-up then, as far as the runs record it."
	case c.RunID:
		return change, "With that run changed: " + unit.Names(differed) + "."
	}
	return change, "One run apart, in " + c.SetupRunID + ", changed: " + unit.Names(differed) + "."
}

// Text writes the trend for a terminal.
func Text(w io.Writer, t *trend.Trend) error {
	lines := []string{opening(t)}
	for _, c := range t.Changes {
		change, setup := told(t, c)
		lines = append(lines, "", fmt.Sprintf("%-7s %s", c.Verdict, change), "        "+setup)
	}
	for _, warning := range t.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = plain.Line(line) + "\n"
	}
	_, err := io.WriteString(w, strings.Join(lines, ""))
	return err
}

// HTML writes one page that opens offline. links has, by run, the way from the page to its report.
func HTML(w io.Writer, t *trend.Trend, links map[string]string) error {
	first := []page.Block{page.Lead{opening(t)}}
	for _, c := range t.Changes {
		change, setup := told(t, c)
		tone := map[string]page.Tone{compare.Better: page.Good, compare.Worse: page.Bad, compare.Changed: page.Info}[c.Verdict]
		first = append(first, page.Callout{Tone: tone, Quiet: true, Title: change, Blocks: []page.Block{page.Text(setup)}})
	}
	for _, warning := range t.Warnings {
		first = append(first, page.Hint(warning))
	}
	p := page.Page{Title: "Trend", Sections: []page.Section{{Blocks: first}}, Footer: "Written by hcilab " + version.Version + "."}
	for i, run := range t.Runs {
		if i == 0 || t.Runs[i-1].Blueprint != run.Blueprint {
			p.Sections = append(p.Sections, section(t, run.Blueprint, links))
		}
	}
	return page.Write(w, p)
}

func section(t *trend.Trend, blueprint string, links map[string]string) page.Section {
	runs := slices.DeleteFunc(slices.Clone(t.Runs), func(run trend.Run) bool { return run.Blueprint != blueprint })
	figures := slices.DeleteFunc(slices.Clone(t.Figures), func(f trend.Figure) bool { return f.Blueprint != blueprint })
	var charts page.Charts
	for _, f := range figures[:min(len(figures), mostCharts)] {
		charts = append(charts, draw(t, runs, f))
	}
	var all page.Links
	for _, run := range slices.Backward(runs) {
		all = append(all, page.Link{Text: run.StartedAt.UTC().Format("2 Jan 2006 15:04"), Name: run.RunID, Path: links[run.RunID]})
	}
	s := page.Section{Title: blueprint, Blocks: []page.Block{charts, page.Details{Title: "The runs", Aside: "newest first, in UTC", Blocks: []page.Block{all}}}}
	if len(figures) > mostCharts {
		s.Blocks = append(s.Blocks, page.Hint(fmt.Sprintf("Only %d of the %d figures have charts; choose others with --only and --metric.", mostCharts, len(figures))))
	}
	return s
}

func draw(t *trend.Trend, runs []trend.Run, f trend.Figure) chart.Chart {
	c := chart.Chart{Title: f.Title, Y: chart.Axis{Label: f.Unit, Format: f.Figure().Format}}
	c.X = chart.Axis{Name: func(x float64) string { return runs[int(x)].RunID }}
	dots, level := chart.Series{Name: "run", Color: chart.Blue, Style: chart.Dots}, chart.Series{Name: "level", Color: chart.Ink, Quiet: true}
	for i, run := range runs {
		c.X.Categories = append(c.X.Categories, run.StartedAt.UTC().Format("2 Jan"))
		for _, change := range t.Changes {
			if change.RunID == run.RunID && change.Subject == f.Subject {
				level.Add(math.NaN(), math.NaN())
				color := map[bool]int{true: chart.Red, false: chart.Green}[change.Verdict == compare.Worse]
				c.Marks = append(c.Marks, chart.Mark{At: float64(i) - 0.5, Label: unit.Of(unit.Change, change.Percent) + ", " + change.Verdict, Color: color})
			}
		}
		if dots.Add(float64(i), f.Values[i]); summary.Known(f.Levels[i]) != nil {
			level.Add(float64(i), f.Levels[i])
		}
	}
	c.Series = []chart.Series{level, dots}
	return c
}
