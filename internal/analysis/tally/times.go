package tally

import (
	"cmp"
	"math"
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// times adds up latencies.
type times struct {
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
	// unbinned is the part of an operation that the histogram has yet to get.
	unbinned float64
}

func (t *times) add(iv *record.Interval) {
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

func (t *times) merge(o *times) {
	t.sumNs += o.sumNs
	t.sumOps += o.sumOps
	t.maxNs = max(t.maxNs, o.maxNs)
	t.latency.Merge(&o.latency)
	t.addBuckets(o.buckets)
	t.noMean = t.noMean || o.noMean
	t.unseenNs = max(t.unseenNs, o.unseenNs)
	t.noHistogram = t.noHistogram || o.noHistogram
}

func (t *times) addBuckets(buckets []record.Bucket) {
	for _, b := range buckets {
		i := slices.IndexFunc(t.buckets, func(o record.Bucket) bool { return o.LowNs == b.LowNs && o.HighNs == b.HighNs })
		if i >= 0 {
			t.buckets[i].Count += b.Count
		} else if b.Count > 0 {
			t.buckets = append(t.buckets, b)
		}
	}
}

// percentiles are those that a row gives.
var percentiles = []struct {
	name     string
	quantile float64
	field    func(*summary.Latency) **float64
}{
	{"p50", 0.5, func(l *summary.Latency) **float64 { return &l.P50 }},
	{"p95", 0.95, func(l *summary.Latency) **float64 { return &l.P95 }},
	{"p99", 0.99, func(l *summary.Latency) **float64 { return &l.P99 }},
	{"p99_9", 0.999, func(l *summary.Latency) **float64 { return &l.P999 }},
}

// atLeast keeps a response time from reading as less than its own part. Late operations are all given the mean service time.
func atLeast(l *summary.Latency, service summary.Latency) {
	raise := func(x **float64, least *float64) {
		if *x != nil && least != nil && **x < *least {
			*x = least
		}
	}
	raise(&l.Mean, service.Mean)
	raise(&l.Max, service.Max)
	for _, p := range percentiles {
		if r, coarse := service.Ranges[p.name]; coarse && l.Ranges != nil && summary.Value(l.Ranges[p.name].High) < summary.Value(r.High) {
			l.Ranges[p.name] = r
		}
		raise(p.field(l), *p.field(&service))
	}
}

// bucketError is how far a histogram's value may be from the true one.
const bucketError = 0.008

// MeanMs is nil if it is not known.
func (t *times) MeanMs() *float64 {
	if t.noMean || t.sumOps <= 0 {
		return nil
	}
	return summary.Known(t.sumNs / t.sumOps / span.NsPerMs)
}

func (t *times) latencies() summary.Latency {
	l := summary.Latency{Mean: t.MeanMs()}
	worst := t.maxNs
	if top := float64(t.latency.Quantile(1)); top > worst*(1+bucketError) {
		worst = top
	}
	if worst >= t.unseenNs && worst > 0 {
		l.Max = summary.Known(worst / span.NsPerMs)
	}
	for _, p := range percentiles {
		switch {
		case t.Coarse():
			r := t.bucketAt(p.quantile, l.Max)
			if l.Ranges == nil {
				l.Ranges = map[string]summary.Range{}
			}
			l.Ranges[p.name], *p.field(&l) = r, r.High
		case t.Fine():
			*p.field(&l) = summary.Known(min(float64(t.latency.Quantile(p.quantile)), worst) / span.NsPerMs)
		}
	}
	return l
}

// Fine and Coarse report whether all its work is in a histogram, or else all in buckets.
func (t *times) Fine() bool   { return !t.noHistogram && len(t.buckets) == 0 && t.latency.Count() > 0 }
func (t *times) Coarse() bool { return !t.noHistogram && len(t.buckets) > 0 && t.latency.Count() == 0 }

// bucketAt is the range that holds a quantile. Its two ends are found apart, so
// that it is right also for VMs whose tools drew the buckets differently.
func (t *times) bucketAt(q float64, maxMs *float64) summary.Range {
	low := t.edgeAt(q, func(b record.Bucket) float64 { return b.LowNs })
	high := t.edgeAt(q, highEdge)
	r := summary.Range{Low: low / span.NsPerMs, High: summary.Known(high / span.NsPerMs)}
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

func (t *times) inBuckets() (ops float64) {
	for _, b := range t.buckets {
		ops += float64(b.Count)
	}
	return ops
}

func (t *times) edgeAt(q float64, edge func(record.Bucket) float64) float64 {
	total, seen := t.inBuckets(), 0.0
	for _, b := range slices.SortedFunc(slices.Values(t.buckets), func(a, b record.Bucket) int { return cmp.Compare(edge(a), edge(b)) }) {
		if seen += float64(b.Count); seen >= q*total-1e-6 {
			return edge(b)
		}
	}
	return math.Inf(1)
}

// distribution goes as far into the tail as there are operations to support it.
func (t *times) distribution() (d summary.Distribution) {
	if !t.Fine() && !t.Coarse() {
		return d
	}
	count := float64(t.latency.Count()) + t.inBuckets()
	const perDecade, decades = 12, 5
	for i := 1; i <= perDecade*decades; i++ {
		tail := math.Pow(10, -float64(i)/perDecade)
		if tail*count < 1 {
			break
		}
		ms := float64(t.latency.Quantile(1-tail)) / span.NsPerMs
		if t.Coarse() {
			d.Coarse, ms = true, summary.Value(t.bucketAt(1-tail, nil).High)
		}
		d.Quantiles, d.Ms = append(d.Quantiles, 1-tail), append(d.Ms, ms)
	}
	return d
}
