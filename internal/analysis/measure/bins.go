package measure

import (
	"math"

	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/series"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// Bins is a load over its step, warm-up included, and on all VMs that ran it.
type Bins struct {
	span.Grid
	// PerSecond is the operations in each second, however wide the bins are.
	PerSecond           []float64
	All                 []Cell
	ByDirection, ByRole map[string][]Cell
	Latency             []hist.Histogram
	NoHistogram         bool
	// Lost marks the bins of which a VM's record is mostly lost.
	Lost []bool
	// Metrics has the reports under each name.
	Metrics map[string][]Metric

	seconds span.Grid
}

// Cell is the work in one bin. SumNs is the response time of SumOps operations.
type Cell struct{ Ops, Bytes, SumNs, SumOps float64 }

func newBins(g span.Grid) *Bins {
	return &Bins{
		Grid: g, seconds: g.Seconds(), PerSecond: make([]float64, g.Seconds().N), All: make([]Cell, g.N),
		ByDirection: map[string][]Cell{}, ByRole: map[string][]Cell{},
		Latency: make([]hist.Histogram, g.N), Lost: make([]bool, g.N), Metrics: map[string][]Metric{},
	}
}

// Rates gives the rate in each whole second within s.
func (b *Bins) Rates(s span.Span) []float64 {
	_, rates := s.WholeSeconds(b.PerSecond)
	return rates
}

// lanes are series of cells that are all given the same work.
type lanes [][]Cell

// lanes gives those that a stream is drawn in.
func (b *Bins) lanes(of tally.Stream) lanes {
	all := lanes{b.All, lane(b.ByDirection, of.Direction, b.N)}
	if of.Role != "" {
		all = append(all, lane(b.ByRole, of.Role, b.N))
	}
	return all
}

// time adds a share of an interval's latency to a bin.
func (all lanes) time(i int, iv *record.Interval, share float64) {
	if iv.LatencySumNs > 0 {
		all.add(i, iv.LatencySumNs*share, float64(iv.Ops)*share)
	}
}

func (all lanes) add(i int, sumNs, ops float64) {
	for _, lane := range all {
		lane[i].SumNs += sumNs
		lane[i].SumOps += ops
	}
}

func (b *Bins) add(w *series.Work, to lanes) {
	for _, p := range w.Pieces {
		b.Spread(p.Span, func(i int, share float64) {
			for _, lane := range to {
				lane[i].Ops += float64(w.Ops) * p.Share * share
				lane[i].Bytes += float64(w.Bytes) * p.Share * share
			}
		})
	}
	if w.Assumed {
		b.Spread(w.Span, func(i int, share float64) { b.Lost[i] = b.Lost[i] || share*w.Ms() >= b.WidthMs/2 })
		return
	}
	b.NoHistogram = b.NoHistogram || (w.Latency == nil && w.Ops > 0)
	when, timed := w.Completed(), w.Timed()
	b.Spread(when, func(i int, share float64) {
		to.time(i, timed, share)
		if share >= 1.0/3 || when.Ms() >= span.LongMs {
			b.Latency[i].Merge(timed.Latency)
		}
	})
}

func (b *Bins) wait(d pace.Delay, to lanes) {
	b.Spread(d.Span(), func(i int, _ float64) {
		part := d.Within(b.Bin(i))
		to.add(i, part.SumNs(), part.Ops)
		part.Into(&b.Latency[i], math.Round(part.Ops))
	})
}
