package analysis

import (
	"cmp"
	"math"
	"sort"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// Within the package, times are milliseconds from the step's start.
const (
	second = 1000.0
	// longMs is the length from which an interval is not taken to be evenly filled.
	longMs = 1900.0
	// tickSlackMs is how far a tool's tick may be from where it is due.
	tickSlackMs = 50.0
)

// span is a stretch of time.
type span struct{ from, to float64 }

var always = span{math.Inf(-1), math.Inf(1)}

// never is what a union starts from.
var never = span{math.Inf(1), math.Inf(-1)}

func (s span) ms() float64       { return max(s.to-s.from, 0) }
func (s span) seconds() float64  { return s.ms() / second }
func (s span) clip(o span) span  { return span{max(s.from, o.from), min(s.to, o.to)} }
func (s span) union(o span) span { return span{min(s.from, o.from), max(s.to, o.to)} }
func (s span) window() summary.Window {
	return summary.Window{FromS: s.from / second, ToS: s.to / second}
}

// spanOf takes at least a millisecond, so that instant work has a place.
func spanOf(fromMs, toMs int64) span { return span{float64(fromMs), float64(max(toMs, fromMs+1))} }

// piece is a share of an interval's work, done evenly over a span.
type piece struct {
	span
	share float64
}

// work is an interval, and when within it its work was done.
type work struct {
	*record.Interval
	span
	pieces []piece
	// assumed marks a stand-in for time whose record was lost. It keeps that time
	// from reading as a stall, and adds to no count and no latency.
	assumed bool
	// redone marks work that a reboot made the VM do again. It is only drawn.
	redone bool

	// prompt is the operations that were sent when they were due, if not all were.
	prompt *record.Interval
	// spare is the share of its operations that made up for warm-up. No rate counts them.
	spare float64
	// workers keep its schedule, and had all stood still for frozenMs when it ended.
	workers, frozenMs float64
	// halt is the longest wait of its tick, and slowest its own part in that.
	halt    *halt
	slowest *record.Interval
}

// timed is the operations whose response time is their service time.
func (w *work) timed() *record.Interval { return cmp.Or(w.prompt, w.Interval) }

// touches reports whether the work, or a stall that it ended, reaches into a scope.
func (w *work) touches(s scope) bool {
	reach := w.span
	if w.halt != nil {
		reach = reach.union(w.halt.span)
	}
	return reach.to > s.from && (reach.from < s.to || s.open)
}

func (w *work) long() bool { return w.ms() >= longMs }

// share is how much of the work was done within s.
func (w *work) share(s span) float64 {
	var share float64
	for _, p := range w.pieces {
		share += p.share * p.clip(s).ms() / p.ms()
	}
	return share
}

// atEdges places work just before a stall and just after it.
func atEdges(s span, share float64) []piece {
	const edge = second / 2
	return []piece{{span{s.from, s.from + edge}, share / 2}, {span{s.to - edge, s.to}, share / 2}}
}

// aroundHalt places a long interval's work before its stall, as far as the usual rate fills that time, and the rest at its end.
func aroundHalt(w *work, usualRate float64) []piece {
	before, ops := span{w.from, w.halt.from}, float64(w.Ops)
	share := max(ops-float64(w.slowest.Ops), 0) / max(ops, 1)
	if usualRate > 0 && share*ops > 2*usualRate*before.ms() {
		share = usualRate * before.ms() / ops
	}
	after := piece{span{w.to - 1, w.to}, 1}
	if before.ms() == 0 {
		return []piece{after}
	}
	after.share -= share
	return []piece{{before, share}, after}
}

// bySamples places a long interval's work when the guest's kernel counted I/O
// of its kind. It gives nil if the kernel counted none. Samples are in order.
// A long sample is a guest that stood still if the interval was slow, and otherwise one too busy to look.
func bySamples(w *work, samples []record.Sample, slow bool) []piece {
	var pieces []piece
	var total float64
	first := sort.Search(len(samples), func(i int) bool { return float64(samples[i].EndMs) > w.from })
	for _, sample := range samples[first:] {
		whole := spanOf(sample.StartMs, sample.EndMs)
		part := whole.clip(w.span)
		if part.ms() == 0 {
			break
		}
		var weight float64
		for _, d := range sample.Disks {
			if w.Role != "" && d.Role != w.Role {
				continue
			}
			if w.Direction == record.Read {
				weight += float64(d.ReadBytes)
			} else {
				weight += float64(d.WriteBytes)
			}
		}
		weight *= part.ms() / whole.ms()
		total += weight
		switch {
		case weight == 0:
		case slow && part.ms() >= longMs:
			pieces = append(pieces, atEdges(part, weight)...)
		default:
			pieces = append(pieces, piece{part, weight})
		}
	}
	for i := range pieces {
		pieces[i].share /= total
	}
	return pieces
}

// scope is the part of a step that a figure covers.
type scope struct {
	span
	// warmupMs is when warm-up ends.
	warmupMs float64
	// open says that the scope runs to the load's end. It then takes the latency
	// of what completes later, so that a stall at the very end is not lost.
	open bool
}

// times reports whether the scope takes w's latencies. They cannot be divided,
// so a tick goes where its middle lies, but never if it began in warm-up. A long
// interval ends when its stalled operations complete, and goes by its end.
func (s scope) times(w *work) bool {
	when := (w.from + w.to) / 2
	if w.long() {
		when = w.to - second/2
	} else if s.warmupMs > 0 && w.from < s.warmupMs-tickSlackMs {
		return false
	}
	return when >= s.from && (when < s.to || s.open)
}

// stalledBy reports whether the slowest operations of w were under way in the scope: a stall belongs to every window
// that it overlaps. One slow operation among others may have ended anywhere in its tick, so the tick's start is no guide.
func (s scope) stalledBy(w *work) bool {
	h := w.halt
	return h != nil && h.clip(s.span).ms() > leastStallMs && w.slowest.Ops+w.slowest.Flushes.Count() > 0 && (h.whole || w.long() || w.from >= s.from)
}

// meter tallies the work within a scope.
type meter struct {
	tally
	// edge has the latencies of intervals that reach into the scope but belong
	// outside it. They stand in when the scope is too short to have others.
	edge tally
}

func (m *meter) add(s scope, w *work) {
	share := w.share(s.span) * (1 - w.spare)
	if share > 0 {
		m.count(w.Interval, share)
	}
	if w.assumed {
		m.assumedOps += share * float64(w.Ops)
	} else if s.times(w) {
		m.errors += w.Errors
		m.time(w.Interval, w.timed())
	} else if s.stalledBy(w) {
		m.time(w.slowest, w.slowest)
	} else if share > 0 {
		m.edge.time(w.Interval, w.timed())
	}
}

// settle gives the tally, once all work is added.
func (m *meter) settle() *tally {
	if m.sumOps == 0 {
		m.merge(&m.edge)
	}
	m.edge = tally{}
	return &m.tally
}
