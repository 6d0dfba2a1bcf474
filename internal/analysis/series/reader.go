package series

import (
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/record"
)

// reader reads one VM's part in a load.
type reader struct {
	*Part
	sink   Sink
	tracks map[tally.Stream]*Track
	// redone says that the attempt being read was done again later.
	redone bool
	// tick holds the intervals of one tick until all of them are read, and long those
	// that wait for the samples to place them. free has the work that is done with.
	tick, long, free []*Work
	// tickPauses of the pauses came before the tick.
	tickPauses int
	// lanes has those of the boot being read from firstLane on.
	lanes     []*lane
	firstLane int
	roles     map[string]*roleTrack
}

// track finds an interval's, or begins it.
func (r *reader) track(iv *record.Interval) *Track {
	key := tally.Stream{Job: iv.Job, Role: iv.Role, Direction: iv.Direction}
	t := r.tracks[key]
	if t != nil {
		return t
	}
	if r.roles[iv.Role] == nil {
		r.roles[iv.Role] = &roleTrack{}
	}
	t = &Track{Stream: key, Span: span.Never, role: r.roles[iv.Role]}
	if i := slices.IndexFunc(r.Asked.Paces, func(p record.Pace) bool { return p.Job == iv.Job && p.Role == iv.Role }); i >= 0 {
		t.pace = &r.Asked.Paces[i]
	}
	i, _ := slices.BinarySearchFunc(r.Tracks, key, (*Track).Compare)
	r.tracks[key], r.Tracks = t, slices.Insert(r.Tracks, i, t)
	return t
}

// take reads an interval.
func (r *reader) take(iv *record.Interval) {
	t, when := r.track(iv), r.inTurn(iv.Job, span.Recorded(iv.StartMs, iv.EndMs))
	t.Span, t.Bytes, r.Errors = t.Union(when), t.Bytes+float64(iv.Bytes), r.Errors+iv.Errors
	if len(r.Lost) > 0 {
		t.recent = append(slices.Delete(t.recent, 0, max(len(t.recent)-recentTicks+1, 0)), *iv)
	}
	if len(r.tick) > 0 && r.tick[0].StartMs != iv.StartMs {
		r.endTick()
	}
	if len(r.tick) == 0 {
		r.tickPauses = len(r.Pauses)
	}
	if len(r.free) == 0 {
		r.free = append(r.free, new(Work))
	}
	w := r.free[len(r.free)-1]
	*w = Work{Interval: iv, Span: when, Track: t, Redone: r.redone, Pieces: w.Pieces[:0]}
	r.tick, r.free = append(r.tick, w), r.free[:len(r.free)-1]
}

// endTick hands on the intervals of a tick, which tell of waits and stalls only together.
func (r *reader) endTick() {
	if len(r.tick) == 0 {
		return
	}
	r.follow()
	if !r.Load.Tool.FreeForm { // whose operations may be meant to take long
		r.findHalts()
	}
	for _, w := range r.tick {
		if w.Long() {
			r.long = append(r.long, w)
			continue
		}
		w.Track.tickOps += float64(w.Ops)
		w.Track.tickMs += w.Ms()
		r.evenly(w)
		r.free = append(r.free, w)
	}
	r.tick = r.tick[:0]
}

// evenly hands on work that filled its span.
func (r *reader) evenly(w *Work) {
	w.Pieces = append(w.Pieces, Piece{w.Span, 1})
	r.sink.Work(w)
}

// finish hands on what only the whole series can place.
func (r *reader) finish(samples []record.Sample) {
	for _, w := range r.long {
		w.Pieces = r.place(w, samples)
		r.sink.Work(w)
	}
	r.addPauses()
	if len(r.Tracks) == 0 {
		r.takeTotals()
	}
	worked := span.Never
	for _, t := range r.Tracks {
		worked = worked.Union(t.Span)
	}
	if r.Active = r.Span; r.Load.Frame.Whole && worked.Ms() > 0 {
		if r.Active = r.Union(worked); !r.Load.Tool.FreeForm {
			r.Active.To = worked.To
		}
	}
}

// takeTotals stands in for the series of a tool that gave only final figures.
func (r *reader) takeTotals() {
	for _, total := range r.Outcome.Totals {
		if total.Ops == 0 {
			continue
		}
		iv := tally.AsInterval(total)
		t := r.track(iv)
		t.Span, t.Bytes = r.Span, float64(iv.Bytes)
		r.evenly(&Work{Interval: iv, Span: r.Span, Track: t})
		r.Notes = append(r.Notes, "The tool gave only final figures, so these include any warm-up and show no stalls.")
	}
}
