package series

import (
	"cmp"

	"hcilab/internal/analysis/span"
	"hcilab/internal/record"
)

// Work is an interval, and when within it its work was done.
type Work struct {
	*record.Interval
	span.Span
	Track  *Track
	Pieces []Piece
	// Assumed marks a stand-in for time whose record was lost. It keeps that time
	// from reading as a stall, and adds to no count and no latency.
	Assumed bool
	// Redone marks work that a reboot made the VM do again. It is only drawn.
	Redone bool
	// Spare is the share of its operations that made up for warm-up. No rate counts them.
	Spare float64
	// Halt is the longest wait of its tick, and Slowest its own part in that.
	Halt    *Halt
	Slowest *record.Interval

	// prompt is the operations that were sent when they were due, if not all were.
	prompt *record.Interval
	// workers keep its schedule, and had all stood still for frozenMs when it ended.
	workers, frozenMs float64
}

// Piece is a share of an interval's work, done evenly over a span.
type Piece struct {
	span.Span
	Share float64
}

// Timed is the operations whose response time is their service time.
func (w *Work) Timed() *record.Interval { return cmp.Or(w.prompt, w.Interval) }

// Long reports whether it is too long to be taken as evenly filled.
func (w *Work) Long() bool { return w.Ms() >= span.LongMs }

// Share is how much of the work was done within s.
func (w *Work) Share(s span.Span) (share float64) {
	for _, p := range w.Pieces {
		share += p.Share * p.Shared(s) / p.Ms()
	}
	return share
}

// Completed is when the operations that carry the work's latency ended: after a stall, if it holds one.
func (w *Work) Completed() span.Span {
	if len(w.Pieces) > 1 {
		return w.Pieces[len(w.Pieces)-1].Span
	}
	return w.Span
}
