package analysis

import (
	"errors"
	"math"

	"hcilab/internal/record"
)

// FromTotals merges the final figures of VMs that ran at the same time, with
// one element of vms for each. Totals of the same name make one row.
//
// Final figures hold no series, so there is no common window: a rate is the
// sum of each total's own rate.
func FromTotals(vms [][]record.Total) ([]Row, error) {
	type merged struct {
		streams  streams
		rates    map[stream]*tally // one second's work
		vms      map[int]bool
		min, max float64
		clat     bool
	}
	var names []string
	rows := map[string]*merged{}
	for vm, totals := range vms {
		for _, total := range totals {
			m := rows[total.Name]
			if m == nil {
				m = &merged{streams: streams{}, rates: streams{}, vms: map[int]bool{}, min: math.Inf(1)}
				rows[total.Name], names = m, append(names, total.Name)
			}
			key := stream{role: total.Role, direction: total.Direction}
			t := totalTally(total)
			at(m.streams, key).merge(t)
			rate := at(m.rates, key)
			rate.ops[kindOf(total.Direction)] += total.OpsPerS
			rate.bytes += total.BytesPerS
			m.vms[vm] = true
			m.clat = m.clat || total.CompletionOnly
			if total.Ops > 0 && total.Seconds > 0 {
				m.min, m.max = min(m.min, total.Seconds), max(m.max, total.Seconds)
			}
		}
	}
	if len(names) == 0 {
		return nil, errors.New("the output holds no results")
	}
	var out []Row
	for _, name := range names {
		m := rows[name]
		counts := Row{}
		m.streams.fill(&counts, 0)
		for key, t := range m.streams {
			t.ops, t.bytes = m.rates[key].ops, m.rates[key].bytes
		}
		row := Row{Name: name, VMs: len(m.vms), CompletionOnly: m.clat}
		m.streams.fill(&row, 1)
		copyCounts(&row, &counts)
		if all := m.streams.sum(); !all.fine() && !all.coarse() {
			row.Notes = append(row.Notes, "Percentiles are unavailable: some of the output holds no histogram, and percentiles cannot be averaged.")
		}
		if m.min < 0.9*m.max {
			row.Notes = append(row.Notes, "The parts ran for different times, so the sum of their rates overstates what they did together.")
		}
		out = append(out, row)
	}
	return out, nil
}

// totalTally is a tool's final figure as a tally.
func totalTally(total record.Total) *tally {
	t := &tally{errors: total.Errors}
	iv := totalInterval(total)
	t.count(&iv, 1)
	t.time(&iv, &iv)
	if total.Latency.Count() == 0 {
		t.addBuckets(total.Buckets)
		t.noHistogram = total.Ops > 0 && len(t.buckets) == 0
	}
	if t.unseenNs > 0 && len(t.buckets) > 0 {
		t.unseenNs = t.edgeAt(1, highEdge)
	}
	return t
}

func totalInterval(total record.Total) record.Interval {
	return record.Interval{
		Role: total.Role, Direction: total.Direction,
		Ops: total.Ops, Bytes: uint64(math.Round(total.BytesPerS * total.Seconds)), Errors: total.Errors,
		LatencySumNs: total.MeanNs * float64(total.Ops), LatencyMaxNs: uint64(total.MaxNs), Latency: total.Latency,
	}
}

// copyCounts gives row the numbers of operations that from has.
func copyCounts(row, from *Row) {
	directions := func(to, from map[string]Figures) {
		for direction, f := range to {
			f.Ops = from[direction].Ops
			to[direction] = f
		}
	}
	row.Ops = from.Ops
	directions(row.ByDirection, from.ByDirection)
	for role, part := range row.ByRole {
		part.Ops = from.ByRole[role].Ops
		directions(part.ByDirection, from.ByRole[role].ByDirection)
		row.ByRole[role] = part
	}
}
