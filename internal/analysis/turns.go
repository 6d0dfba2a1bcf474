package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// turns gives when each job ran on one VM, if they did not all begin together.
// A tool's ticks take no notice of that, and by them alone each turn would seem
// up to two seconds longer than it was.
func turns(e *record.EntryResult) map[string]span {
	spans := map[string]span{}
	for _, l := range e.Loads {
		if l.ToMs > 0 {
			own := spanOf(l.FromMs, l.ToMs)
			if before, ok := spans[l.Job]; ok {
				own = own.union(before)
			}
			spans[l.Job] = own
		}
	}
	if len(spans) == 0 {
		return turnsByLength(e)
	}
	return spans
}

// turnsByLength lays the stages end to end, for a record that has only their running times.
func turnsByLength(e *record.EntryResult) map[string]span {
	lengths := map[int]float64{}
	for _, total := range e.Totals {
		// A section's copies are named "<section>.<disk>". The longest name that fits owns the total.
		var owner *record.Load
		for i, l := range e.Loads {
			if (total.Name == l.Job || strings.HasPrefix(total.Name, l.Job+".")) && (owner == nil || len(l.Job) > len(owner.Job)) {
				owner = &e.Loads[i]
			}
		}
		if owner != nil && total.Seconds > 0 {
			lengths[owner.Stage] = max(lengths[owner.Stage], total.Seconds*second)
		}
	}
	if len(lengths) < 2 || e.Tool != "fio" {
		return nil
	}
	idle := float64(e.EndMs - e.StartMs)
	for _, ms := range lengths {
		idle -= ms
	}
	spans, from := map[string]span{}, float64(e.StartMs)
	for _, stage := range slices.Sorted(maps.Keys(lengths)) {
		for _, l := range e.Loads {
			if l.Stage == stage {
				spans[l.Job] = span{from, from + lengths[stage]}
			}
		}
		from += lengths[stage] + max(idle, 0)/float64(len(lengths)-1)
	}
	return spans
}

// inTurn is the part of a tick in which a job was at work. A tool may tell of a turn's last operations a tick late.
func (v *vmLoad) inTurn(job string, tick span) span {
	turn, ok := v.turns[job]
	switch {
	case ok && tick.clip(turn).ms() > 0:
		return tick.clip(turn)
	case ok && tick.from >= turn.to && tick.from < turn.to+longMs:
		return span{turn.to - second, turn.to}.clip(turn)
	}
	return tick
}

// busyTurns is when any of the jobs that pass a test had its turn, in order and
// apart. It is nil if the jobs take no turns, or a reboot began them again.
func (v *vmLoad) busyTurns(counts func(stream) bool) (busy []span) {
	if v.member.boots > 1 || (len(v.turns) == 0 && !v.staged()) {
		return nil
	}
	var all []span
	for key, t := range v.tracks {
		if turn, ok := v.turns[key.job]; ok && counts(key) {
			all = append(all, turn)
		} else if counts(key) {
			all = append(all, t.span)
		}
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range all {
		if last := len(busy) - 1; last >= 0 && s.from <= busy[last].to {
			busy[last] = busy[last].union(s)
		} else {
			busy = append(busy, s)
		}
	}
	return busy
}

// secondsFor is the time within s in which the jobs that a bound covers had their turns.
func (v *vmLoad) secondsFor(e plan.Expect, s span) (seconds float64) {
	busy := v.busyTurns(func(key stream) bool { return covers(e, key) })
	for _, turn := range busy {
		seconds += turn.clip(s).seconds()
	}
	return cmp.Or(seconds, s.seconds()) // with no turn in that time, the rate is zero
}

// excuseBreaks fills in the seconds, from the step's second first on, in which no job had its turn, so that they are no stall.
func (v *vmLoad) excuseBreaks(ops []float64, first int) {
	busy := v.busyTurns(func(stream) bool { return true })
	for i := range ops {
		whole := span{float64(first+i) * second, float64(first+i+1) * second}
		if busy != nil && ops[i] == 0 && !slices.ContainsFunc(busy, func(turn span) bool { return whole.clip(turn).ms() > second/2 }) {
			ops[i] = math.SmallestNonzeroFloat64
		}
	}
}

// addTurns notes when a VM's jobs ran, and which ran together.
func (l *load) addTurns(v *vmLoad) {
	for key, t := range v.tracks {
		own := t.span
		if turn, ok := v.turns[key.job]; ok {
			own = own.union(turn)
		}
		if before, ok := l.jobs[key.job]; ok {
			own = own.union(before)
		}
		l.jobs[key.job] = own
	}
	for _, asked := range v.outcome.Loads {
		l.stages[asked.Job] = asked.Stage
	}
}

// staged reports whether the load's jobs take turns.
func (l *load) staged() bool {
	return len(l.stages) > 0 && slices.Max(slices.Collect(maps.Values(l.stages))) > 0
}

// fillJobs gives each job that took a turn its figures over that turn.
func (l *load) fillJobs(row *summary.Row, window span) {
	if !l.staged() {
		return
	}
	l.note("Its jobs ran one after another. The row is their mean over the whole time, and each job's figures cover its own turn.")
	for job, some := range l.streams.by(jobOf) {
		turn := never
		timed := l.first != nil && slices.ContainsFunc(l.first.Loads, func(asked record.Load) bool { return asked.Job == job && asked.ToMs > 0 })
		for other, s := range l.jobs {
			if other == job || (!timed && l.stages[other] == l.stages[job]) {
				turn = turn.union(s)
			}
		}
		turn = turn.clip(window)
		part := some.part(turn.seconds())
		if w := turn.window(); turn.ms() > 0 {
			part.Window = &w
		}
		row.ByJob[job] = part
	}
}
