package span

import (
	"math"

	"hcilab/internal/analysis/lists"
)

// Grid divides a step into N bins of whole seconds.
type Grid struct {
	WidthMs float64
	N       int
}

// NewGrid has the narrowest bins of which no more than most cover a step.
func NewGrid(lengthMs float64, most int) Grid {
	width := max(math.Ceil(lengthMs/Second/float64(most)), 1) * Second
	return Grid{width, max(int(math.Ceil(lengthMs/width)), 1)}
}

// Seconds covers the same time with bins of one second.
func (g Grid) Seconds() Grid { return Grid{Second, g.N * int(g.WidthMs/Second)} }

func (g Grid) Bin(i int) Span { return Span{float64(i) * g.WidthMs, float64(i+1) * g.WidthMs} }

// Index is the bin that holds a time, or else the nearest.
func (g Grid) Index(ms float64) int { return int(min(max(ms/g.WidthMs, 0), float64(g.N-1))) }

// Spread calls each with every bin that s touches, and the share of s that is in it.
func (g Grid) Spread(s Span, each func(i int, share float64)) {
	for i, last := g.Index(s.From), g.Index(s.To); i <= last; i++ {
		if part := g.Bin(i).Shared(s); part > 0 {
			each(i, part/s.Ms())
		}
	}
}

// Over gives the bins that s covers, cut to s. It leaves out a sliver at either
// end, whose rate would be mostly noise.
func (g Grid) Over(s Span) (indexes []int, spans []Span) {
	for i := range g.N {
		if part := g.Bin(i).Clip(s); part.Ms() > 0 && part.Ms() >= min(Second/4, s.Ms()/4) {
			indexes, spans = append(indexes, i), append(spans, part)
		}
	}
	return indexes, spans
}

// Middles are in seconds.
func Middles(spans []Span) []float64 {
	return lists.Map(spans, func(s Span) float64 { return s.Middle() / Second })
}
