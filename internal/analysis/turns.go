package analysis

import (
	"maps"
	"slices"
	"strings"

	"hcilab/internal/record"
)

// turns gives when each job of a stonewalled file ran on one VM, from the
// tool's own running times. Its ticks take no notice of stonewalls, and by them
// alone each turn would seem up to two seconds longer than it was.
func turns(e *record.EntryResult) map[string]span {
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

// addTurns notes when a VM's jobs ran, and which ran together.
func (l *load) addTurns(v *vmLoad) {
	for key, t := range v.tracks {
		if before, ok := l.jobs[key.job]; ok {
			l.jobs[key.job] = before.union(t.span)
		} else {
			l.jobs[key.job] = t.span
		}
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
func (l *load) fillJobs(row *Row, window span) {
	if !l.staged() {
		return
	}
	l.note("Its jobs ran one after another. The row is their mean over the whole time, and each job's figures cover its own turn.")
	for job, some := range l.streams.by(jobOf) {
		turn := never
		for other, s := range l.jobs {
			if l.stages[other] == l.stages[job] {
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
