package report

import (
	"math"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// Colours that keep their meaning throughout the report.
const (
	meanColor = chart.Ink
	p99Color  = chart.Red
)

var directionColors = map[string]int{summary.Read: chart.Blue, summary.Write: chart.Orange, summary.Trim: chart.Gold, summary.Operation: chart.Teal, summary.Transaction: chart.Purple}

func roleColors(s *summary.Summary) map[string]int {
	roles := map[string]int{}
	for _, g := range s.Setup.Groups {
		for _, d := range g.Disks {
			roles[d.Role] = 0
		}
	}
	free := []int{chart.Green, chart.Purple, chart.Teal, chart.Pink, chart.Gold}
	for i, role := range keys(roles) {
		roles[role] = free[i%len(free)]
	}
	return roles
}

// stepCharts draws one step.
type stepCharts struct {
	s     *summary.Summary
	step  summary.Step
	roles map[string]int
}

// overTime is a chart over the step, with its warm-up, late starts and events marked.
func (c stepCharts) overTime(title string, y chart.Axis, series ...chart.Series) chart.Chart {
	const mostEvents = 200
	out := chart.Chart{Title: title, X: chart.TimeAxis("Time in the step"), Y: y, Series: series, Marks: startMarks(c.s, c.step)}
	out.X.Include = []float64{0, c.step.Seconds}
	if c.step.WarmupS > 0 {
		out.Bands = append(out.Bands, chart.Band{To: c.step.WarmupS, Name: "warm-up", Color: chart.Grey})
	}
	for _, a := range c.step.Actions {
		if a.EndedS != nil && *a.EndedS-*a.BeganS > c.step.Seconds/100 {
			out.Bands = append(out.Bands, chart.Band{From: *a.BeganS, To: *a.EndedS, Name: "action under way", Color: chart.Pink})
		}
	}
	for _, e := range c.step.Events[:min(len(c.step.Events), mostEvents)] {
		band := chart.Band{From: e.FromS, To: e.ToS, Name: e.Kind, Color: chart.Gold}
		if e.Kind == summary.GuestPaused {
			band.Name, band.Color = "guest paused", chart.Red
		}
		out.Bands = append(out.Bands, band)
	}
	return out
}

func (c stepCharts) prefill() page.Charts {
	t := c.step.Prefill.Timeline
	if t == nil {
		return nil
	}
	out := c.overTime("Throughput", throughputAxis, chart.Series{X: t.Seconds, Y: t.BytesPerS, Color: chart.Orange})
	out.Wide = true
	return page.Charts{out}
}

func (c stepCharts) row(row summary.Row) page.Charts {
	var charts page.Charts
	if row.Timeline != nil {
		charts = c.timelines(row)
	}
	distributions := each(keys(row.Distributions.ByDirection), func(direction string) chart.Series {
		d := row.Distributions.ByDirection[direction]
		return chart.Series{Name: direction, X: d.Quantiles, Y: d.Ms, Color: directionColors[direction]}
	})
	distribution := chart.Distribution("Latency distribution", distributions)
	distribution.Caption = when(row.Distributions.All.Coarse, "The upper bounds of the tool's coarse buckets.")
	charts = slices.Concat(charts, page.Charts{distribution}, rampCharts(row), fleetCharts(row))
	for _, m := range row.Metrics {
		if len(m.Series) > 1 {
			charts = append(charts, c.overTime(m.Name+", mean over the VMs", chart.Axis{Label: m.Unit}, chart.Series{X: m.Seconds, Y: m.Series, Color: chart.Teal}))
		}
	}
	return charts
}

func byDirection(t *summary.Timeline, figure func(summary.Series) []float64) (all []chart.Series) {
	if len(t.ByDirection) > 1 {
		all = append(all, chart.Series{Name: "all", X: t.Seconds, Y: figure(t.Series), Color: chart.Ink})
	}
	for _, direction := range keys(t.ByDirection) {
		all = append(all, chart.Series{Name: direction, X: t.Seconds, Y: figure(t.ByDirection[direction]), Color: directionColors[direction]})
	}
	return all
}

func (c stepCharts) rateAndLatency(row summary.Row) (rate, latency chart.Chart) {
	t, name := row.Timeline, row.RateUnit()
	rate = c.overTime(name, chart.Axis{Label: name}, byDirection(t, func(s summary.Series) []float64 { return s.Rate })...)
	if t.BinS > 1 {
		rate.Series[0].Low, rate.Series[0].High = t.Floor, t.Rate
		rate.Caption = "Means of " + unit.Seconds(t.BinS) + ". The shade reaches down to the worst second in each."
	}
	latencies := []chart.Series{{Name: "mean", X: t.Seconds, Y: t.MeanMs, Color: meanColor}, {Name: "p99", X: t.Seconds, Y: t.P99Ms, Color: p99Color}}
	return rate, c.overTime("Latency", latencyAxis(latencies), latencies...)
}

func (c stepCharts) timelines(row summary.Row) page.Charts {
	t, name := row.Timeline, row.RateUnit()
	rate, latency := c.rateAndLatency(row)
	charts := page.Charts{rate, latency}
	if positive(t.BytesPerS) {
		charts = append(charts, c.overTime("Throughput", throughputAxis, byDirection(t, func(s summary.Series) []float64 { return s.BytesPerS })...))
	}
	if len(t.ByRole) > 1 {
		var rates, means []chart.Series
		for _, role := range keys(t.ByRole) {
			rates = append(rates, chart.Series{Name: role, X: t.Seconds, Y: t.ByRole[role].Rate, Color: c.roles[role]})
			means = append(means, chart.Series{Name: role, X: t.Seconds, Y: t.ByRole[role].MeanMs, Color: c.roles[role]})
		}
		charts = append(charts, c.overTime(name+" by disk role", chart.Axis{Label: name}, rates...), c.overTime("Mean latency by disk role", latencyAxis(means), means...))
	}
	// The model says something only of a pure read that gets through a good part of its working set.
	if n := len(t.Passes); n >= 10 && t.PassesBefore == 0 && len(t.ByDirection) == 1 && len(c.step.Actions) == 0 && t.Passes[n-1] >= 0.5 && t.Passes[n-1] <= 50 {
		charts = append(charts, warmingChart(t))
	}
	return charts
}

// warmingChart sets the measured rate beside the share of the working set that a cache could hold.
func warmingChart(t *summary.Timeline) chart.Chart {
	measured := chart.Series{Name: "rate, as a share of its highest", X: t.Passes, Color: chart.Blue}
	model := chart.Series{Name: "1 - e^-passes", X: t.Passes, Color: chart.Grey, Style: chart.Dashed}
	var highest float64
	for _, rate := range t.Rate {
		if rate > highest { // some may be NaN
			highest = rate
		}
	}
	for i, passes := range t.Passes {
		measured.Y, model.Y = append(measured.Y, 100*t.Rate[i]/highest), append(model.Y, 100*(1-math.Exp(-passes)))
	}
	return chart.Chart{
		Title: "Cache warming", X: chart.Axis{Label: "Passes over the working set", Include: []float64{0}}, Y: percentAxis("Share"),
		Series: []chart.Series{measured, model}, Caption: "The dashed line is the share of the working set that has been read at least once.",
	}
}

func (c stepCharts) deviceThroughput(group string) chart.Chart {
	var bytes []chart.Series
	for _, d := range c.step.Devices {
		if d.Group != group {
			continue
		}
		if positive(d.WriteBytesPerS) {
			bytes = append(bytes, chart.Series{Name: d.Role + " written", X: d.Seconds, Y: d.WriteBytesPerS, Color: c.roles[d.Role]})
		}
		if positive(d.ReadBytesPerS) {
			bytes = append(bytes, chart.Series{Name: d.Role + " read", X: d.Seconds, Y: d.ReadBytesPerS, Color: c.roles[d.Role], Style: chart.Dashed})
		}
	}
	return c.overTime(group+": device throughput by disk role", throughputAxis, bytes...)
}

// guests charts each group's devices, CPUs and memory.
func (c stepCharts) guests() page.Charts {
	var charts page.Charts
	for _, g := range c.step.Guest {
		var ops, depths []chart.Series
		for _, d := range c.step.Devices {
			if d.Group != g.Group || len(d.Seconds) == 0 || slices.Max(d.IOPS) == 0 {
				continue
			}
			color := c.roles[d.Role]
			ops = append(ops, chart.Series{Name: d.Role, X: d.Seconds, Y: d.IOPS, Color: color})
			depths = append(depths, chart.Series{Name: d.Role, X: d.Seconds, Y: d.Depth, Color: color})
		}
		throughput := c.deviceThroughput(g.Group)
		throughput.Wide = true
		charts = append(charts, throughput,
			c.overTime(g.Group+": device IOPS", chart.Axis{Label: "IOPS"}, ops...),
			c.overTime(g.Group+": device queue depth", chart.Axis{Label: "Requests, over all disks"}, depths...),
			c.overTime(g.Group+": CPU, mean VM", percentAxis("Share of all CPUs"),
				chart.Series{Name: "busy", X: g.Seconds, Y: g.Busy, Color: chart.Ink},
				chart.Series{Name: "steal", X: g.Seconds, Y: g.Steal, Color: chart.Red},
				chart.Series{Name: "I/O wait", X: g.Seconds, Y: g.IOWait, Color: chart.Grey, Style: chart.Dashed}),
			c.overTime(g.Group+": memory, mean VM", chart.Axis{Label: "MiB", Format: unit.Count},
				chart.Series{Name: "used", X: g.Seconds, Y: mebibytes(g.MemoryUsedBytes), Color: chart.Ink},
				chart.Series{Name: "cache", X: g.Seconds, Y: mebibytes(g.MemoryCached), Color: chart.Teal}),
		)
	}
	return charts
}

func mebibytes(bytes []float64) []float64 {
	return each(bytes, func(b float64) float64 { return b / (1 << 20) })
}
