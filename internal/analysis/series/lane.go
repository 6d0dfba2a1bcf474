package series

import (
	"slices"

	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// lane is one paced job on one role, in one boot of a VM.
type lane struct {
	*pace.Lane
	job, role string
	ran       span.Span
	// pauses is how many of the VM's it has been told of.
	pauses int
	// own is its work in the tick at hand, and intervals has theirs.
	own       []*Work
	intervals []*record.Interval
}

// lane finds a paced track's, or begins it.
func (r *reader) lane(t *Track) *lane {
	for _, l := range r.lanes[r.firstLane:] {
		if l.job == t.Job && l.role == t.Role {
			return l
		}
	}
	measuredMs := span.Always.From
	if f := r.Load.Frame; f.WarmupMs > 0 {
		measuredMs = f.From
	}
	l := &lane{Lane: pace.New(*t.pace, measuredMs), job: t.Job, role: t.Role, ran: span.Never, pauses: r.tickPauses}
	r.lanes = append(r.lanes, l)
	return l
}

// keepsOn reports whether every job is meant to work until the step ends.
func (r *reader) keepsOn() bool { return r.Load.Step.DurationS > 0 && !r.Asked.Staged }

// follow holds the tick's work against its schedules.
func (r *reader) follow() {
	if len(r.Asked.Paces) == 0 {
		return
	}
	frozenMs := r.stoodStill(r.tick)
	for _, w := range r.tick {
		if t := w.Track; t.pace != nil {
			if t.lane == nil {
				t.lane = r.lane(t)
			}
			t.lane.own, t.lane.intervals = append(t.lane.own, w), append(t.lane.intervals, w.Interval)
		}
	}
	for _, w := range r.tick {
		if l := w.Track.lane; l != nil && len(l.own) > 0 {
			r.advance(l, pace.Tick{FromMs: w.From, ToMs: w.To, Intervals: l.intervals, FrozenMs: frozenMs})
			l.ran, l.own, l.intervals = l.ran.Union(w.Span), l.own[:0], l.intervals[:0]
		}
	}
}

// advance moves a lane on by a tick, and notes in its work what was late.
func (r *reader) advance(l *lane, t pace.Tick) {
	// Nothing is due while a tool winds down, unless it is waiting for a stall to end.
	if end := window.EndMs(r.Load.Step); t.ToMs > end &&
		!slices.ContainsFunc(t.Intervals, func(iv *record.Interval) bool { return pace.WorstMs(iv) > (t.ToMs-end)/2 }) {
		t.ToMs, t.FrozenMs = max(end, t.FromMs+1), 0
	}
	for ; l.pauses < r.tickPauses; l.pauses++ {
		t.PausedMs += r.Pauses[l.pauses].hole.Ms()
	}
	shown := l.Take(t)
	for k, w := range l.own {
		if w.workers = l.Workers(); r.keepsOn() {
			w.frozenMs = shown.FrozenMs
		}
		if shown.Prompt != nil {
			w.prompt = shown.Prompt[k]
		}
		if shown.Spare != nil {
			w.Spare = min(shown.Spare[k], 1)
		}
	}
	r.addDelays(l, shown.Delays)
}

// stoodStill is how late a tick came that no worker can have held up, by a slow operation or by its sleep.
func (r *reader) stoodStill(tick []*Work) float64 {
	const leastRate = 10 // of each worker
	lateMs := tick[0].Ms() - span.Second
	if !tick[0].Long() || !r.keepsOn() || len(r.Turns) > 0 || len(r.Asked.Paces) != r.Asked.Jobs || len(r.lanes) == r.firstLane {
		return 0
	}
	for _, p := range r.Asked.Paces {
		for _, c := range p.Copies {
			if !p.HoldsTicks || p.Loose || !slices.ContainsFunc(c.Rates, func(r record.Rate) bool { return r.Ops >= leastRate*float64(c.Workers) }) {
				return 0
			}
		}
	}
	if slices.ContainsFunc(tick, func(w *Work) bool { return pace.WorstMs(w.Interval) > lateMs/2 }) {
		return 0
	}
	return lateMs
}

// endLanes adds what was still waiting to be sent when a boot's load ended. A VM that is off sends nothing, and waits for nothing.
func (r *reader) endLanes(e *record.EntryResult) {
	if e != nil && !e.Interrupted && e.Error == "" && r.keepsOn() {
		for _, l := range r.lanes[r.firstLane:] {
			end := min(window.EndMs(r.Load.Step), float64(e.EndMs))
			if turn, ok := r.Turns[l.job]; ok {
				end = min(end, turn.To)
			}
			r.addDelays(l, l.End(end))
		}
	}
	r.firstLane = len(r.lanes)
	for _, t := range r.Tracks {
		t.lane = nil
	}
}

// addPauses adds what was due while the guest's clock stood still.
func (r *reader) addPauses() {
	for _, p := range r.Pauses {
		for _, l := range r.lanes {
			if p.From >= l.ran.From && p.From < l.ran.To {
				r.addDelays(l, l.Pause(p.From, p.To))
			}
		}
	}
}

func (r *reader) addDelays(l *lane, delays []pace.Delay) {
	for _, d := range delays {
		r.sink.Wait(r.tracks[tally.Stream{Job: l.job, Role: l.role, Direction: d.Direction}], d, r.redone)
	}
}
