package series

import (
	"math"
	"slices"

	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/span"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// LeastStallMs is the shortest that counts as a stall, and as a stall's part in a window.
const LeastStallMs = 200.0

// Halt is the time that a role's slowest operation of a tick took.
type Halt struct {
	span.Span
	Role string
	// Whole says that nothing else went on meanwhile.
	Whole bool
}

// roleTrack is the last that is known of a role's ticks.
type roleTrack struct {
	reachedMs float64
	// usualMs is the mean latency of the last tick without a slow operation.
	usualMs float64
}

// findHalts looks in a tick for operations that took long enough to be a stall.
func (r *reader) findHalts() {
	tick := r.tick
	for i, w := range tick {
		t := w.Track.role
		if slices.ContainsFunc(tick[:i], func(o *Work) bool { return o.Track.role == t }) {
			continue
		}
		var worst, ops, sumMs float64
		frozenMs := math.Inf(1)
		for _, o := range tick {
			if o.Track.role == t {
				worst, frozenMs = max(worst, pace.WorstMs(o.Interval)), min(frozenMs, o.frozenMs)
				if ops, sumMs = ops+float64(o.Ops), sumMs+o.LatencySumNs/span.NsPerMs; o.Flushes != nil {
					ops, sumMs = ops+float64(o.Flushes.Latency.Count()), sumMs+o.Flushes.SumNs/span.NsPerMs
				}
			}
		}
		own := func() []*Work {
			return slices.DeleteFunc(slices.Clone(tick), func(o *Work) bool { return o.Track.role != t })
		}
		switch {
		case frozenMs >= max(worst+LeastStallMs/2, LeastStallMs):
			r.keepHalt(own(), Halt{span.New(w.To-frozenMs, w.To), w.Role, true})
		case worst >= LeastStallMs:
			r.keepHalt(own(), Halt{t.place(w.Span, worst), w.Role, t.heldAll(own(), worst, ops, sumMs)})
		case ops > 0:
			t.usualMs = sumMs / ops
		}
		t.reachedMs = w.To
	}
}

// place is when an operation that took ms, and ended within a tick, was under way.
func (t *roleTrack) place(tick span.Span, ms float64) span.Span {
	ended := tick
	switch {
	case tick.Ms() > span.Second+span.TickSlackMs && ms > tick.Ms()-span.Second-2*span.TickSlackMs: // the tick waited for it
		ended.From = tick.To
	case t.reachedMs > 0 && tick.From-t.reachedMs > span.Second/2: // it began in the last tick that had work
		if both := tick.Clip(span.New(t.reachedMs-span.Second+ms, t.reachedMs+ms)); both.From <= both.To {
			ended = both
		}
	case ms < tick.Ms():
		ended.From += ms
	}
	end := ended.Middle()
	return span.New(end-ms, end)
}

// heldAll tells a stall from a slow operation among others that went on, and from storage that is always slow.
func (t *roleTrack) heldAll(own []*Work, worst, ops, sumMs float64) bool {
	var slow, slowMs, withinMs, workers float64
	for i, w := range own {
		pace.Slow(w.Interval, worst/2, t.usualMs, func(ms, n float64) {
			slow, slowMs, withinMs = slow+n, slowMs+n*ms, withinMs+n*min(ms, w.Ms())
		})
		if !slices.ContainsFunc(own[:i], func(o *Work) bool { return o.Job == w.Job }) {
			workers += w.workers
		}
	}
	othersMs, usualMs := max(sumMs-slowMs, 0), t.usualMs
	if ops > 2*slow {
		usualMs = othersMs / (ops - slow)
	} else if usualMs == 0 {
		return false
	}
	outstanding := max((othersMs+withinMs)/own[0].Ms(), workers)
	return slow >= 0.75*outstanding && worst > 10*usualMs
}

// keepHalt keeps a halt, and notes it in the work of its tick.
func (r *reader) keepHalt(own []*Work, h Halt) {
	r.Halts = append(r.Halts, h)
	for _, w := range own {
		w.Halt = &h
		slowest := &record.Interval{}
		if w.Latency != nil {
			slowest.Latency = &hist.Histogram{}
		}
		ops := *w.Interval
		ops.Flushes = nil
		pace.Slow(&ops, h.Ms()/2, w.Track.role.usualMs, func(ms, n float64) {
			n = math.Round(n)
			slowest.Ops, slowest.LatencySumNs, slowest.LatencyMaxNs = slowest.Ops+uint64(n), slowest.LatencySumNs+n*ms*span.NsPerMs, uint64(ms*span.NsPerMs)
			if slowest.Latency != nil {
				slowest.Latency.Add(uint64(ms*span.NsPerMs), uint64(n))
			}
		})
		if f := w.Flushes; f != nil && pace.WorstMs(&record.Interval{Flushes: f}) > h.Ms()/2 {
			slowest.Flushes = f
		}
		if w.Slowest = slowest; w.Latency != nil && w.LatencyMaxNs == 0 && slowest.LatencyMaxNs > w.Latency.Top() {
			w.LatencyMaxNs = slowest.LatencyMaxNs // beyond the tool's last bin
		}
	}
}
