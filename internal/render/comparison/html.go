package comparison

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// mostCharted keeps the page of a long sweep small enough to open.
const mostCharted = 40

// overlay draws the sides of a comparison over each other.
type overlay struct {
	*compare.Comparison
	runs [][]*summary.Summary
}

// HTML writes the comparison as one page that opens offline, with the sides' charts overlaid.
// runs are those that were compared, by side.
func HTML(w io.Writer, comparison *compare.Comparison, runs [][]*summary.Summary) error {
	c := overlay{comparison, runs}
	sides := page.Table{Head: []string{"Side", "Runs"}, Left: 2}
	setup := page.Table{Head: []string{"Setting"}, Left: 1 + len(c.Sides)}
	for _, side := range c.Sides {
		sides.Add("", side.Name, strings.Join(side.RunIDs, ", "))
		setup.Head = append(setup.Head, side.Name)
	}
	for _, d := range c.Setup {
		setup.Add("", append([]string{d.Name}, d.Values...)...)
	}
	differed := []page.Block{sides, setup}
	if len(c.Setup) == 0 {
		differed[1] = page.Text(sameSetup)
	}
	changes := []page.Block{page.Text(tally(comparison))}
	if c.Gate != nil {
		changes = append(changes, page.Text("Regression check: "+c.Gate.Message+"."))
	}
	if table := changeTable(comparison); len(table.Rows) > 0 {
		changes = append(changes, table)
	}
	for _, warning := range c.Warnings {
		changes = append(changes, page.Hint(warning))
	}
	points := slices.DeleteFunc(c.charted(), func(point string) bool { return c.first(0, point) == nil && c.first(1, point) == nil })
	if len(points) > mostCharted {
		changes = append(changes, page.Text(fmt.Sprintf("Only %d of the %d results have charts, those that changed first; choose others with --only.", mostCharted, len(points))))
	}
	sections := []page.Section{{Title: "What differed", Blocks: differed}, {Title: "Changes from " + c.Sides[0].Name, Blocks: changes}}
	sections = append(sections, c.sweepSections(points)...)
	for _, point := range points[:min(len(points), mostCharted)] {
		if charts := c.pointCharts(point); len(charts) > 0 {
			sections = append(sections, page.Section{Title: point, Blocks: []page.Block{charts}})
		}
	}
	return page.Write(w, page.Page{Title: "Comparison: " + c.runs[0][0].Name, Subtitle: "Each side against the baseline " + c.Sides[0].Name, Sections: sections})
}

// charted names the compared results, those with a change first.
func (c overlay) charted() (points []string) {
	for _, changedOnly := range []bool{true, false} {
		for _, change := range c.Changes {
			if (!changedOnly || change.Verdict == compare.Better || change.Verdict == compare.Worse) && !slices.Contains(points, change.Result) {
				points = append(points, change.Result)
			}
		}
	}
	return points
}

// first is a side's first whole repeat of a point, or nil.
func (c overlay) first(side int, point string) *summary.Row {
	for _, run := range c.runs[side] {
		if i := slices.IndexFunc(run.Results, func(row summary.Row) bool {
			return row.Point == point && !row.Partial && (row.Trial == 0 || row.Answer)
		}); i >= 0 {
			return &run.Results[i]
		}
	}
	return nil
}

// pointCharts overlays each side's first whole repeat.
func (c overlay) pointCharts(point string) page.Charts {
	overTime := chart.TimeAxis("Time in the step")
	rate := chart.Chart{Title: "Rate, first repeat", X: overTime, Y: chart.Axis{Format: unit.Short}}
	latency := chart.Chart{Title: "Mean latency, first repeat", X: overTime, Y: chart.Axis{Label: "ms", Format: unit.Count}}
	var distributions []chart.Series
	for i, side := range c.Sides {
		row := c.first(i, point)
		if row == nil {
			continue
		}
		_, rate.Y.Label = row.Rate()
		if t := row.Timeline; t != nil {
			rate.Series = append(rate.Series, chart.Series{Name: side.Name, X: t.Seconds, Y: t.Rate, Color: i})
			latency.Series = append(latency.Series, chart.Series{Name: side.Name, X: t.Seconds, Y: t.MeanMs, Color: i})
		}
		if d := row.Distributions.All; len(d.Ms) > 0 {
			distributions = append(distributions, chart.Series{Name: side.Name, X: d.Quantiles, Y: d.Ms, Color: i})
		}
	}
	return drawn(rate, latency, chart.Distribution("Latency distribution, first repeat", distributions))
}

// sweepSections overlays the sides on each of the baseline's sweeps.
func (c overlay) sweepSections(points []string) (sections []page.Section) {
	for _, sweep := range c.runs[0][0].Sweeps {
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

func (c overlay) sweepChart(variable string, values []summary.SweepValue, of compare.Change) chart.Chart {
	ch := chart.Chart{Title: of.Label() + ", mean of the repeats", X: chart.Axis{Label: variable}, Y: chart.Axis{Format: of.Figure().Format}}
	for _, v := range values {
		ch.X.Categories = append(ch.X.Categories, v.Value)
	}
	for i, side := range c.Sides {
		s := chart.Series{Name: side.Name, Color: i, Style: chart.LineDots}
		for x, v := range values {
			s.Add(float64(x), compare.Mean(c.runs[i], v.PointName, of.Figure()))
		}
		ch.Series = append(ch.Series, s)
	}
	return ch
}

// drawn leaves out the charts that have no known value.
func drawn(charts ...chart.Chart) page.Charts {
	known := func(s chart.Series) bool {
		return slices.ContainsFunc(s.Y, func(y float64) bool { return !math.IsNaN(y) })
	}
	return slices.DeleteFunc(charts, func(ch chart.Chart) bool { return !slices.ContainsFunc(ch.Series, known) })
}
