package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

func mid(e *summary.Estimate) float64 {
	if e == nil {
		return math.NaN()
	}
	return e.Value
}

// sweep is a summary's, with the point of each value at hand.
type sweep struct {
	summary.Sweep
	Values []swept
}

type swept struct {
	summary.SweepValue
	Point *summary.Point
}

func resolve(s *summary.Summary, w summary.Sweep) sweep {
	return sweep{w, each(w.Values, func(v summary.SweepValue) swept { return swept{v, s.Point(v.PointName)} })}
}

func sweepBlocks(s *summary.Summary) []page.Block {
	blocks, left := within(sweepsBudget, upTo(len(s.Sweeps)), func(i int) page.Block {
		w := resolve(s, s.Sweeps[i])
		d := page.Details{Title: sweepTitle(w.Sweep), Aside: unit.Plural(len(w.Values), "value"), Open: i < 3}
		d.Blocks = []page.Block{sweepCharts(w), sweepTable(w)}
		if w.USL != nil {
			d.Blocks = append(d.Blocks, page.Heading("Universal Scalability Law"), uslTable(w.USL))
			for _, warning := range w.USL.Warnings {
				d.Blocks = append(d.Blocks, page.Callout{Tone: page.Warn, Title: "Read the fit with care", Blocks: []page.Block{page.Text(warning)}})
			}
		}
		return d
	})
	return andMore(blocks, left, "sweep")
}

// sweepTable leaves out a figure that no value has.
func sweepTable(w sweep) (t page.Table) {
	t.AddColumn(w.Variable, each(w.Values, func(v swept) string { return v.Value }))
	add := func(head string, cell func(swept) string) {
		if cells := each(w.Values, cell); slices.ContainsFunc(cells, func(text string) bool { return text != unit.Unknown }) {
			t.AddColumn(head, cells)
		}
	}
	add("VMs", func(v swept) string { return strconv.Itoa(v.Point.VMs) })
	add("Concurrency", func(v swept) string { return unit.Count(cmp.Or(float64(v.Concurrency), math.NaN())) })
	add(cmp.Or(w.Values[0].Point.Unit, "Rate"), func(v swept) string { return estimateText(v.Point.Rate, unit.Count) })
	add("Throughput", func(v swept) string { return unit.BytesPerS(mid(v.Point.BytesPerS)) })
	add("Mean ms", func(v swept) string { return unit.Count(mid(v.Point.MeanMs)) })
	add("p99 ms", func(v swept) string { return briefP99(v.Point, unit.Count) })
	add("Time to finish", func(v swept) string { return estimateText(v.Point.FinishS, unit.Seconds) })
	add("Steady after", func(v swept) string { return unit.Seconds(mid(v.Point.SteadyS)) })
	add("Share of linear", func(v swept) string { return unit.Of(unit.Percent, v.LinearPercent) })
	add("Gain in rate", func(v swept) string { return estimateText(cmp.Or(v.Point.Gain, &summary.Gain{}).Rate, unit.Change) })
	return t
}

func uslTable(u *summary.USL) page.Table {
	t := page.Table{Head: []string{"Parameter", "Fit", "95% interval"}}
	add := func(name string, value float64, i *stats.Interval, format func(float64) string) {
		interval := unit.Unknown
		if i != nil {
			interval = format(i.Low) + " to " + format(i.High)
		}
		t.Add("", name, format(value), interval)
	}
	small := func(x float64) string { return fmt.Sprintf("%.3g", x) }
	add("Contention (alpha)", u.Alpha, u.AlphaInterval, small)
	add("Coherency (beta)", u.Beta, u.BetaInterval, small)
	add("Rate at a concurrency of 1 (gamma)", u.Gamma, u.GammaInterval, unit.Count)
	if u.PeakN == nil {
		t.Add("", "Concurrency at the peak", "no peak", unit.Unknown)
	} else {
		interval := unit.Unknown
		if u.PeakNLow != nil && u.PeakNHigh != nil {
			interval = unit.Count(*u.PeakNLow) + " to " + unit.Count(*u.PeakNHigh)
		} else if u.PeakNLow != nil {
			interval = unit.Count(*u.PeakNLow) + " or more"
		}
		t.Add("", "Concurrency at the peak", unit.Count(*u.PeakN), interval)
		t.Add("", "Rate at the peak", unit.Of(unit.Count, u.PeakThroughput), unit.Unknown)
	}
	t.Add("", "Variance explained", unit.Percent(100*u.RSquared), unit.Unknown)
	return t
}

// sweepAxis places the values: by number if they all are numbers, and otherwise as categories.
func sweepAxis(w sweep) (values []swept, axis chart.Axis, xs []float64, style chart.Style) {
	values = slices.Clone(w.Values)
	number := func(v swept) float64 {
		if x, err := strconv.ParseFloat(v.Value, 64); err == nil && !math.IsInf(x, 0) {
			return x
		}
		return math.NaN()
	}
	axis = chart.Axis{Label: w.Variable, Format: unit.Count}
	if slices.ContainsFunc(values, func(v swept) bool { return math.IsNaN(number(v)) }) {
		for i, v := range values {
			axis.Categories, xs = append(axis.Categories, v.Value), append(xs, float64(i))
		}
		return values, axis, xs, chart.Bars
	}
	slices.SortStableFunc(values, func(a, b swept) int { return cmp.Compare(number(a), number(b)) })
	xs = each(values, number)
	// Doublings read best evenly spaced.
	low, middle, high := xs[0], xs[len(xs)/2], xs[len(xs)-1]
	if axis.Log = low > 0 && high >= 8*low && middle-low < (high-low)/3; axis.Log {
		axis.Label += " (log scale)"
	}
	axis.At = when(len(xs) <= 20, xs)
	return values, axis, xs, chart.LineDots
}

// estimates gives a series a figure of each value, with its interval.
func estimates(s chart.Series, values []swept, figure func(swept) *summary.Estimate) chart.Series {
	for _, v := range values {
		e := cmp.Or(figure(v), &summary.Estimate{Value: math.NaN()})
		s.Y, s.Low, s.High = append(s.Y, e.Value), append(s.Low, summary.Value(e.Low)), append(s.High, summary.Value(e.High))
	}
	return s
}

func sweepCharts(w sweep) page.Charts {
	values, axis, xs, style := sweepAxis(w)
	series := func(name string, color int, figure func(*summary.Point) *summary.Estimate) chart.Series {
		return estimates(chart.Series{Name: name, X: xs, Color: color, Style: style}, values, func(v swept) *summary.Estimate { return figure(v.Point) })
	}
	name := values[0].Point.Unit
	caption := when(values[0].Point.Repeats > 1, pointsHint)
	rate := series("", chart.Blue, func(p *summary.Point) *summary.Estimate { return p.Rate })
	latency := []chart.Series{
		series("mean", meanColor, func(p *summary.Point) *summary.Estimate { return p.MeanMs }),
		series("p99", p99Color, func(p *summary.Point) *summary.Estimate { return p.P99Ms }),
	}
	charts := page.Charts{
		{Title: name, X: axis, Y: chart.Axis{Label: name}, Series: []chart.Series{rate}, Caption: caption},
		{Title: "Latency", X: axis, Y: latencyAxis(latency), Series: latency},
	}
	// With one block size throughout, throughput is the rate drawn again.
	size := func(v swept) float64 { return mid(v.Point.BytesPerS) / mid(v.Point.Rate) }
	if slices.ContainsFunc(values, func(v swept) bool { return math.Abs(size(v)/size(values[0])-1) > 0.05 }) {
		charts = append(charts, chart.Chart{Title: "Throughput", X: axis, Y: throughputAxis,
			Series: []chart.Series{series("", chart.Blue, func(p *summary.Point) *summary.Estimate { return p.BytesPerS })}})
	}
	times := []chart.Series{
		series("to finish", chart.Blue, func(p *summary.Point) *summary.Estimate { return p.FinishS }),
		series("to steady state", chart.Green, func(p *summary.Point) *summary.Estimate { return p.SteadyS }),
	}
	if positive(times[0].Y) || positive(times[1].Y) {
		charts = append(charts, chart.Chart{Title: "Time", X: axis, Y: chart.TimeAxis("Time"), Series: times})
	}
	linear := chart.Series{X: xs, Y: each(values, func(v swept) float64 { return summary.Value(v.LinearPercent) }), Color: chart.Blue, Style: style}
	charts = append(charts, chart.Chart{Title: "Scaling as a share of linear", X: axis, Y: percentAxis("Share of linear"), Series: []chart.Series{linear}})
	if w.USL != nil {
		charts = append(charts, uslChart(w))
	}
	return charts
}

func percentAxis(label string) chart.Axis {
	return chart.Axis{Label: label, Format: unit.Percent, Include: []float64{100}}
}

func uslChart(w sweep) chart.Chart {
	u, name := w.USL, w.Values[0].Point.Unit
	concurrencies := each(w.Values, func(v swept) float64 { return float64(v.Concurrency) })
	rate := estimates(chart.Series{Name: "measured", X: concurrencies, Color: chart.Blue, Style: chart.Dots}, w.Values, func(v swept) *summary.Estimate { return v.Point.Rate })
	fit := chart.Series{Name: "fit", Color: chart.Grey}
	for i := range 101 {
		n := u.MinN + (u.MaxN-u.MinN)*math.Pow(float64(i)/100, 2)
		fit.Add(n, u.At(n))
	}
	c := chart.Chart{
		Title: "Universal Scalability Law", Series: []chart.Series{fit, rate},
		X: chart.Axis{Label: "Concurrency, over all VMs", Format: unit.Count, Include: []float64{0}}, Y: chart.Axis{Label: name},
	}
	if u.PeakN != nil {
		c.Marks = []chart.Mark{{At: *u.PeakN, Label: "peak", Color: chart.Ink}}
	}
	return c
}
