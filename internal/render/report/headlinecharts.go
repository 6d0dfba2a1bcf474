package report

import (
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// mostHeadlineSeries is how many lines one chart can tell apart.
const mostHeadlineSeries = 8

// headlineCharts draws what the headline names, or else its first figure.
func headlineCharts(s *summary.Summary, h summary.Headline) (charts page.Charts) {
	sweeps, first := sweepsOf(s, h), summary.Repeats(s.Results, h.Lines[0].PointName)[0]
	step := s.StepOf(first)
	over := stepCharts{s, step, roleColors(s)}
	if slices.Contains(h.Figures, figure.Scalability) {
		for _, w := range sweeps[:min(len(sweeps), 2)] {
			if w.USL != nil {
				charts = append(charts, uslChart(w))
			}
		}
	}
	if slices.Contains(h.Figures, "coverage") {
		if t := warming(s, first); len(t.Passes) > 1 {
			charts = append(charts, warmingChart(t))
		}
	}
	if slices.Contains(h.Figures, figure.DiskIO) {
		charts = append(charts, over.deviceThroughput(first.Group))
		if m, ok := metricOf(step, storageIOPS.name); ok {
			charts = append(charts, over.platformChart(storageIOPS, m))
		}
	}
	lead, _ := figure.Find(h.Figures[0])
	switch {
	case len(charts) > 0:
		return charts
	case lead.Name == "time_to_steady_s":
		return page.Charts{settlingChart(s, h)}
	case len(sweeps) > 0 && h.Lines[0].Period == "":
		return page.Charts{sweptChart(h, sweeps)}
	case first.Timeline == nil || varies(h, func(l summary.HeadlineLine) string { return l.PointName }):
		return nil
	}
	rate, latency := over.rateAndLatency(*first)
	if lead.Unit == figure.Ms {
		return page.Charts{latency}
	}
	return page.Charts{rate}
}

// warming joins the timelines of the steps that count their passes on from the headline's first.
func warming(s *summary.Summary, first *summary.Row) *summary.Timeline {
	all := new(summary.Timeline)
	for _, row := range s.Results {
		if row.StepIndex < first.StepIndex || row.Entry != first.Entry || row.Group != first.Group {
			continue
		}
		t := row.Timeline
		if t == nil || t.Passes == nil || (row.StepIndex > first.StepIndex && t.PassesBefore == 0) {
			break
		}
		all.Passes, all.Rate = append(all.Passes, t.Passes...), append(all.Rate, t.Rate...)
	}
	return all
}

// settlingChart lays the first repeats' rates over each other.
func settlingChart(s *summary.Summary, h summary.Headline) chart.Chart {
	name := s.Point(h.Lines[0].PointName).Unit
	c := chart.Chart{Title: name + " over time", X: chart.TimeAxis("Time in the step"), Y: chart.Axis{Label: name}}
	for i, l := range h.Lines[:min(len(h.Lines), mostHeadlineSeries)] {
		if t := summary.Repeats(s.Results, l.PointName)[0].Timeline; t != nil {
			c.Series = append(c.Series, chart.Series{Name: lineName(h, l, ""), X: t.Seconds, Y: t.Rate, Color: i})
		}
	}
	return c
}

// lineName is what sets a line apart from the others, but for one variable.
func lineName(h summary.Headline, l summary.HeadlineLine, but string) string {
	var parts []string
	if varies(h, func(l summary.HeadlineLine) string { return l.Load }) {
		parts = append(parts, l.Load)
	}
	for _, variable := range keys(l.Values) {
		if variable != but {
			parts = append(parts, variable+"="+l.Values[variable])
		}
	}
	return strings.Join(parts, ", ")
}

// sweptChart draws the first figure along the first sweep's variable, with a series for each sweep over it.
func sweptChart(h summary.Headline, sweeps []sweep) chart.Chart {
	name := h.Figures[0]
	col, _, ok := columnOf(h, name)
	if !ok {
		return chart.Chart{}
	}
	lines := map[string]summary.HeadlineLine{}
	for _, l := range h.Lines {
		lines[l.PointName] = l
	}
	along := sweeps[0]
	values, axis, xs, style := sweepAxis(along)
	c := chart.Chart{Title: col.Head + " by " + along.Variable, X: axis, Y: chart.Axis{Label: col.Head, Format: col.Format, Include: []float64{0}}}
	for _, w := range sweeps {
		if w.Variable != along.Variable || len(c.Series) == mostHeadlineSeries {
			continue
		}
		s := chart.Series{Name: lineName(h, lines[w.Values[0].PointName], w.Variable), X: xs, Color: len(c.Series), Style: style}
		c.Series = append(c.Series, estimates(s, values, func(at swept) *summary.Estimate {
			if i := slices.IndexFunc(w.Values, func(v swept) bool { return v.Value == at.Value }); i >= 0 {
				return lines[w.Values[i].PointName].Figures[name].Mean
			}
			return nil
		}))
	}
	return c
}
