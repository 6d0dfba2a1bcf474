package findings

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// peer is a VM, or the mean VM of a node.
type peer struct {
	name, node   string
	rate, meanMs float64
}

// peers gives the row's VMs, if they can be compared.
func (r *row) peers() (vms []peer) {
	for _, vm := range r.VMs {
		if vm.Seconds < leastSeconds || r.unit == "" {
			return nil
		}
		vms = append(vms, peer{vm.VM.VM, vm.Node, rate(vm), summary.OrZero(vm.Service.Mean)})
	}
	return vms
}

func meanOfEachNode(vms []peer) (nodes []peer) {
	byNode := map[string][]peer{}
	for _, vm := range vms {
		byNode[vm.node] = append(byNode[vm.node], vm)
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		p, n := peer{name: "node " + node}, len(byNode[node])
		// With one VM on each node the two cannot be told apart, and with unequal numbers nodes should differ.
		if n == 1 || n*len(byNode) != len(vms) {
			return nil
		}
		for _, vm := range byNode[node] {
			p.rate += vm.rate / float64(n)
			p.meanMs += vm.meanMs / float64(n)
		}
		nodes = append(nodes, p)
	}
	return nodes
}

// farthest reports the peer that is farthest from the median of the others, if its rate is mostRate times above or below.
func farthest(peers []peer, mostRate float64, rateUnit string) *sighting {
	const mostLatency = 2 // times the others' median
	if len(peers) < 2 {
		return nil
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
		return saw(aboveSlow/slow.rate, rateText, slow.name, unit.Count(slow.rate), rateUnit, unit.Count(aboveSlow))
	case fast.rate > mostRate*belowFast:
		return saw(fast.rate/belowFast, rateText, fast.name, unit.Count(fast.rate), rateUnit, unit.Count(belowFast))
	case belowLate > 0 && late.meanMs > mostLatency*belowLate:
		return saw(late.meanMs/belowLate, "%s had a mean latency of %s, against a median of %s for the others.",
			late.name, unit.Ms(late.meanMs), unit.Ms(belowLate))
	}
	return nil
}

// limits holds each node's throughput, from all of the step's loads, against the declared limits. It looks for one at a limit, or else above it.
func (r *row) limits(above bool) (worst *sighting) {
	const limitFrom, limitTo = 0.85, 1.1
	for _, node := range slices.Sorted(maps.Keys(r.Nodes)) {
		var read, written float64
		for _, o := range r.step {
			if both := min(r.window.ToS, o.window.ToS) - max(r.window.FromS, o.window.FromS); both > 0 && o.Nodes[node] != nil {
				share, moved := both/r.window.Seconds(), o.Nodes[node].Moved
				read += share * (moved[record.Read] / o.window.Seconds())
				written += share * (moved[record.Write] / o.window.Seconds())
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.fleet.Plan.NodeLimits)) {
			// A bus carries the sum. A duplex link carries each direction apart.
			limit, moved := r.fleet.Plan.NodeLimits[name], read+written
			if moved > limitTo*limit {
				moved = max(read, written)
			}
			if r.row.Window != nil && moved >= limitFrom*limit && (moved > limitTo*limit) == above {
				worst = worse(worst, saw(moved/limit, "node %s moved %s, which is %s of the limit of %s (%s).",
					node, unit.BytesPerS(moved), unit.Percent(100*moved/limit), name, unit.BytesPerS(limit)))
			}
		}
	}
	return worst
}
