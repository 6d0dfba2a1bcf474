package analysis

import (
	"maps"
	"slices"

	"hcilab/internal/plan"
	"hcilab/internal/stats"
)

func rateOf(r *Row) *float64   { rate, _ := r.Rate(); return rate }
func bytesOf(r *Row) *float64  { return r.BytesPerS }
func meanOf(r *Row) *float64   { return r.Latency.Mean }
func p99Of(r *Row) *float64    { return r.Latency.P99 }
func finishOf(r *Row) *float64 { return r.FinishS }
func steadyOf(r *Row) *float64 { return r.SteadyS }

// samples gives a figure of each repeat, or nil if any repeat lacks it: the mean of the rest would be biased.
func (p *Point) samples(figure func(*Row) *float64) []float64 {
	var xs []float64
	for _, row := range p.Rows {
		x := figure(row)
		if x == nil {
			return nil
		}
		xs = append(xs, *x)
	}
	return xs
}

func estimate(e stats.Estimate, scale float64) *Estimate {
	out := &Estimate{Value: e.Value * scale}
	if e.Interval != nil {
		out.Low, out.High = known(e.Interval.Low*scale), known(e.Interval.High*scale)
	}
	return out
}

func (p *Point) mean(figure func(*Row) *float64) *Estimate {
	xs := p.samples(figure)
	if xs == nil {
		return nil
	}
	e := estimate(stats.Mean(xs), 1)
	if e.Low != nil {
		*e.Low = max(*e.Low, 0) // no rate or time is negative
	}
	return e
}

func (p *Point) gain(baseline *Point, figure func(*Row) *float64) *Estimate {
	if e, ok := stats.Gain(baseline.samples(figure), p.samples(figure)); ok {
		return estimate(e, 100)
	}
	return nil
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
		pt.Rate, pt.BytesPerS, pt.MeanMs, pt.P99Ms = pt.mean(rateOf), pt.mean(bytesOf), pt.mean(meanOf), pt.mean(p99Of)
		pt.FinishS, pt.SteadyS = pt.mean(finishOf), pt.mean(steadyOf)

		step := p.Steps[pt.Rows[0].StepIndex]
		if len(step.Baseline) == 0 || len(step.Values) == 0 {
			continue
		}
		step.Values = maps.Clone(step.Values)
		maps.Copy(step.Values, step.Baseline)
		if j, ok := index[step.Point()+"/"+pt.Rows[0].Entry]; ok && j != i {
			base := &all[j]
			pt.Gain = &Gain{base.Name, pt.gain(base, rateOf), pt.gain(base, bytesOf), pt.gain(base, meanOf), pt.gain(base, p99Of)}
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
		for _, rate := range v.Point.samples(rateOf) {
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
