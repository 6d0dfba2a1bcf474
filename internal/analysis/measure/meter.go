package measure

import (
	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/series"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/analysis/window"
)

// meter tallies the work within a scope.
type meter struct {
	window.Scope
	tally.Tally
	// edge has the latencies of intervals that reach into the scope but belong
	// outside it. They stand in when the scope is too short to have others.
	edge tally.Tally
}

// touches reports whether the work, or a stall that it ended, reaches into the scope.
func (m *meter) touches(w *series.Work) bool {
	reach := w.Span
	if w.Halt != nil {
		reach = reach.Union(w.Halt.Span)
	}
	return reach.To > m.From && (reach.From < m.To || m.Open)
}

func (m *meter) add(w *series.Work) {
	share := w.Share(m.Span) * (1 - w.Spare)
	if share > 0 {
		m.Count(w.Interval, share)
	}
	switch {
	case w.Assumed:
		m.AssumedOps += share * float64(w.Ops)
	case m.times(w):
		m.Errors += w.Errors
		m.Time(w.Interval, w.Timed())
	case m.stalledBy(w):
		m.Time(w.Slowest, w.Slowest)
	case share > 0:
		m.edge.Time(w.Interval, w.Timed())
	}
}

func (m *meter) wait(d pace.Delay) {
	// The waits that a stall leaves fall, and those of overload grow.
	if d.FirstMs <= d.LastMs || !m.outlastedBy(d.FromMs+d.FirstMs) {
		m.Wait(d.Within(m.Span))
	}
}

// outlastedBy reports whether a stall that ended then is the disturbance's that follows the scope.
func (m *meter) outlastedBy(endMs float64) bool { return m.Calm && endMs > m.To+series.LeastStallMs }

// result is a new tally of all that was added.
func (m *meter) result() *tally.Tally {
	t := new(tally.Tally)
	if t.Merge(&m.Tally); !t.Timed() {
		t.Merge(&m.edge)
	}
	return t
}

// times reports whether the scope takes w's latencies. They cannot be divided,
// so a tick goes where its middle lies, but never if it began in warm-up. A long
// interval ends when its stalled operations complete, and goes by its end.
func (m *meter) times(w *series.Work) bool {
	when := w.Middle()
	if w.Long() {
		when = w.To - span.Second/2
	} else if m.WarmupMs > 0 && w.From < m.WarmupMs-span.TickSlackMs {
		return false
	}
	return when >= m.From && (when < m.To || m.Open)
}

// stalledBy reports whether the slowest operations of w were under way in the scope: a stall belongs to every window
// that it overlaps. One slow operation among others may have ended anywhere in its tick, so the tick's start is no guide.
func (m *meter) stalledBy(w *series.Work) bool {
	h := w.Halt
	return h != nil && !m.outlastedBy(h.To) && h.Shared(m.Span) > series.LeastStallMs && w.Slowest.Ops+w.Slowest.Flushes.Count() > 0 && (h.Whole || w.Long() || w.From >= m.From)
}
