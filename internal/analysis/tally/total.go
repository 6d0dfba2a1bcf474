package tally

import (
	"math"
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// ofTotal is a tool's final figure as a Tally.
func ofTotal(total record.Total) *Tally {
	t := &Tally{Errors: total.Errors}
	iv := AsInterval(total)
	t.Count(iv, 1)
	t.Time(iv, iv)
	if total.Latency.Count() == 0 {
		t.addBuckets(total.Buckets)
		t.noHistogram = total.Ops > 0 && len(t.buckets) == 0
	}
	if t.unseenNs > 0 && len(t.buckets) > 0 {
		t.unseenNs = t.edgeAt(1, highEdge)
	}
	return t
}

// AsInterval has no times.
func AsInterval(total record.Total) *record.Interval {
	return &record.Interval{
		Role: total.Role, Direction: total.Direction,
		Ops: total.Ops, Bytes: uint64(math.Round(total.BytesPerS * total.Seconds)), Errors: total.Errors,
		LatencySumNs: total.MeanNs * float64(total.Ops), LatencyMaxNs: uint64(total.MaxNs), Latency: total.Latency,
	}
}

// AddBuckets gives a tool's final coarse histogram to a tally that has no other.
func (t *Tally) AddBuckets(total record.Total) {
	if len(total.Buckets) == 0 || t.latency.Count() > 0 {
		return
	}
	final := ofTotal(total)
	t.addBuckets(final.buckets)
	t.noHistogram, t.maxNs, t.unseenNs = false, max(t.maxNs, final.maxNs), final.unseenNs
	t.coarsenResponse()
}

// coarsenResponse joins the waits to the buckets that the service times have just been given.
func (t *Tally) coarsenResponse() {
	r := t.response
	if r == nil {
		return
	}
	const perOctave = 16
	all := t.inBuckets()
	prompt := max(r.sumOps-float64(r.latency.Count()), 0)
	for _, b := range t.buckets {
		b.Count = uint64(math.Round(float64(b.Count) * prompt / all))
		r.addBuckets([]record.Bucket{b})
	}
	for ns, n := range r.latency.All() {
		k := math.Floor(math.Log2(float64(max(ns, 1))) * perOctave)
		r.addBuckets([]record.Bucket{{LowNs: math.Exp2(k / perOctave), HighNs: math.Exp2((k + 1) / perOctave), Count: n}})
	}
	r.latency, r.noHistogram, r.maxNs, r.unseenNs = hist.Histogram{}, false, max(r.maxNs, t.maxNs), t.unseenNs
}

// OfTotals merges the final figures of so many VMs. A rate is the sum of each total's own.
func OfTotals(totals []record.Total, vms int) summary.Figures {
	var all, second Tally
	var flushes []record.Total
	for _, t := range totals {
		all.Merge(ofTotal(t))
		second.ops[kindOf(t.Direction)] += t.OpsPerS
		second.Bytes += t.BytesPerS
		if t.Origin.Flushes != nil {
			flushes = append(flushes, *t.Origin.Flushes)
		}
	}
	ops := all.Figures(0).Ops
	all.ops, all.Bytes = second.ops, second.Bytes
	f := all.Figures(1)
	if vms == 1 && !all.Fine() && !all.Coarse() {
		adopt(&f.Latency, totals)
	}
	f.Ops, f.Service = ops, f.Latency
	if slices.ContainsFunc(totals, func(t record.Total) bool { return t.Origin.MayHaveWaited }) {
		f.Latency = summary.Latency{}
	}
	if slices.ContainsFunc(totals, func(t record.Total) bool { return t.Origin.FromDue }) {
		f.Service = summary.Latency{}
	}
	if len(flushes) > 0 {
		f.Flush = new(OfTotals(flushes, vms).Latency)
	}
	return f
}

// adopt takes the tool's own percentiles. That of several totals together lies between the least and the most of theirs.
func adopt(l *summary.Latency, totals []record.Total) {
	for _, p := range percentiles {
		low, high := math.Inf(1), math.Inf(-1)
		for _, t := range totals {
			ns, given := t.Origin.Percentiles[math.Round(p.quantile*1e6)/1e4]
			if !given {
				ns = math.NaN()
			}
			if t.Ops > 0 {
				low, high = min(low, ns/span.NsPerMs), max(high, ns/span.NsPerMs)
			}
		}
		if *p.field(l) = summary.Known(high); low < high {
			if l.Ranges == nil {
				l.Ranges = map[string]summary.Range{}
			}
			l.Ranges[p.name] = summary.Range{Low: low, High: summary.Known(high)}
		}
	}
}
