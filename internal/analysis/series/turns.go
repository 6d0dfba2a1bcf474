package series

import (
	"maps"
	"slices"
	"strings"

	"hcilab/internal/analysis/span"
	"hcilab/internal/record"
	"hcilab/internal/workload/tools"
)

// turns gives when each job ran on one VM, if they did not all begin together.
// A tool's ticks take no notice of that, and by them alone each turn would seem
// up to two seconds longer than it was.
func turns(e *record.EntryResult) span.Named {
	spans := span.Named{}
	for _, l := range e.Loads {
		if l.ToMs > 0 {
			spans.Add(l.Job, span.Recorded(l.FromMs, l.ToMs))
		}
	}
	if len(spans) == 0 {
		return turnsByLength(e)
	}
	return spans
}

// turnsByLength lays the stages end to end, for a record that has only their running times.
func turnsByLength(e *record.EntryResult) span.Named {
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
			lengths[owner.Stage] = max(lengths[owner.Stage], total.Seconds*span.Second)
		}
	}
	if len(lengths) < 2 || !tools.Traits(e.Tool).ExactTotals {
		return nil
	}
	idle := float64(e.EndMs - e.StartMs)
	for _, ms := range lengths {
		idle -= ms
	}
	spans, from := span.Named{}, float64(e.StartMs)
	for _, stage := range slices.Sorted(maps.Keys(lengths)) {
		for _, l := range e.Loads {
			if l.Stage == stage {
				spans[l.Job] = span.New(from, from+lengths[stage])
			}
		}
		from += lengths[stage] + max(idle, 0)/float64(len(lengths)-1)
	}
	return spans
}

// inTurn is the part of a tick in which a job was at work. A tool may tell of a turn's last operations a tick late.
func (r *reader) inTurn(job string, tick span.Span) span.Span {
	turn, ok := r.Turns[job]
	switch {
	case ok && tick.Shared(turn) > 0:
		return tick.Clip(turn)
	case ok && tick.From >= turn.To && tick.From < turn.To+span.LongMs:
		return span.New(turn.To-span.Second, turn.To).Clip(turn)
	}
	return tick
}
