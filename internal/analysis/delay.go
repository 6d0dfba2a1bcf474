package analysis

import (
	"math"
	"slices"

	"hcilab/internal/analysis/pace"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// lane is one paced job on one role, in one boot of a VM.
type lane struct {
	*pace.Lane
	job, role string
	ran       span
	// pauses is how many of the VM's it has been told of.
	pauses int
}

// delay is operations of one stream that were sent late, or never.
type delay pace.Delay

func (d delay) span() span { return span{d.FromMs, max(d.ToMs, d.FromMs+1e-3)} }

// within is the part of the delay that belongs to s.
func (d delay) within(s span) delay {
	whole := d.span()
	part := whole.clip(s)
	at := func(ms float64) float64 { return d.FirstMs + (d.LastMs-d.FirstMs)*(ms-whole.from)/whole.ms() }
	if part.ms() == 0 {
		return delay{}
	}
	return delay{d.Direction, d.Ops * part.ms() / whole.ms(), part.from, part.to, at(part.from), at(part.to)}
}

func (d delay) sumNs() float64 { return d.Ops * (d.FirstMs + d.LastMs) / 2 * nsPerMs }

// into adds n of its operations to a histogram.
func (d delay) into(h *hist.Histogram, n float64) {
	h.AddEvenly(min(d.FirstMs, d.LastMs)*nsPerMs, max(d.FirstMs, d.LastMs)*nsPerMs, uint64(n))
}

func (v *vmLoad) pace(job, role string) *record.Pace {
	if i := slices.IndexFunc(v.member.paces, func(p record.Pace) bool { return p.Job == job && p.Role == role }); i >= 0 {
		return &v.member.paces[i]
	}
	return nil
}

// lane is nil for work that has no schedule.
func (v *vmLoad) lane(w *work) *lane {
	for _, l := range v.lanes[v.firstLane:] {
		if l.job == w.Job && l.role == w.Role {
			return l
		}
	}
	p := v.pace(w.Job, w.Role)
	if p == nil {
		return nil
	}
	measuredMs := math.Inf(-1)
	if f := v.load.frame; f.warmupMs > 0 {
		measuredMs = f.from
	}
	l := &lane{Lane: pace.New(*p, measuredMs), job: w.Job, role: w.Role, ran: never, pauses: v.tickPauses}
	v.lanes = append(v.lanes, l)
	return l
}

// keepsOn reports whether every job is meant to work until the step ends.
func (v *vmLoad) keepsOn() bool { return v.load.step.DurationS > 0 && !v.member.staged }

// follow holds a tick's work against its schedules, and notes in it what was late.
func (v *vmLoad) follow(tick []*work) {
	if len(v.member.paces) == 0 {
		return
	}
	frozenMs := v.stoodStill(tick)
	for i, w := range tick {
		same := func(o *work) bool { return o.Job == w.Job && o.Role == w.Role }
		l := v.lane(w)
		if l == nil || slices.ContainsFunc(tick[:i], same) {
			continue
		}
		t := pace.Tick{FromMs: w.from, ToMs: w.to, FrozenMs: frozenMs}
		own := slices.DeleteFunc(slices.Clone(tick), func(o *work) bool { return !same(o) })
		for _, o := range own {
			t.Intervals = append(t.Intervals, o.Interval)
		}
		// Nothing is due while a tool winds down, unless it is waiting for a stall to end.
		if end := v.load.step.Length().Seconds() * second; v.load.step.DurationS > 0 && t.ToMs > end &&
			!slices.ContainsFunc(own, func(o *work) bool { return pace.WorstMs(o.Interval) > (t.ToMs-end)/2 }) {
			t.ToMs, t.FrozenMs = max(end, t.FromMs+1), 0
		}
		for ; l.pauses < v.tickPauses; l.pauses++ {
			t.PausedMs += v.pausedMs[l.pauses]
		}
		r := l.Take(t)
		l.ran = l.ran.union(w.span)
		for k, o := range own {
			if o.workers = l.Workers(); v.keepsOn() {
				o.frozenMs = r.FrozenMs
			}
			if r.Prompt != nil && r.Prompt[k] != o.Interval {
				o.prompt = r.Prompt[k]
			}
			if r.Spare != nil {
				o.spare = min(r.Spare[k], 1)
			}
		}
		v.addDelays(l, r.Delays)
	}
}

// stoodStill is how late a tick came that no worker can have held up, by a slow operation or by its sleep.
func (v *vmLoad) stoodStill(tick []*work) float64 {
	const leastRate = 10 // of each worker
	lateMs := tick[0].ms() - second
	if !tick[0].long() || !v.keepsOn() || len(v.turns) > 0 || len(v.member.paces) != v.member.loads || len(v.lanes) == v.firstLane {
		return 0
	}
	for _, p := range v.member.paces {
		for _, c := range p.Copies {
			if !p.HoldsTicks || p.Loose || !slices.ContainsFunc(c.Rates, func(r record.Rate) bool { return r.Ops >= leastRate*float64(c.Workers) }) {
				return 0
			}
		}
	}
	if slices.ContainsFunc(tick, func(w *work) bool { return pace.WorstMs(w.Interval) > lateMs/2 }) {
		return 0
	}
	return lateMs
}

// endLanes adds what was still waiting to be sent when a boot's load ended. A VM that is off sends nothing, and waits for nothing.
func (v *vmLoad) endLanes(e *record.EntryResult) {
	if e != nil && !e.Interrupted && e.Error == "" && v.keepsOn() {
		for _, l := range v.lanes[v.firstLane:] {
			end := min(v.load.step.Length().Seconds()*second, float64(e.EndMs))
			if turn, ok := v.turns[l.job]; ok {
				end = min(end, turn.to)
			}
			v.addDelays(l, l.End(end))
		}
	}
	v.firstLane = len(v.lanes)
}

// addPauses adds what was due while the guest's clock stood still.
func (v *vmLoad) addPauses(events []record.Event) {
	for _, p := range pauses(events) {
		at, _ := v.placePause(p)
		for _, l := range v.lanes {
			if at.from >= l.ran.from && at.from < l.ran.to {
				v.addDelays(l, l.Pause(at.from, at.to))
			}
		}
	}
}

// addDelays gives each figure the part of some delays that belongs to its time.
func (v *vmLoad) addDelays(from *lane, delays []pace.Delay) {
	l := v.load
	for _, each := range delays {
		d, key := delay(each), stream{from.job, from.role, each.Direction}
		if l.recorder.addDelay(d, key); !v.member.counted {
			continue
		}
		for _, x := range v.impacts {
			x.addDelay(d)
		}
		for _, p := range l.periods {
			p.wait(d.within(p.scope.span))
		}
		if v.redone {
			continue
		}
		at(v.meters, key).wait(d.within(l.frame.span))
		for i, e := range l.entry.Expect {
			if covers(e, key) {
				v.expects[i].wait(d.within(l.expectScope(e, v.member).span))
			}
		}
	}
}
