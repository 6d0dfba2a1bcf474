// Package span is the arithmetic of time that all stages share. Times are
// milliseconds from the step's start.
package span

import (
	"cmp"
	"math"
	"slices"

	"hcilab/internal/analysis/summary"
)

const (
	// Second is the usual time between a tool's ticks.
	Second = 1000.0
	// LongMs is the length from which an interval is not taken to be evenly filled.
	LongMs = 1900.0
	// TickSlackMs is how far a tool's tick may be from where it is due.
	TickSlackMs = 50.0
	// NsPerMs converts the record's latencies.
	NsPerMs = 1e6
)

// Span is a stretch of time.
type Span struct{ From, To float64 }

// Always is what clipping starts from, and Never what a union does.
var Always, Never = Span{math.Inf(-1), math.Inf(1)}, Span{math.Inf(1), math.Inf(-1)}

// New is the span between two times.
func New(from, to float64) Span { return Span{from, to} }

// Recorded takes at least a millisecond, so that instant work has a place.
func Recorded(fromMs, toMs int64) Span { return Span{float64(fromMs), float64(max(toMs, fromMs+1))} }

func (s Span) Ms() float64           { return max(s.To-s.From, 0) }
func (s Span) Seconds() float64      { return s.Ms() / Second }
func (s Span) Middle() float64       { return (s.From + s.To) / 2 }
func (s Span) Clip(o Span) Span      { return Span{max(s.From, o.From), min(s.To, o.To)} }
func (s Span) Until(ms float64) Span { return Span{s.From, min(s.To, ms)} }
func (s Span) Union(o Span) Span     { return Span{min(s.From, o.From), max(s.To, o.To)} }
func (s Span) Shared(o Span) float64 { return s.Clip(o).Ms() }
func (s Span) Window() summary.Window {
	return summary.Window{FromS: s.From / Second, ToS: s.To / Second}
}

// ByStart orders spans.
func ByStart(a, b Span) int { return cmp.Compare(a.From, b.From) }

// Joined gives spans in order, and makes one of those that overlap.
func Joined(spans []Span) (apart []Span) {
	for _, s := range slices.SortedFunc(slices.Values(spans), ByStart) {
		if last := len(apart) - 1; last >= 0 && s.From <= apart[last].To {
			apart[last] = apart[last].Union(s)
		} else {
			apart = append(apart, s)
		}
	}
	return apart
}

// WholeSeconds gives the values of the whole seconds within s, and the first one's number.
func (s Span) WholeSeconds(perSecond []float64) (first int, values []float64) {
	from := max(math.Ceil((s.From-TickSlackMs)/Second), 0)
	to := min(math.Floor((s.To+TickSlackMs)/Second), float64(len(perSecond)))
	if from >= to {
		return 0, nil
	}
	return int(from), perSecond[int(from):int(to)]
}

// Named holds a span for each name.
type Named map[string]Span

// Add widens a name's span to take in s.
func (n Named) Add(name string, s Span) {
	if before, ok := n[name]; ok {
		s = s.Union(before)
	}
	n[name] = s
}
