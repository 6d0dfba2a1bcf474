package analysis

import (
	"math"
	"slices"

	"hcilab/internal/hist"
	"hcilab/internal/record"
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

	// sumNs covers sumOps operations.
	sumNs, sumOps float64
	maxNs         float64
	latency       hist.Histogram
	// buckets is a coarse histogram, for a tool that has no other.
	buckets []record.Bucket
	// unseenNs is the most that work which came without a maximum may have taken.
	unseenNs float64
	// Each of these says that some work came without that figure, so that the rest would mislead.
	noMean, noHistogram bool
}

// count adds a share of an interval's work.
func (t *tally) count(iv *record.Interval, share float64) {
	kind := kindOf(iv.Direction)
	t.seen[kind] = true
	t.ops[kind] += share * float64(iv.Ops)
	t.bytes += share * float64(iv.Bytes)
}

// time adds an interval's latencies, which cannot be divided.
func (t *tally) time(iv *record.Interval) {
	if iv.Ops == 0 && iv.Latency.Count() == 0 {
		return
	}
	t.sumNs += iv.LatencySumNs
	t.sumOps += float64(iv.Ops)
	t.noMean = t.noMean || (iv.LatencySumNs == 0 && iv.Ops > 0)
	t.noHistogram = t.noHistogram || iv.Latency == nil
	t.latency.Merge(iv.Latency)
	if iv.LatencyMaxNs > 0 {
		t.maxNs = max(t.maxNs, float64(iv.LatencyMaxNs))
	} else if iv.Latency == nil {
		t.unseenNs = math.Inf(1)
	}
}

func (t *tally) merge(o *tally) {
	for k := range kinds {
		t.ops[k] += o.ops[k]
		t.seen[k] = t.seen[k] || o.seen[k]
	}
	t.bytes += o.bytes
	t.errors += o.errors
	t.assumedOps += o.assumedOps
	t.sumNs += o.sumNs
	t.sumOps += o.sumOps
	t.maxNs = max(t.maxNs, o.maxNs)
	t.latency.Merge(&o.latency)
	t.addBuckets(o.buckets)
	t.noMean = t.noMean || o.noMean
	t.unseenNs = max(t.unseenNs, o.unseenNs)
	t.noHistogram = t.noHistogram || o.noHistogram
}

func (t *tally) addBuckets(buckets []record.Bucket) {
	for _, b := range buckets {
		i := slices.IndexFunc(t.buckets, func(o record.Bucket) bool { return o.LowNs == b.LowNs && o.HighNs == b.HighNs })
		if i >= 0 {
			t.buckets[i].Count += b.Count
		} else if b.Count > 0 {
			t.buckets = append(t.buckets, b)
		}
	}
}

func (t *tally) allOps() float64 { return t.ops[kindIO] + t.ops[kindTxn] + t.ops[kindOp] }

// figures gives the tally's rates over a time, and its latencies.
func (t *tally) figures(seconds float64) Figures {
	f := Figures{Ops: uint64(math.Round(max(t.allOps()-t.assumedOps, 0))), Errors: t.errors, Latency: t.latencies()}
	f.Service = f.Latency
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

// percentiles are those that a row gives.
var percentiles = []struct {
	name     string
	quantile float64
	field    func(*Latency) **float64
}{
	{"p50", 0.5, func(l *Latency) **float64 { return &l.P50 }},
	{"p95", 0.95, func(l *Latency) **float64 { return &l.P95 }},
	{"p99", 0.99, func(l *Latency) **float64 { return &l.P99 }},
	{"p99_9", 0.999, func(l *Latency) **float64 { return &l.P999 }},
}

const nsPerMs = 1e6

// bucketError is how far a histogram's value may be from the true one.
const bucketError = 0.008

func (t *tally) latencies() Latency {
	var l Latency
	if !t.noMean && t.sumOps > 0 {
		l.Mean = known(t.sumNs / t.sumOps / nsPerMs)
	}
	worst := t.maxNs
	if top := float64(t.latency.Quantile(1)); top > worst*(1+bucketError) {
		worst = top
	}
	if worst >= t.unseenNs && worst > 0 {
		l.Max = known(worst / nsPerMs)
	}
	for _, p := range percentiles {
		switch {
		case t.coarse():
			r := t.bucketAt(p.quantile, l.Max)
			if l.Ranges == nil {
				l.Ranges = map[string]Range{}
			}
			l.Ranges[p.name], *p.field(&l) = r, r.High
		case t.fine():
			*p.field(&l) = known(min(float64(t.latency.Quantile(p.quantile)), worst) / nsPerMs)
		}
	}
	return l
}

func (t *tally) fine() bool   { return !t.noHistogram && len(t.buckets) == 0 && t.latency.Count() > 0 }
func (t *tally) coarse() bool { return !t.noHistogram && len(t.buckets) > 0 && t.latency.Count() == 0 }

// bucketAt is the range that holds a quantile. Its two ends are found apart, so
// that it is right also for VMs whose tools drew the buckets differently.
func (t *tally) bucketAt(q float64, maxMs *float64) Range {
	low := t.edgeAt(q, func(b record.Bucket) float64 { return b.LowNs })
	high := t.edgeAt(q, highEdge)
	r := Range{Low: low / nsPerMs, High: known(high / nsPerMs)}
	if r.High == nil && maxMs != nil && *maxMs >= r.Low {
		r.High = maxMs
	}
	return r
}

func highEdge(b record.Bucket) float64 {
	if b.HighNs == 0 {
		return math.Inf(1)
	}
	return b.HighNs
}

func (t *tally) edgeAt(q float64, edge func(record.Bucket) float64) float64 {
	var total, seen float64
	for _, b := range t.buckets {
		total += float64(b.Count)
	}
	at := math.Inf(1)
	for _, b := range t.buckets {
		seen = 0
		for _, o := range t.buckets {
			if edge(o) <= edge(b) {
				seen += float64(o.Count)
			}
		}
		if seen >= q*total-1e-6 {
			at = min(at, edge(b))
		}
	}
	return at
}

// distribution goes as far into the tail as there are operations to support it.
func (t *tally) distribution() (d Distribution, ok bool) {
	count := float64(t.latency.Count())
	for _, b := range t.buckets {
		count += float64(b.Count)
	}
	if !t.fine() && !t.coarse() {
		return d, false
	}
	d.Coarse = t.coarse()
	const perDecade, decades = 12, 5
	for i := 1; i <= perDecade*decades; i++ {
		tail := math.Pow(10, -float64(i)/perDecade)
		if tail*count < 1 {
			break
		}
		ms := float64(t.latency.Quantile(1-tail)) / nsPerMs
		if d.Coarse {
			ms = value(t.bucketAt(1-tail, nil).High)
		}
		d.Quantiles, d.Ms = append(d.Quantiles, 1-tail), append(d.Ms, ms)
	}
	return d, len(d.Ms) > 0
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
