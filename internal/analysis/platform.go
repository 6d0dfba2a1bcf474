package analysis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// places knows where each VM really ran.
type places struct {
	seen []record.Placement // in order
	// free is from when an action may have moved each VM.
	free map[string]time.Time
}

// node is where a VM was at a time: as last seen, or first seen, or else as planned.
func (p *places) node(vm plan.VM, when time.Time) string {
	node := ""
	for _, s := range p.seen {
		if node != "" && s.At.After(when) {
			break
		}
		node = cmp.Or(s.Nodes[vm.Name], node)
	}
	return cmp.Or(node, vm.Node)
}

func (p *places) allow(a *act, began time.Time) {
	if a.is(plan.VMMigrate, plan.NodeEnterMaintenance, plan.NodePowerOff) {
		for vm := range a.affected {
			if _, ok := p.free[vm]; !ok {
				p.free[vm] = began
			}
		}
	}
}

func (p *places) moves(vms []plan.VM) (moves []summary.Move) {
	for _, vm := range vms {
		for _, s := range p.seen {
			if to := s.Nodes[vm.Name]; to != "" && to != vm.Node {
				from, ok := p.free[vm.Name]
				moves, vm.Node = append(moves, summary.Move{VM: vm.Name, From: vm.Node, To: to, At: s.At, Planned: ok && !s.At.Before(from)}), to
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b summary.Move) int { return a.At.Compare(b.At) })
	return moves
}

// storageSide holds the platform's samples, by metric and then by what they are of.
type storageSide map[string]map[string][]record.PlatformSample

func (a *analyzer) readPlatform(ctx context.Context) (err error) {
	if a.summary.PlatformFacts, err = record.Optional[record.PlatformFacts](ctx, a.run, record.PlatformFactsKey); err != nil {
		return err
	}
	if a.places.seen, err = record.All[record.Placement](ctx, a.run, record.PlacementFolder); err != nil {
		return err
	}
	slices.SortStableFunc(a.places.seen, func(x, y record.Placement) int { return x.At.Compare(y.At) })
	lists, err := record.All[[]record.PlatformSample](ctx, a.run, record.PlatformSeriesFolder)
	for _, s := range slices.Concat(lists...) {
		if a.storage[s.Metric] == nil {
			a.storage[s.Metric] = map[string][]record.PlatformSample{}
		}
		a.storage[s.Metric][s.Of] = append(a.storage[s.Metric][s.Of], s)
	}
	for _, series := range a.storage {
		for of, samples := range series {
			slices.SortStableFunc(samples, func(x, y record.PlatformSample) int { return x.At.Compare(y.At) })
			series[of] = slices.CompactFunc(samples, func(x, y record.PlatformSample) bool { return x.At.Equal(y.At) })
		}
	}
	return err
}

// checkPlaces tells the findings of moves that no action accounts for.
func (a *analyzer) checkPlaces() {
	a.summary.Moves = a.places.moves(a.run.Plan.VMs())
	strays := map[string]bool{}
	first := ""
	for _, m := range a.summary.Moves {
		if !m.Planned {
			strays[m.VM], first = true, cmp.Or(first, fmt.Sprintf("%s was on %s, not %s", m.VM, m.To, m.From))
		}
	}
	a.findings.Misplaced(len(strays), first)
}

// during cuts a step's part out of each metric.
func (side storageSide) during(step *summary.Step, g grid) (metrics []summary.PlatformMetric) {
	whole := span{0, step.Seconds * second}
	indexes, spans := g.over(whole)
	for _, name := range slices.Sorted(maps.Keys(side)) {
		m := summary.PlatformMetric{Metric: name, Seconds: middles(spans), Series: map[string][]float64{}}
		var means []float64
		for _, of := range slices.Sorted(maps.Keys(side[name])) {
			sums, weights := make([]float64, g.n), make([]float64, g.n)
			var sum, weight float64
			for _, s := range side[name][of] {
				end := s.At.Sub(step.StartedAt).Seconds() * second
				when := span{end - max(s.Seconds*second, 1), end}
				if when.clip(whole).ms() == 0 {
					continue
				}
				m.SampleS = max(m.SampleS, s.Seconds)
				g.spread(when, func(i int, share float64) { sums[i], weights[i] = sums[i]+share*s.Value, weights[i]+share })
				if ms := when.clip(span{step.WarmupS * second, whole.to}).ms(); ms > when.ms()/2 {
					sum, weight = sum+ms*s.Value, weight+ms
				}
			}
			if slices.Max(weights) == 0 {
				continue
			}
			for _, i := range indexes {
				m.Series[of] = append(m.Series[of], sums[i]/weights[i])
			}
			if mean := sum / weight; !math.IsNaN(mean) {
				if means = append(means, mean); m.Highest == nil || mean > *m.Highest {
					m.Highest, m.HighestOf = &mean, of
				}
			}
		}
		if len(means) > 0 {
			m.Mean = known(stat.Mean(means, nil))
		}
		if len(m.Series) > 0 {
			metrics = append(metrics, m)
		}
	}
	return metrics
}
