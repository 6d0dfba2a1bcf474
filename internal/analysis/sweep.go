package analysis

import (
	"maps"
	"slices"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
)

// samples gives a figure of each repeat, or nil if any repeat lacks it: the mean of the rest would be biased.
// coarse says that some are only the upper bounds of buckets.
func (p *Point) samples(name string) (xs []float64, coarse bool) {
	for _, row := range p.Rows {
		r := View{work: &row.Figures, row: row}.Read(figure.Named(name))
		if r.Value == nil {
			return nil, false
		}
		xs, coarse = append(xs, *r.Value), coarse || r.Bucket != nil
	}
	return xs, coarse
}

// mean gives an interval only for measured samples: bounds that agree show no precision.
func mean(samples []float64, measured bool) *Estimate {
	if len(samples) == 0 {
		return nil
	}
	e := stats.Mean(samples)
	out := &Estimate{Value: e.Value}
	if e.Interval != nil && measured {
		if slices.Min(samples) >= 0 {
			e.Interval.Low = max(e.Interval.Low, 0)
		}
		out.Low, out.High = known(e.Interval.Low), known(e.Interval.High)
	}
	return out
}

// gain is in percent. Its interval is never narrower than the figure can be measured.
func gain(f figure.Figure, baseline, other []float64) *Estimate {
	e, ok := stats.Gain(baseline, other)
	if !ok {
		return nil
	}
	out := &Estimate{Value: 100 * e.Value}
	if e.Interval != nil {
		ratio := 1 + e.Value
		blur := ratio*f.Resolution + f.Grain/stats.Mean(baseline).Value
		out.Low, out.High = known(100*min(e.Interval.Low, max(e.Value-blur, -1))), known(100*max(e.Interval.High, e.Value+blur))
	}
	return out
}

func (p *Point) mean(name string) *Estimate {
	xs, coarse := p.samples(name)
	return mean(xs, !coarse)
}

// gain is nil for buckets: from 19.9 to 20.1 ms can take an upper bound from 20 to 40.
func (p *Point) gain(baseline *Point, name string) *Estimate {
	theirs, theirsCoarse := baseline.samples(name)
	xs, coarse := p.samples(name)
	if coarse || theirsCoarse {
		return nil
	}
	return gain(figure.Named(name), theirs, xs)
}

// points gathers the repeats of each complete row.
func points(p *plan.Plan, rows []Row) []Point {
	all := []Point{}
	index := map[string]int{}
	for i := range rows {
		row := &rows[i]
		if row.Partial || row.Window == nil {
			continue
		}
		if _, ok := index[row.Point]; !ok {
			_, unit := row.Rate()
			index[row.Point], all = len(all), append(all, Point{Name: row.Point, Values: row.Values, VMs: row.VMs, Unit: unit})
		}
		all[index[row.Point]].Rows = append(all[index[row.Point]].Rows, row)
	}
	for i := range all {
		pt := &all[i]
		pt.Repeats = len(pt.Rows)
		pt.Rate, pt.BytesPerS, pt.MeanMs, pt.P99Ms = pt.mean("rate"), pt.mean("bytes_per_s"), pt.mean("mean_ms"), pt.mean("p99_ms")
		pt.FinishS, pt.SteadyS = pt.mean("time_to_finish_s"), pt.mean("time_to_steady_s")
		_, pt.P99UpperBound = pt.samples("p99_ms")

		step := p.Steps[pt.Rows[0].StepIndex]
		if len(step.Baseline) == 0 || len(step.Values) == 0 {
			continue
		}
		step.Values = maps.Clone(step.Values)
		maps.Copy(step.Values, step.Baseline)
		if j, ok := index[step.Point()+"/"+pt.Rows[0].Entry]; ok && j != i {
			base := &all[j]
			pt.Gain = &Gain{base.Name, pt.gain(base, "rate"), pt.gain(base, "bytes_per_s"), pt.gain(base, "mean_ms"), pt.gain(base, "p99_ms")}
		}
	}
	return all
}

// sweeps lines the points up along each phase's variable with the most values.
func sweeps(p *plan.Plan, points []Point) []Sweep {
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
	all := []Sweep{}
	index := map[string]int{}
	for i := range points {
		pt, row := &points[i], points[i].Rows[0]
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
			index[key], all = len(all), append(all, Sweep{Name: loadName(step, row.Entry), Variable: variable, Fixed: step.Values})
		}
		s := &all[index[key]]
		s.Values = append(s.Values, SweepValue{Value: pt.Values[variable], PointName: pt.Name, Concurrency: row.Concurrency, Point: pt})
	}
	for i := range all {
		all[i].scale()
	}
	return all
}

// distinct reports whether every value of the sweep has its own size, and a rate.
func (s *Sweep) distinct(size func(SweepValue) int) bool {
	seen := map[int]bool{0: true}
	for _, v := range s.Values {
		if seen[size(v)] || v.Point.Rate == nil {
			return false
		}
		seen[size(v)] = true
	}
	return len(s.Values) > 1
}

// scale gives a sweep over concurrency or fleet size its share of linear, and its fit.
func (s *Sweep) scale() {
	size := func(v SweepValue) int { return v.Concurrency }
	concurrent := s.distinct(size)
	if !concurrent {
		if size = func(v SweepValue) int { return v.Point.VMs }; !s.distinct(size) {
			return
		}
	}
	least := slices.MinFunc(s.Values, func(a, b SweepValue) int { return size(a) - size(b) })
	var samples []stats.Point
	for i, v := range s.Values {
		linear := least.Point.Rate.Value * float64(size(v)) / float64(size(least))
		s.Values[i].LinearPercent = known(100 * v.Point.Rate.Value / linear)
		rates, _ := v.Point.samples("rate")
		for _, rate := range rates {
			samples = append(samples, stats.Point{N: float64(v.Concurrency), Throughput: rate})
		}
	}
	// Three values would fit the law's three parameters exactly, whatever they were.
	if concurrent && len(s.Values) > 3 {
		if fit, err := stats.FitUSL(samples); err == nil {
			s.USL = &USL{fit, fit.Warnings()}
		}
	}
}
