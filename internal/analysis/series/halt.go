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
	for i, w := range r.tick {
		t := w.Track.role
		if !slices.ContainsFunc(r.tick[:i], func(o *Work) bool { return o.Track.role == t }) {
			r.findHalt(t, w)
			t.reachedMs = w.To
		}
	}
}

// findHalt does so for one role, whose first work in the tick is w.
func (r *reader) findHalt(t *roleTrack, w *Work) {
	own := func() []*Work {
		return slices.DeleteFunc(slices.Clone(r.tick), func(o *Work) bool { return o.Track.role != t })
	}
	all, before := t.sum(r.tick), t.laboured
	t.laboured = nil
	switch {
	case all.frozenMs >= max(all.worstMs+LeastStallMs/2, LeastStallMs):
		r.keepHalt(own(), Halt{span.New(w.To-all.frozenMs, w.To), w.Role, true})
	case all.worstMs >= LeastStallMs:
		slow := t.slowOf(own(), all.worstMs)
		if !w.Long() && w.From-t.reachedMs <= span.Second/2 && slow.mostOf(all) {
			t.laboured = &labour{all.sumMs / max(all.ops, 1), len(r.Halts)}
		}
		if before != nil && t.laboured != nil { // so this is the storage's pace, and neither tick was a stall
			t.usualMs = min(before.meanMs, t.laboured.meanMs)
			earlier := &r.Halts[before.halt]
			earlier.Whole = earlier.Whole && earlier.Ms() > stallRatio*t.usualMs
		}
		r.keepHalt(own(), Halt{t.place(w.Span, all.worstMs), w.Role, t.heldAll(slow, all, w.Ms())})
	case all.ops > 0:
		t.usualMs = all.sumMs / all.ops
	}
}

// tickOps are all of a role's operations in a tick, flushes included.
type tickOps struct{ ops, sumMs, worstMs, frozenMs float64 }

func (t *roleTrack) sum(tick []*Work) tickOps {
	all := tickOps{frozenMs: math.Inf(1)}
	for _, w := range tick {
		if w.Track.role != t {
			continue
		}
		all.worstMs, all.frozenMs = max(all.worstMs, pace.WorstMs(w.Interval)), min(all.frozenMs, w.frozenMs)
		all.ops, all.sumMs = all.ops+float64(w.Ops), all.sumMs+w.LatencySumNs/span.NsPerMs
		if f := w.Flushes; f != nil {
			all.ops, all.sumMs = all.ops+float64(f.Latency.Count()), all.sumMs+f.SumNs/span.NsPerMs
		}
	}
	return all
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

func (s slowOps) mostOf(all tickOps) bool { return 2*s.ops >= all.ops }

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
func (t *roleTrack) heldAll(slow slowOps, all tickOps, tickMs float64) bool {
	othersMs, usualMs := max(all.sumMs-slow.sumMs, 0), t.usualMs
	if !slow.mostOf(all) {
		usualMs = othersMs / (all.ops - slow.ops)
	} else if usualMs == 0 {
		return false
	}
	outstanding := max((othersMs+slow.withinMs)/tickMs, slow.workers)
	return slow.ops >= 0.75*outstanding && all.worstMs > stallRatio*usualMs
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
