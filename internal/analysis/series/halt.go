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
	// usualMs is the mean latency of the last tick without a slow operation, or of storage that stays slow.
	usualMs float64
	// laboured is the last tick, if no stall held it up and most of its operations were slow.
	laboured *labour
}

type labour struct {
	meanMs float64
	// halt is its place among the reader's.
	halt int
}

// stallRatio is how many times the usual latency a stall takes at least.
const stallRatio = 10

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
		before := t.laboured
		t.laboured = nil
		switch {
		case frozenMs >= max(worst+LeastStallMs/2, LeastStallMs):
			r.keepHalt(own(), Halt{span.New(w.To-frozenMs, w.To), w.Role, true})
		case worst >= LeastStallMs:
			slow := t.slowOf(own(), worst)
			if !w.Long() && w.From-t.reachedMs <= span.Second/2 && ops <= 2*slow.ops {
				t.laboured = &labour{sumMs / max(ops, 1), len(r.Halts)}
			}
			if before != nil && t.laboured != nil { // so this is the storage's pace, and neither tick was a stall
				t.usualMs = min(before.meanMs, t.laboured.meanMs)
				earlier := &r.Halts[before.halt]
				earlier.Whole = earlier.Whole && earlier.Ms() > stallRatio*t.usualMs
			}
			r.keepHalt(own(), Halt{t.place(w.Span, worst), w.Role, t.heldAll(slow, w.Ms(), worst, ops, sumMs)})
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

// slowOps are those of a tick that took over half as long as its worst.
type slowOps struct {
	// withinMs is as much of their time as can lie in the tick. workers is how many the tick's jobs have.
	ops, sumMs, withinMs, workers float64
}

func (t *roleTrack) slowOf(own []*Work, worst float64) (s slowOps) {
	for i, w := range own {
		pace.Slow(w.Interval, worst/2, t.usualMs, func(ms, n float64) {
			s.ops, s.sumMs, s.withinMs = s.ops+n, s.sumMs+n*ms, s.withinMs+n*min(ms, w.Ms())
		})
		if !slices.ContainsFunc(own[:i], func(o *Work) bool { return o.Job == w.Job }) {
			s.workers += w.workers
		}
	}
	return s
}

// heldAll tells a stall from a slow operation among others that went on, and from storage that is always slow.
func (t *roleTrack) heldAll(slow slowOps, tickMs, worst, ops, sumMs float64) bool {
	othersMs, usualMs := max(sumMs-slow.sumMs, 0), t.usualMs
	if ops > 2*slow.ops {
		usualMs = othersMs / (ops - slow.ops)
	} else if usualMs == 0 {
		return false
	}
	outstanding := max((othersMs+slow.withinMs)/tickMs, slow.workers)
	return slow.ops >= 0.75*outstanding && worst > stallRatio*usualMs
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
