package findings

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// The thresholds of the checks on the fleet.
const (
	mostDrift          = 0.1  // between the first third and the last
	mostVMRate         = 1.5  // times the others' median, or that share of it
	mostNodeRate       = 1.25 // likewise
	mostLatency        = 2    // times the others' median
	limitFrom, limitTo = 0.85, 1.1
)

// Drift compares the mean of the last third of a series with that of the first.
// It is a trend if they differ by a tenth, and by more than the series' noise.
func Drift(rates []float64) (first, last float64, trend bool) {
	const batches, third = 12, 4
	if len(rates) < batches {
		return 0, 0, false
	}
	// Neighbouring seconds are correlated; means of batches are much less so.
	var xs, means [batches]float64
	for i := range batches {
		xs[i], means[i] = float64(i), stat.Mean(rates[i*len(rates)/batches:(i+1)*len(rates)/batches], nil)
	}
	first, last = stat.Mean(means[:third], nil), stat.Mean(means[batches-third:], nil)
	// The noise is taken about a line through the later batches, where a cache has done most of its warming.
	alpha, beta := stat.LinearRegression(xs[third:], means[third:], nil, false)
	var squares float64
	for i := third; i < batches; i++ {
		off := means[i] - alpha - beta*xs[i]
		squares += off * off
	}
	noise := math.Sqrt(squares / (batches - third - 2))
	change := math.Abs(last - first)
	return first, last, change > mostDrift*max(first, last) && change > 3*noise
}

func (s *Set) trend(r *Result) {
	// A stall has a finding of its own, and is no trend.
	rates := slices.DeleteFunc(slices.Clone(r.Rates), func(rate float64) bool { return rate == 0 })
	if first, last, trend := Drift(rates); trend {
		s.add(Trending, r.Name, math.Abs(last-first)/max(first, last), "the rate went from %s %s in the first third of the measured time to %s in the last.",
			unit.Count(first), r.Unit, unit.Count(last))
	}
}

func (s *Set) missing(r *Result) {
	if len(r.Missing) > 0 {
		s.add(MissingVM, r.Name, float64(len(r.Missing)), "the figures leave out %s, which recorded no measured work.", record.Names(r.Missing))
	} else if len(r.Cut) > 0 {
		s.add(MissingVM, r.Name, 0, "the record of %s ends early, so the figures stop at %s.", record.Names(r.Cut), unit.Seconds(r.ToS))
	}
	if len(r.Late) > 0 {
		s.add(MissingTime, r.Name, r.LostS, "%s began late, and lost up to %s of the measured time.", record.Names(r.Late), unit.Seconds(r.LostS))
	}
	if r.Empty && len(r.VMs) > 0 { // with no VM at all, the first finding has said it
		s.add(NoFigures, r.Name, 0, "no VM completed an operation or reported a figure in the measured time.")
	}
}

// peer is a VM, or the mean VM of a node.
type peer struct {
	name         string
	rate, meanMs float64
}

func (s *Set) outliers(r *Result) {
	var vms, nodes []peer
	byNode := map[string][]VM{}
	for _, vm := range r.VMs {
		if vm.Seconds < leastSeconds || r.Unit == "" {
			return
		}
		vms, byNode[vm.Node] = append(vms, peer{vm.Name, vm.Rate, vm.MeanMs}), append(byNode[vm.Node], vm)
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		p := peer{name: "node " + node}
		for _, vm := range byNode[node] {
			p.rate += vm.Rate / float64(len(byNode[node]))
			p.meanMs += vm.MeanMs / float64(len(byNode[node]))
		}
		nodes = append(nodes, p)
	}
	s.farthest(r, OutlierVM, vms, mostVMRate, r.Unit)
	// With one VM on each node the two cannot be told apart, and with unequal numbers nodes should differ.
	uneven := slices.ContainsFunc(r.VMs, func(vm VM) bool { return len(byNode[vm.Node])*len(nodes) != len(vms) })
	if len(nodes) < len(vms) && !uneven {
		s.farthest(r, OutlierNode, nodes, mostNodeRate, r.Unit+" for each VM")
	}
}

// farthest reports the peer that is farthest from the median of the others.
func (s *Set) farthest(r *Result, id string, peers []peer, mostRate float64, rateUnit string) {
	if len(peers) < 2 {
		return
	}
	ends := func(figure func(peer) float64) (low, high peer, aboveLow, belowHigh float64) {
		sorted := slices.Clone(peers)
		slices.SortStableFunc(sorted, func(a, b peer) int { return cmp.Compare(figure(a), figure(b)) })
		median := func(p []peer) float64 { return (figure(p[(len(p)-1)/2]) + figure(p[len(p)/2])) / 2 }
		return sorted[0], sorted[len(sorted)-1], median(sorted[1:]), median(sorted[:len(sorted)-1])
	}
	const rateText = "%s ran at %s %s, against a median of %s for the others."
	slow, fast, aboveSlow, belowFast := ends(func(p peer) float64 { return p.rate })
	_, late, _, belowLate := ends(func(p peer) float64 { return p.meanMs })
	switch {
	case slow.rate*mostRate < aboveSlow:
		s.add(id, r.Name, aboveSlow/slow.rate, rateText, slow.name, unit.Count(slow.rate), rateUnit, unit.Count(aboveSlow))
	case fast.rate > mostRate*belowFast:
		s.add(id, r.Name, fast.rate/belowFast, rateText, fast.name, unit.Count(fast.rate), rateUnit, unit.Count(belowFast))
	case belowLate > 0 && late.meanMs > mostLatency*belowLate:
		s.add(id, r.Name, late.meanMs/belowLate, "%s had a mean latency of %s, against a median of %s for the others.",
			late.name, unit.Ms(late.meanMs), unit.Ms(belowLate))
	}
}

// limits holds each node's throughput during r, from all of the step's loads, against the declared limits.
func (s *Set) limits(r *Result, step []Result) {
	for _, node := range slices.Sorted(maps.Keys(r.NodeBytesPerS)) {
		var read, written float64
		for _, o := range step {
			if both := min(r.ToS, o.ToS) - max(r.FromS, o.FromS); both > 0 {
				share := both / (r.ToS - r.FromS)
				read += share * o.NodeBytesPerS[node][record.Read]
				written += share * o.NodeBytesPerS[node][record.Write]
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.plan.NodeLimits)) {
			limit := s.plan.NodeLimits[name]
			// A bus carries the sum. A duplex link carries each direction apart.
			moved := read + written
			if moved > limitTo*limit && max(read, written) >= limitFrom*limit {
				moved = max(read, written)
			} else if moved > limitTo*limit {
				continue
			}
			id := AtLimit
			if moved > limitTo*limit {
				id = AboveLimit
			}
			if moved >= limitFrom*limit {
				s.add(id, r.Name, moved/limit, "node %s moved %s, which is %s of the limit of %s (%s).",
					node, unit.BytesPerS(moved), unit.Percent(100*moved/limit), name, unit.BytesPerS(limit))
			}
		}
	}
}
