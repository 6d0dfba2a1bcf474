package series

import (
	"slices"
	"sort"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/record"
)

// place finds when a long interval's work was done.
func (r *reader) place(w *Work, samples []record.Sample) []Piece {
	buffered := slices.ContainsFunc(r.Outcome.Loads, func(l record.Load) bool { return l.Buffered && w.Track.Of(l) })
	// Only a tool that ticks every second is stalled when it does not.
	ticks := !r.Load.Tool.FreeForm
	t := w.Track
	slow := t.tickMs > 0 && float64(w.Ops)/w.Ms() < t.tickOps/t.tickMs/2
	if h := w.Halt; h != nil && h.Whole && h.To == w.To {
		return aroundHalt(w, t.tickOps/max(t.tickMs, 1))
	}
	if ticks && tally.IsIO(w.Direction) && !buffered {
		if pieces := bySamples(w, samples, slow || t.tickMs == 0); pieces != nil {
			return pieces
		}
	}
	// With no counters, a stream that kept up half its usual rate was only held up by another's stall.
	if ticks && slow {
		return atEdges(w.Span, 1)
	}
	return []Piece{{w.Span, 1}}
}

// atEdges places work just before a stall and just after it.
func atEdges(s span.Span, share float64) []Piece {
	const edge = span.Second / 2
	return []Piece{{span.New(s.From, s.From+edge), share / 2}, {span.New(s.To-edge, s.To), share / 2}}
}

// aroundHalt places a long interval's work before its stall, as far as the usual rate fills that time, and the rest at its end.
func aroundHalt(w *Work, usualRate float64) []Piece {
	before, ops := span.New(w.From, w.Halt.From), float64(w.Ops)
	share := max(ops-float64(w.Slowest.Ops), 0) / max(ops, 1)
	if usualRate > 0 && share*ops > 2*usualRate*before.Ms() {
		share = usualRate * before.Ms() / ops
	}
	after := Piece{span.New(w.To-1, w.To), 1}
	if before.Ms() == 0 {
		return []Piece{after}
	}
	after.Share -= share
	return []Piece{{before, share}, after}
}

// bySamples places a long interval's work when the guest's kernel counted I/O
// of its kind. It gives nil if the kernel counted none. Samples are in order.
// A long sample is a guest that stood still if the interval was slow, and otherwise one too busy to look.
func bySamples(w *Work, samples []record.Sample, slow bool) []Piece {
	var pieces []Piece
	var total float64
	first := sort.Search(len(samples), func(i int) bool { return float64(samples[i].EndMs) > w.From })
	for _, sample := range samples[first:] {
		whole := span.Recorded(sample.StartMs, sample.EndMs)
		part := whole.Clip(w.Span)
		if part.Ms() == 0 {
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
		weight *= part.Ms() / whole.Ms()
		total += weight
		switch {
		case weight == 0:
		case slow && part.Ms() >= span.LongMs:
			pieces = append(pieces, atEdges(part, weight)...)
		default:
			pieces = append(pieces, Piece{part, weight})
		}
	}
	for i := range pieces {
		pieces[i].Share /= total
	}
	return pieces
}
