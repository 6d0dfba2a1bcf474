package points

import (
	"maps"
	"slices"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
)

// Sweeps lines the points up along each phase's variable with the most values.
func Sweeps(p *plan.Plan, points []*Point) []summary.Sweep {
	type swept struct{ phase, variable string }
	values := map[swept][]string{}
	for _, step := range p.Steps {
		for variable, v := range step.Values {
			if key := (swept{step.Phase, variable}); !slices.Contains(values[key], v) {
				values[key] = append(values[key], v)
			}
		}
	}
	all := []summary.Sweep{}
	index, along := map[string]int{}, map[int][]*Point{}
	for _, pt := range points {
		if len(pt.Values) == 0 {
			continue
		}
		variable := slices.MaxFunc(slices.Sorted(maps.Keys(pt.Values)), func(a, b string) int {
			return len(values[swept{pt.step.Phase, a}]) - len(values[swept{pt.step.Phase, b}])
		})
		fixed := maps.Clone(pt.Values)
		delete(fixed, variable)
		i, ok := index[pt.at(fixed)]
		if !ok {
			i, index[pt.at(fixed)], all = len(all), len(all), append(all, summary.Sweep{Name: pt.load(), Variable: variable, Fixed: fixed})
		}
		all[i].Values = append(all[i].Values, summary.SweepValue{Value: pt.Values[variable], PointName: pt.Name, Concurrency: pt.concurrency()})
		along[i] = append(along[i], pt)
	}
	for i := range all {
		scale(&all[i], along[i])
	}
	return all
}

func (p *Point) concurrency() int { return p.rows[0].Concurrency }

// distinct reports whether every point has its own size, and a rate.
func distinct(points []*Point, size func(*Point) int) bool {
	seen := map[int]bool{0: true}
	for _, pt := range points {
		if seen[size(pt)] || pt.Rate == nil {
			return false
		}
		seen[size(pt)] = true
	}
	return len(points) > 1
}

// scale gives a sweep over concurrency or fleet size its share of linear, and its fit.
func scale(s *summary.Sweep, points []*Point) {
	size := (*Point).concurrency
	concurrent := distinct(points, size)
	if !concurrent {
		if size = func(pt *Point) int { return pt.VMs }; !distinct(points, size) {
			return
		}
	}
	least := slices.MinFunc(points, func(a, b *Point) int { return size(a) - size(b) })
	var samples []stats.Point
	for i, pt := range points {
		linear := least.Rate.Value * float64(size(pt)) / float64(size(least))
		s.Values[i].LinearPercent = summary.Known(100 * pt.Rate.Value / linear)
		for _, rate := range pt.read("rate").values {
			samples = append(samples, stats.Point{N: float64(pt.concurrency()), Throughput: rate})
		}
	}
	// Three values would fit the law's three parameters exactly, whatever they were.
	if concurrent && len(s.Values) > 3 {
		if fit, err := stats.FitUSL(samples); err == nil {
			s.USL = &summary.USL{USL: fit, Warnings: fit.Warnings()}
		}
	}
}
