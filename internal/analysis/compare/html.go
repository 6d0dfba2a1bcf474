package compare

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// mostCharted keeps the page of a long sweep small enough to open.
const mostCharted = 40

// HTML writes the comparison as one page that opens offline, with the sides' charts overlaid.
func (c *Comparison) HTML(w io.Writer) error {
	sides := page.Table{Head: []string{"Side", "Runs"}, Left: 2}
	setup := page.Table{Head: []string{"Setting"}, Left: 1 + len(c.Sides)}
	for _, side := range c.Sides {
		sides.Rows = append(sides.Rows, []string{side.Name, strings.Join(side.RunIDs, ", ")})
		setup.Head = append(setup.Head, side.Name)
	}
	for _, d := range c.Setup {
		setup.Rows = append(setup.Rows, append([]string{d.Name}, d.Values...))
	}
	differed := []page.Block{sides, setup}
	if len(c.Setup) == 0 {
		differed[1] = page.Text(sameSetup)
	}
	changes := []page.Block{page.Text(c.tally())}
	if c.Gate != nil {
		changes = append(changes, page.Text("Regression check: "+c.Gate.Message+"."))
	}
	if head, rows := c.changeTable(); len(rows) > 0 {
		table := page.Table{Head: head, Left: 2}
		for i, row := range rows {
			table.Add(map[string]page.Tone{Better: page.Good, Worse: page.Bad}[c.Changes[i].Verdict], row...)
		}
		changes = append(changes, table)
	}
	for _, warning := range c.Warnings {
		changes = append(changes, page.Hint(warning))
	}
	points := slices.DeleteFunc(c.charted(), func(point string) bool { return len(c.Sides[0].rows(point))+len(c.Sides[1].rows(point)) == 0 })
	if len(points) > mostCharted {
		changes = append(changes, page.Text(fmt.Sprintf("Only %d of the %d results have charts, those that changed first; choose others with --only.", mostCharted, len(points))))
	}
	sections := []page.Section{{Title: "What differed", Blocks: differed}, {Title: "Changes from A", Blocks: changes}}
	sections = append(sections, c.sweepSections(points)...)
	for _, point := range points[:min(len(points), mostCharted)] {
		if charts := c.pointCharts(point); len(charts) > 0 {
			sections = append(sections, page.Section{Title: point, Blocks: []page.Block{charts}})
		}
	}
	return page.Write(w, page.Page{Title: "Comparison: " + c.Sides[0].runs[0].Name, Subtitle: "Each side against the baseline A", Sections: sections})
}

// charted names the compared results, those with a change first.
func (c *Comparison) charted() (points []string) {
	for _, changedOnly := range []bool{true, false} {
		for _, change := range c.Changes {
			if (!changedOnly || change.Verdict == Better || change.Verdict == Worse) && !slices.Contains(points, change.Result) {
				points = append(points, change.Result)
			}
		}
	}
	return points
}

// pointCharts overlays each side's first whole repeat.
func (c *Comparison) pointCharts(point string) page.Charts {
	overTime := chart.TimeAxis("Time in the step")
	rate := chart.Chart{Title: "Rate, first repeat", X: overTime, Y: chart.Axis{Format: unit.Short}}
	latency := chart.Chart{Title: "Mean latency, first repeat", X: overTime, Y: chart.Axis{Label: "ms", Format: unit.Count}}
	var distributions []chart.Series
	for i, side := range c.Sides {
		rows := side.rows(point)
		if len(rows) == 0 {
			continue
		}
		row := rows[0][0]
		_, rate.Y.Label = row.Rate()
		if t := row.Timeline; t != nil {
			addKnown(&rate, chart.Series{Name: side.Name, X: t.Seconds, Y: t.Rate, Color: i})
			addKnown(&latency, chart.Series{Name: side.Name, X: t.Seconds, Y: t.MeanMs, Color: i})
		}
		if d := row.Distributions.All; len(d.Ms) > 0 {
			distributions = append(distributions, chart.Series{Name: side.Name, X: d.Quantiles, Y: d.Ms, Color: i})
		}
	}
	return drawn(rate, latency, chart.Distribution("Latency distribution, first repeat", distributions))
}

// sweepSections overlays the sides on each of the baseline's sweeps.
func (c *Comparison) sweepSections(points []string) (sections []page.Section) {
	for _, sweep := range c.Sides[0].runs[0].Sweeps {
		values := slices.DeleteFunc(slices.Clone(sweep.Values), func(v summary.SweepValue) bool { return !slices.Contains(points, v.PointName) })
		if len(values) < 2 || len(sections) == mostCharted {
			continue
		}
		var charts []chart.Chart
		for _, change := range c.Changes {
			if change.Result == values[0].PointName && change.Action == "" && change.Side == c.Sides[1].Name {
				charts = append(charts, c.sweepChart(sweep.Variable, values, change))
			}
		}
		title := sweep.Name + " by " + sweep.Variable
		for _, name := range slices.Sorted(maps.Keys(sweep.Fixed)) {
			title += ", " + name + "=" + sweep.Fixed[name]
		}
		sections = append(sections, page.Section{Title: title, Blocks: []page.Block{drawn(charts...)}})
	}
	return sections
}

func (c *Comparison) sweepChart(variable string, values []summary.SweepValue, of Change) chart.Chart {
	ch := chart.Chart{Title: of.label() + ", mean of the repeats", X: chart.Axis{Label: variable}, Y: chart.Axis{Format: of.figure.Format}}
	for _, v := range values {
		ch.X.Categories = append(ch.X.Categories, v.Value)
	}
	for i, side := range c.Sides {
		s := chart.Series{Name: side.Name, Color: i, Style: chart.LineDots}
		for x, v := range values {
			y := math.NaN()
			if samples := side.sampler.samples[Subject{Result: v.PointName, Metric: of.Metric}]; samples != nil {
				y = samples.high.Mean()
			}
			s.X, s.Y = append(s.X, float64(x)), append(s.Y, y)
		}
		addKnown(&ch, s)
	}
	return ch
}

// addKnown adds a series unless it has nothing to draw.
func addKnown(ch *chart.Chart, s chart.Series) {
	if slices.ContainsFunc(s.Y, func(y float64) bool { return !math.IsNaN(y) }) {
		ch.Series = append(ch.Series, s)
	}
}

func drawn(charts ...chart.Chart) page.Charts {
	return slices.DeleteFunc(charts, func(ch chart.Chart) bool { return len(ch.Series) == 0 })
}
