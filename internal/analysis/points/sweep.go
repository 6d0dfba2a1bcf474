// Package points is the stages that read across rows: the points that gather a row's
// repeats, the sweeps that line points up, and the headlines.
package points

import (
	"maps"
	"slices"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
)

// samplesOf gives a figure of each repeat, or nil if any repeat lacks it: the mean of the rest would be biased.
// coarse says that some are only the upper bounds of buckets.
func samplesOf(repeats []*summary.Row, name string) (xs []float64, coarse bool) {
	for _, row := range repeats {
		r := row.View().Read(figure.Named(name))
		if r.Value == nil {
			return nil, false
		}
		xs, coarse = append(xs, *r.Value), coarse || r.Bucket != nil
	}
	return xs, coarse
}

// mean gives an interval only for measured samples: bounds that agree show no precision.
func mean(samples []float64, measured bool) *summary.Estimate {
	if len(samples) == 0 {
		return nil
	}
	e := stats.Mean(samples)
	out := &summary.Estimate{Value: e.Value}
	if e.Interval != nil && measured {
		if slices.Min(samples) >= 0 {
			e.Interval.Low = max(e.Interval.Low, 0)
		}
		out.Low, out.High = summary.Known(e.Interval.Low), summary.Known(e.Interval.High)
	}
	return out
}

// gain is in percent. Its interval is never narrower than the figure can be measured.
func gain(f figure.Figure, baseline, other []float64) *summary.Estimate {
	e, ok := stats.Gain(baseline, other)
	if !ok {
		return nil
	}
	out := &summary.Estimate{Value: 100 * e.Value}
	if e.Interval != nil {
		ratio := 1 + e.Value
		blur := ratio*f.Resolution + f.Grain/stats.Mean(baseline).Value
		out.Low, out.High = summary.Known(100*min(e.Interval.Low, max(e.Value-blur, -1))), summary.Known(100*max(e.Interval.High, e.Value+blur))
	}
	return out
}

func meanOf(repeats []*summary.Row, name string) *summary.Estimate {
	xs, coarse := samplesOf(repeats, name)
	return mean(xs, !coarse)
}

// gainOf is nil for buckets: from 19.9 to 20.1 ms can take an upper bound from 20 to 40.
func gainOf(repeats, baseline []*summary.Row, name string) *summary.Estimate {
	theirs, theirsCoarse := samplesOf(baseline, name)
	xs, coarse := samplesOf(repeats, name)
	if coarse || theirsCoarse {
		return nil
	}
	return gain(figure.Named(name), theirs, xs)
}

// Of gathers the repeats of each complete row.
func Of(p *plan.Plan, rows []summary.Row) []summary.Point {
	all := []summary.Point{}
	index := map[string]int{}
	for i := range rows {
		row := &rows[i]
		if row.Partial || row.Window == nil {
			continue
		}
		if _, ok := index[row.Point]; !ok {
			_, unit := row.Rate()
			index[row.Point], all = len(all), append(all, summary.Point{Name: row.Point, Values: row.Values, VMs: row.VMs, Unit: unit})
		}
	}
	for i := range all {
		pt := &all[i]
		own := summary.Repeats(rows, pt.Name)
		pt.Repeats = len(own)
		pt.Rate, pt.BytesPerS, pt.MeanMs, pt.P99Ms = meanOf(own, "rate"), meanOf(own, "bytes_per_s"), meanOf(own, "mean_ms"), meanOf(own, "p99_ms")
		pt.FinishS, pt.SteadyS = meanOf(own, "time_to_finish_s"), meanOf(own, "time_to_steady_s")
		_, pt.P99UpperBound = samplesOf(own, "p99_ms")

		step := p.Steps[own[0].StepIndex]
		if len(step.Baseline) == 0 || len(step.Values) == 0 {
			continue
		}
		step.Values = maps.Clone(step.Values)
		maps.Copy(step.Values, step.Baseline)
		if j, ok := index[step.Point()+"/"+own[0].Entry]; ok && j != i {
			base := summary.Repeats(rows, all[j].Name)
			pt.Gain = &summary.Gain{
				Baseline: all[j].Name, Rate: gainOf(own, base, "rate"), BytesPerS: gainOf(own, base, "bytes_per_s"),
				MeanMs: gainOf(own, base, "mean_ms"), P99Ms: gainOf(own, base, "p99_ms"),
			}
		}
	}
	return all
}

// Sweeps lines the points up along each phase's variable with the most values.
func Sweeps(p *plan.Plan, points []summary.Point, rows []summary.Row) []summary.Sweep {
	values := map[string]map[string]map[string]bool{} // by phase and variable
	for _, step := range p.Steps {
		for variable, v := range step.Values {
			if values[step.Phase] == nil {
				values[step.Phase] = map[string]map[string]bool{}
			}
			if values[step.Phase][variable] == nil {
				values[step.Phase][variable] = map[string]bool{}
			}
			values[step.Phase][variable][v] = true
		}
	}
	all := []summary.Sweep{}
	index := map[string]int{}
	named := map[string]summary.Point{}
	for _, pt := range points {
		named[pt.Name] = pt
		row := summary.Repeats(rows, pt.Name)[0]
		step := p.Steps[row.StepIndex]
		if len(step.Values) == 0 {
			continue
		}
		variable := slices.MaxFunc(slices.Sorted(maps.Keys(step.Values)), func(a, b string) int {
			return len(values[step.Phase][a]) - len(values[step.Phase][b])
		})
		step.Values = maps.Clone(step.Values)
		delete(step.Values, variable)
		key := step.Point() + "/" + row.Entry
		if _, ok := index[key]; !ok {
			index[key], all = len(all), append(all, summary.Sweep{Name: loadName(step, row.Entry), Variable: variable, Fixed: step.Values})
		}
		s := &all[index[key]]
		s.Values = append(s.Values, summary.SweepValue{Value: pt.Values[variable], PointName: pt.Name, Concurrency: row.Concurrency})
	}
	for i := range all {
		scale(&all[i], named, rows)
	}
	return all
}

// distinct reports whether every value of the sweep has its own size, and a rate.
func distinct(s *summary.Sweep, points map[string]summary.Point, size func(summary.SweepValue) int) bool {
	seen := map[int]bool{0: true}
	for _, v := range s.Values {
		if seen[size(v)] || points[v.PointName].Rate == nil {
			return false
		}
		seen[size(v)] = true
	}
	return len(s.Values) > 1
}

// scale gives a sweep over concurrency or fleet size its share of linear, and its fit.
func scale(s *summary.Sweep, points map[string]summary.Point, rows []summary.Row) {
	size := func(v summary.SweepValue) int { return v.Concurrency }
	concurrent := distinct(s, points, size)
	if !concurrent {
		if size = func(v summary.SweepValue) int { return points[v.PointName].VMs }; !distinct(s, points, size) {
			return
		}
	}
	least := slices.MinFunc(s.Values, func(a, b summary.SweepValue) int { return size(a) - size(b) })
	var samples []stats.Point
	for i, v := range s.Values {
		linear := points[least.PointName].Rate.Value * float64(size(v)) / float64(size(least))
		s.Values[i].LinearPercent = summary.Known(100 * points[v.PointName].Rate.Value / linear)
		rates, _ := samplesOf(summary.Repeats(rows, v.PointName), "rate")
		for _, rate := range rates {
			samples = append(samples, stats.Point{N: float64(v.Concurrency), Throughput: rate})
		}
	}
	// Three values would fit the law's three parameters exactly, whatever they were.
	if concurrent && len(s.Values) > 3 {
		if fit, err := stats.FitUSL(samples); err == nil {
			s.USL = &summary.USL{USL: fit, Warnings: fit.Warnings()}
		}
	}
}
