package analysis

import (
	"math"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record/hist"
)

// grid divides a step into bins of whole seconds.
type grid struct {
	widthMs float64
	n       int
}

func newGrid(lengthMs float64, most int) grid {
	width := max(math.Ceil(lengthMs/second/float64(most)), 1) * second
	return grid{width, max(int(math.Ceil(lengthMs/width)), 1)}
}

func (g grid) bin(i int) span { return span{float64(i) * g.widthMs, float64(i+1) * g.widthMs} }

func (g grid) index(ms float64) int { return int(min(max(ms/g.widthMs, 0), float64(g.n-1))) }

// spread calls each with every bin that s touches, and the share of s that is in it.
func (g grid) spread(s span, each func(i int, share float64)) {
	for i, last := g.index(s.from), g.index(s.to); i <= last; i++ {
		if part := g.bin(i).clip(s).ms(); part > 0 {
			each(i, part/s.ms())
		}
	}
}

// over gives the bins that s covers, cut to s. It leaves out a sliver at either
// end, whose rate would be mostly noise.
func (g grid) over(s span) (indexes []int, spans []span) {
	for i := range g.n {
		if part := g.bin(i).clip(s); part.ms() > 0 && part.ms() >= min(second/4, s.ms()/4) {
			indexes, spans = append(indexes, i), append(spans, part)
		}
	}
	return indexes, spans
}

func middles(spans []span) []float64 {
	seconds := make([]float64, len(spans))
	for i, s := range spans {
		seconds[i] = (s.from + s.to) / 2 / second
	}
	return seconds
}

type cell struct{ ops, bytes, sumNs, sumOps float64 }

// recorder builds a load's Timeline.
type recorder struct {
	grid, seconds grid
	perSecond     []float64 // operations
	all           []cell
	byDirection   map[string][]cell
	byRole        map[string][]cell
	latency       []hist.Histogram
	noHistogram   bool
	// lost marks the bins of which a VM's record is mostly lost.
	lost map[int]bool
}

func newRecorder(g grid) *recorder {
	seconds := grid{second, g.n * int(g.widthMs/second)}
	return &recorder{
		grid: g, seconds: seconds, perSecond: make([]float64, seconds.n), all: make([]cell, g.n),
		byDirection: map[string][]cell{}, byRole: map[string][]cell{}, latency: make([]hist.Histogram, g.n), lost: map[int]bool{},
	}
}

func (r *recorder) add(w *work) {
	lanes, ops := r.lanes(streamOf(w.Interval)), float64(w.Ops)
	for _, p := range w.pieces {
		r.seconds.spread(p.span, func(i int, share float64) { r.perSecond[i] += ops * p.share * share })
		r.grid.spread(p.span, func(i int, share float64) {
			for _, lane := range lanes {
				lane[i].ops += ops * p.share * share
				lane[i].bytes += float64(w.Bytes) * p.share * share
			}
		})
	}
	if w.assumed {
		r.grid.spread(w.span, func(i int, share float64) { r.lost[i] = r.lost[i] || share*w.ms() >= r.grid.widthMs/2 })
		return
	}
	r.noHistogram = r.noHistogram || (w.Latency == nil && w.Ops > 0)
	when, timed := w.completed(), w.timed()
	r.grid.spread(when, func(i int, share float64) {
		if timed.LatencySumNs > 0 {
			for _, lane := range lanes {
				lane[i].sumNs += timed.LatencySumNs * share
				lane[i].sumOps += float64(timed.Ops) * share
			}
		}
		if share >= 1.0/3 || when.ms() >= longMs {
			r.latency[i].Merge(timed.Latency)
		}
	})
}

func (r *recorder) addDelay(d delay, of stream) {
	lanes := r.lanes(of)
	r.grid.spread(d.span(), func(i int, _ float64) {
		part := d.within(r.grid.bin(i))
		for _, lane := range lanes {
			lane[i].sumNs += part.sumNs()
			lane[i].sumOps += part.Ops
		}
		part.into(&r.latency[i], math.Round(part.Ops))
	})
}

// lanes gives those that a stream is drawn in.
func (r *recorder) lanes(of stream) [][]cell {
	lanes := append(make([][]cell, 0, 3), r.all, r.lane(r.byDirection, of.direction))
	if of.role != "" {
		lanes = append(lanes, r.lane(r.byRole, of.role))
	}
	return lanes
}

// completed is when the operations that carry the work's latency ended: after a stall, if it holds one.
func (w *work) completed() span {
	if len(w.pieces) > 1 {
		return w.pieces[len(w.pieces)-1].span
	}
	return w.span
}

func (r *recorder) lane(lanes map[string][]cell, name string) []cell {
	if lanes[name] == nil {
		lanes[name] = make([]cell, r.grid.n)
	}
	return lanes[name]
}

// wholeSeconds gives the values of the whole seconds within s, and the first one's number.
func wholeSeconds(perSecond []float64, s span) (first int, values []float64) {
	from := max(math.Ceil((s.from-tickSlackMs)/second), 0)
	to := min(math.Floor((s.to+tickSlackMs)/second), float64(len(perSecond)))
	if from >= to {
		return 0, nil
	}
	return int(from), perSecond[int(from):int(to)]
}

// rates gives the rate in each whole second within s.
func (r *recorder) rates(s span) []float64 {
	_, rates := wholeSeconds(r.perSecond, s)
	return rates
}

// timeline draws up the time in which the load ran.
func (r *recorder) timeline(ran span) *summary.Timeline {
	indexes, spans := r.grid.over(ran)
	if len(indexes) == 0 || len(r.byDirection) == 0 {
		return nil
	}
	series := func(lane []cell) (s summary.Series) {
		for k, i := range indexes {
			seconds := spans[k].seconds()
			if r.lost[i] {
				seconds = math.NaN()
			}
			s.Rate, s.BytesPerS = append(s.Rate, lane[i].ops/seconds), append(s.BytesPerS, lane[i].bytes/seconds)
			s.MeanMs = append(s.MeanMs, lane[i].sumNs/lane[i].sumOps/nsPerMs)
		}
		return s
	}
	t := &summary.Timeline{
		Seconds: middles(spans), BinS: r.grid.widthMs / second, Series: series(r.all),
		ByDirection: map[string]summary.Series{}, ByRole: map[string]summary.Series{},
	}
	for direction, lane := range r.byDirection {
		t.ByDirection[direction] = series(lane)
	}
	for role, lane := range r.byRole {
		t.ByRole[role] = series(lane)
	}
	for k, i := range indexes {
		floor, p99 := t.Rate[k], math.NaN()
		if rates := r.rates(spans[k]); len(rates) > 1 && !r.lost[i] {
			floor = slices.Min(rates)
		}
		if !r.noHistogram && r.latency[i].Count() > 0 {
			p99 = float64(r.latency[i].Quantile(0.99)) / nsPerMs
		}
		t.Floor, t.P99Ms = append(t.Floor, floor), append(t.P99Ms, p99)
	}
	return t
}
