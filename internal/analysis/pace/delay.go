package pace

import (
	"hcilab/internal/analysis/span"
	"hcilab/internal/record/hist"
)

// Delay is some operations that were sent late, or never.
type Delay struct {
	Direction string
	Ops       float64
	// FromMs to ToMs is the time that they belong to: when they were due or,
	// for a load that falls ever further behind, when they were done.
	FromMs, ToMs float64
	// Their response times run evenly from FirstMs at FromMs to LastMs at ToMs.
	FirstMs, LastMs float64
}

// Span is never empty.
func (d Delay) Span() span.Span { return span.New(d.FromMs, max(d.ToMs, d.FromMs+1e-3)) }

// Within is the part of the delay that belongs to s.
func (d Delay) Within(s span.Span) Delay {
	whole := d.Span()
	part := whole.Clip(s)
	at := func(ms float64) float64 { return d.FirstMs + (d.LastMs-d.FirstMs)*(ms-whole.From)/whole.Ms() }
	if part.Ms() == 0 {
		return Delay{}
	}
	return Delay{d.Direction, d.Ops * part.Ms() / whole.Ms(), part.From, part.To, at(part.From), at(part.To)}
}

// SumNs is that of its response times.
func (d Delay) SumNs() float64 { return d.Ops * (d.FirstMs + d.LastMs) / 2 * nsPerMs }

// Into adds n of its operations to a histogram.
func (d Delay) Into(h *hist.Histogram, n float64) {
	h.AddEvenly(min(d.FirstMs, d.LastMs)*nsPerMs, max(d.FirstMs, d.LastMs)*nsPerMs, uint64(n))
}
