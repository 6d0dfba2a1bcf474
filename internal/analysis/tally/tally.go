// Package tally adds up work and its latencies, and gives the figures of the sums.
package tally

import (
	"cmp"
	"math"

	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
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

// IsIO reports whether a direction's operations are I/O to disks.
func IsIO(direction string) bool { return kindOf(direction) == kindIO }

// Tally adds up work. Counts are fractional, because a window may cut an interval.
type Tally struct {
	ops    [kinds]float64
	seen   [kinds]bool
	Bytes  float64
	Errors uint64
	// AssumedOps of the operations were not recorded.
	AssumedOps float64

	// times are the service times. response is nil while no operation has waited, and flush while there has been none.
	times
	response, flush *times
}

// Expect makes no work of the streams' kinds a rate of zero, and not one that is unknown.
func (t *Tally) Expect(like Streams) {
	for key := range like {
		t.seen[kindOf(key.Direction)] = true
	}
}

// Count adds a share of an interval's work.
func (t *Tally) Count(iv *record.Interval, share float64) {
	kind := kindOf(iv.Direction)
	t.seen[kind] = true
	t.ops[kind] += share * float64(iv.Ops)
	t.Bytes += share * float64(iv.Bytes)
}

// Time adds an interval's latencies, which cannot be divided. prompt is those of its operations that did not wait.
func (t *Tally) Time(iv, prompt *record.Interval) {
	if prompt != iv || t.response != nil {
		t.responses().add(prompt)
	}
	t.add(iv)
	if f := iv.Flushes; f.Count() > 0 {
		t.flushes().add(&record.Interval{Ops: f.Count(), LatencySumNs: f.SumNs, LatencyMaxNs: f.MaxNs, Latency: f.Latency})
	}
}

// Wait adds the response times of operations that were sent late.
func (t *Tally) Wait(d pace.Delay) {
	if d.Ops <= 0 {
		return
	}
	r := t.responses()
	n := max(math.Round(r.unbinned+d.Ops), 0)
	r.sumNs, r.sumOps, r.unbinned = r.sumNs+d.SumNs(), r.sumOps+d.Ops, r.unbinned+d.Ops-n
	if d.Into(&r.latency, n); n > 0 {
		r.maxNs = max(r.maxNs, (max(d.FirstMs, d.LastMs)-math.Abs(d.FirstMs-d.LastMs)/n/2)*span.NsPerMs)
	}
}

// responses gives the response times, and keeps them apart from then on.
func (t *Tally) responses() *times {
	if t.response == nil {
		t.response = &times{}
		t.response.merge(&t.times)
	}
	return t.response
}

func (t *Tally) flushes() *times {
	if t.flush == nil {
		t.flush = &times{}
	}
	return t.flush
}

// Merge adds another tally.
func (t *Tally) Merge(o *Tally) {
	for k := range kinds {
		t.ops[k] += o.ops[k]
		t.seen[k] = t.seen[k] || o.seen[k]
	}
	t.Bytes += o.Bytes
	t.Errors += o.Errors
	t.AssumedOps += o.AssumedOps
	if t.response != nil || o.response != nil {
		t.responses().merge(cmp.Or(o.response, &o.times))
	}
	if o.flush != nil {
		t.flushes().merge(o.flush)
	}
	t.merge(&o.times)
}

// AllOps counts those of every kind.
func (t *Tally) AllOps() float64 { return t.ops[kindIO] + t.ops[kindTxn] + t.ops[kindOp] }

// Timed reports whether it has any operation's latency.
func (t *Tally) Timed() bool { return t.sumOps != 0 }

// Distribution is that of the response times, and is empty if they have none.
func (t *Tally) Distribution() summary.Distribution {
	return cmp.Or(t.response, &t.times).distribution()
}

// Figures gives the tally's rates over a time, and its latencies.
func (t *Tally) Figures(seconds float64) summary.Figures {
	f := summary.Figures{Ops: uint64(math.Round(max(t.AllOps()-t.AssumedOps, 0))), Errors: t.Errors, Service: t.latencies()}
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
			*rate = summary.Known(t.ops[k] / seconds)
		}
	}
	if t.Bytes > 0 || (t.seen[kindIO] && t.ops[kindIO] == 0) {
		f.BytesPerS = summary.Known(t.Bytes / seconds)
	}
	return f
}
