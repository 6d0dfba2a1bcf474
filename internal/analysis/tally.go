package analysis

import (
	"cmp"
	"math"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// The kinds of operation, which are never added to each other.
const (
	kindIO = iota
	kindTxn
	kindOp
	kinds
)

func kindOf(direction string) int {
	switch direction {
	case record.Transaction:
		return kindTxn
	case record.Operation:
		return kindOp
	}
	return kindIO
}

// tally adds up work. Counts are fractional, because a window may cut an interval.
type tally struct {
	ops    [kinds]float64
	seen   [kinds]bool
	bytes  float64
	errors uint64
	// assumedOps of ops were not recorded.
	assumedOps float64

	// times are the service times. response is nil while no operation has waited, and flush while there has been none.
	times
	response, flush *times
}

// count adds a share of an interval's work.
func (t *tally) count(iv *record.Interval, share float64) {
	kind := kindOf(iv.Direction)
	t.seen[kind] = true
	t.ops[kind] += share * float64(iv.Ops)
	t.bytes += share * float64(iv.Bytes)
}

// time adds an interval's latencies, which cannot be divided. prompt is those of its operations that did not wait.
func (t *tally) time(iv, prompt *record.Interval) {
	if prompt != iv || t.response != nil {
		t.responses().add(prompt)
	}
	t.add(iv)
	if f := iv.Flushes; f.Count() > 0 {
		t.flushes().add(&record.Interval{Ops: f.Count(), LatencySumNs: f.SumNs, LatencyMaxNs: f.MaxNs, Latency: f.Latency})
	}
}

// wait adds the response times of operations that were sent late.
func (t *tally) wait(d delay) {
	if d.Ops <= 0 {
		return
	}
	r := t.responses()
	n := max(math.Round(r.unbinned+d.Ops), 0)
	r.sumNs, r.sumOps, r.unbinned = r.sumNs+d.sumNs(), r.sumOps+d.Ops, r.unbinned+d.Ops-n
	if d.into(&r.latency, n); n > 0 {
		r.maxNs = max(r.maxNs, (max(d.FirstMs, d.LastMs)-math.Abs(d.FirstMs-d.LastMs)/n/2)*nsPerMs)
	}
}

// responses gives the response times, and keeps them apart from then on.
func (t *tally) responses() *times {
	if t.response == nil {
		t.response = &times{}
		t.response.merge(&t.times)
	}
	return t.response
}

func (t *tally) flushes() *times {
	if t.flush == nil {
		t.flush = &times{}
	}
	return t.flush
}

// coarsenResponse joins the waits to the buckets that the service times have just been given.
func (t *tally) coarsenResponse() {
	r := t.response
	if r == nil {
		return
	}
	const perOctave = 16
	var all float64
	for _, b := range t.buckets {
		all += float64(b.Count)
	}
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

func (t *tally) merge(o *tally) {
	for k := range kinds {
		t.ops[k] += o.ops[k]
		t.seen[k] = t.seen[k] || o.seen[k]
	}
	t.bytes += o.bytes
	t.errors += o.errors
	t.assumedOps += o.assumedOps
	if t.response != nil || o.response != nil {
		t.responses().merge(cmp.Or(o.response, &o.times))
	}
	if o.flush != nil {
		t.flushes().merge(o.flush)
	}
	t.times.merge(&o.times)
}

func (t *tally) allOps() float64 { return t.ops[kindIO] + t.ops[kindTxn] + t.ops[kindOp] }

// figures gives the tally's rates over a time, and its latencies.
func (t *tally) figures(seconds float64) summary.Figures {
	f := summary.Figures{Ops: uint64(math.Round(max(t.allOps()-t.assumedOps, 0))), Errors: t.errors, Service: t.latencies()}
	if f.Latency = f.Service; t.response != nil {
		f.Latency = t.response.latencies()
		atLeast(&f.Latency, f.Service)
	}
	if t.flush != nil {
		f.Flush = new(t.flush.latencies())
	}
	if seconds <= 0 {
		return f
	}
	for k, rate := range [kinds]**float64{&f.IOPS, &f.TPS, &f.OpsPerS} {
		if t.seen[k] {
			*rate = known(t.ops[k] / seconds)
		}
	}
	if t.bytes > 0 || (t.seen[kindIO] && t.ops[kindIO] == 0) {
		f.BytesPerS = known(t.bytes / seconds)
	}
	return f
}

// known points to x, or is nil if x is no number.
func known(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// value is NaN for a figure that is not known.
func value(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}

// at gives a map's element, which it makes if need be.
func at[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
