package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// entryColors gives each entry's name one colour for the whole report.
func entryColors(s *summary.Summary) map[string]int {
	colors := map[string]int{}
	for _, row := range s.Results {
		if _, ok := colors[row.Entry]; !ok {
			colors[row.Entry] = len(colors)
		}
	}
	return colors
}

// overview charts the whole run, with its steps laid end to end.
func overview(s *summary.Summary) []page.Block {
	const mostPoints, mostSeries, mostMarks = 1000, 12, 60
	offsets := map[int]float64{}
	var bands []chart.Band
	var marks []chart.Mark
	var total float64
	for _, step := range s.Steps {
		offsets[step.Index] = total
		phase := s.Setup.Steps[step.Index].Phase
		if len(bands) == 0 || bands[len(bands)-1].Label != phase {
			bands = append(bands, chart.Band{From: total, Label: phase, Color: []int{chart.Ink, chart.Grey}[len(bands)%2]})
		}
		for _, m := range startMarks(s, step) {
			m.At += total
			marks = append(marks, m)
		}
		total += step.Seconds
		bands[len(bands)-1].To = total
	}

	if len(marks) > mostMarks { // each step's own charts have them
		marks = nil
	}

	var charts page.Charts
	add := func(title string, y chart.Axis, name string, color, index int, seconds, values []float64) {
		i := slices.IndexFunc(charts, func(c chart.Chart) bool { return c.Title == title })
		if i < 0 {
			x := chart.TimeAxis("Time in steps, without the waits between them")
			x.Include = []float64{0, total}
			i, charts = len(charts), append(charts, chart.Chart{Title: title, X: x, Y: y, Bands: bands, Marks: marks, Wide: true})
		}
		j := slices.IndexFunc(charts[i].Series, func(s chart.Series) bool { return s.Name == name })
		if j < 0 && len(charts[i].Series) == mostSeries {
			charts[i].Caption = "Only the first loads are drawn."
			return
		} else if j < 0 {
			j, charts[i].Series = len(charts[i].Series), append(charts[i].Series, chart.Series{Name: name, Color: color})
		}
		series := &charts[i].Series[j]
		group := 1
		if n := len(seconds); n > 1 {
			group = max(int(math.Ceil(total/mostPoints*float64(n-1)/(seconds[n-1]-seconds[0]))), 1)
		}
		for _, x := range thin(seconds, group) {
			series.X = append(series.X, offsets[index]+x)
		}
		series.X, series.Y = append(series.X, math.NaN()), append(append(series.Y, thin(values, group)...), math.NaN())
	}
	colors := entryColors(s)
	rows := slices.DeleteFunc(slices.Clone(s.Results), func(row summary.Row) bool { return row.Timeline == nil })
	addRow := func(title string, y chart.Axis, row summary.Row, values []float64) {
		add(title, y, row.Entry, colors[row.Entry], row.StepIndex, row.Timeline.Seconds, values)
	}
	for _, row := range rows {
		addRow("Fleet "+row.RateUnit(), chart.Axis{Label: row.RateUnit()}, row, row.Timeline.Rate)
	}
	for _, row := range rows {
		if positive(row.Timeline.BytesPerS) {
			addRow("Fleet throughput", throughputAxis, row, row.Timeline.BytesPerS)
		}
	}
	for _, row := range rows {
		addRow("Mean latency", msAxis, row, row.Timeline.MeanMs)
	}
	for _, kind := range platformMetrics {
		names, caption := busiest(s.Steps, kind.name)
		for _, step := range s.Steps {
			m, _ := metricOf(step, kind.name)
			for color, of := range names {
				if values := m.Series[of]; values != nil {
					add(kind.title, kind.axis, of, color, step.Index, m.Seconds, values)
					charts[len(charts)-1].Caption = caption
				}
			}
		}
	}
	if len(charts) == 0 {
		return nil
	}
	for i := range charts {
		if charts[i].Title == "Mean latency" {
			charts[i].Y = latencyAxis(charts[i].Series)
		}
	}
	blocks := []page.Block{charts}
	if leading := s.Leading(); len(leading) > 0 && leading[0].Heat != nil {
		blocks = append(blocks, stepCharts{s: s, step: s.StepOf(leading[0])}.heatMap(*leading[0]))
	}
	return append(blocks, seriesBlock(s))
}

func positive(values []float64) bool {
	return slices.ContainsFunc(values, func(v float64) bool { return v > 0 })
}

// thin gives the mean of the known values in each group of so many.
func thin(values []float64, group int) []float64 {
	var means []float64
	for some := range slices.Chunk(values, group) {
		var sum, n float64
		for _, v := range some {
			if !math.IsNaN(v) {
				sum, n = sum+v, n+1
			}
		}
		means = append(means, sum/n)
	}
	return means
}

var (
	throughputAxis = chart.Axis{Label: "Throughput", Format: unit.BytesPerS}
	msAxis         = chart.Axis{Label: "Latency (ms)", Format: unit.Count}
)

// latencyAxis is logarithmic if the values lie so far apart that the low ones would be lost.
func latencyAxis(series []chart.Series) chart.Axis {
	low, high := math.Inf(1), 0.0
	for _, s := range series {
		for _, y := range s.Y {
			if y > 0 {
				low, high = min(low, y), max(high, y)
			}
		}
	}
	if high > 30*low {
		return chart.Axis{Label: "ms (log scale)", Format: unit.Count, Log: true}
	}
	return msAxis
}

// startMarks marks where a step's loads begin late, where staggered ones are all at work, and its actions.
func startMarks(s *summary.Summary, step summary.Step) []chart.Mark {
	var marks []chart.Mark
	for _, e := range s.Setup.Steps[step.Index].Loads {
		if e.AtS > 0 {
			marks = append(marks, chart.Mark{At: e.AtS, Label: e.Entry + " starts", Color: chart.Ink})
		}
		if e.StaggerS > 0 && e.VMs > 1 {
			marks = append(marks, chart.Mark{At: e.AtS + float64(e.VMs-1)*e.StaggerS, Label: "last " + e.Entry + " VM starts", Color: chart.Grey})
		}
	}
	// Of many rounds, the first has a label for all.
	const mostRounds = 4
	rounds, seen := map[string]int{}, map[string]bool{}
	for _, a := range step.Actions {
		rounds[a.Series()]++
	}
	for _, a := range step.Actions {
		name, ready := a.Name, "ready"
		if n := rounds[a.Series()]; n > mostRounds {
			name, ready = when(!seen[a.Series()], fmt.Sprintf("%s, %d rounds", a.Series(), n)), when(!seen[a.Series()], ready)
		}
		if seen[a.Series()] = true; a.BeganS != nil {
			marks = append(marks, chart.Mark{At: *a.BeganS, Label: name, Color: chart.Red})
		}
		if a.ReadyS != nil {
			marks = append(marks, chart.Mark{At: *a.BeganS + *a.ReadyS, Label: ready, Color: chart.Green})
		}
	}
	slices.SortStableFunc(marks, func(a, b chart.Mark) int { return cmp.Compare(a.At, b.At) })
	return marks
}
