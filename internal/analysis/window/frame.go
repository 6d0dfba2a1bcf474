package window

import (
	"math"
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/plan"
)

// Scope is the part of a step that a figure covers.
type Scope struct {
	span.Span
	// WarmupMs is when warm-up ends.
	WarmupMs float64
	// Open says that the scope runs to the load's end. It then takes the latency
	// of what completes later, so that a stall at the very end is not lost.
	Open bool
	// Calm says that it ends where a disturbance begins. It then takes no stall that
	// outlasts it, since the record tells only roughly when one began.
	Calm bool
}

// Frame is the time that a load's figures cover.
type Frame struct {
	Scope
	// Whole says that the work ends by itself. Its window then runs from the
	// first VM's start to the last one's end, and is known only after reading.
	Whole bool
	// Partial says that VMs or time are missing.
	Partial bool
}

// frame fixes the load's window, once its members are surveyed.
func (l *Load) frame() {
	l.Members = slices.DeleteFunc(l.Members, func(m *Member) bool { return m.skipped })
	l.Skipped = len(l.byName) - len(l.Members)
	l.Frame = choose(l.Step, l.Members)
	l.together = l.Frame.Span
	told := slices.IndexFunc(l.Members, func(m *Member) bool { return m.Asked.Jobs > 0 })
	for _, m := range l.Members {
		if m.Asked.Jobs == 0 && told >= 0 { // a VM that left no result ran the same job as the others
			m.Asked = l.Members[told].Asked
		}
		if m.Counted {
			l.starts, l.together = append(l.starts, m.From), l.together.Clip(m.Span)
		}
	}
	slices.Sort(l.starts)
}

// choose picks the common window of a load, and marks the members that it covers.
func choose(step *plan.Step, members []*Member) Frame {
	warmup, end := step.WarmupS*span.Second, math.Inf(1)
	least := span.Second // of a window that is cut short
	if step.DurationS > 0 {
		end = warmup + step.DurationS*span.Second
		least = min(least, step.DurationS*span.Second/2)
	}
	early := end - max(1.5*span.Second, 0.02*step.DurationS*span.Second)

	f := Frame{Scope: Scope{Span: span.New(warmup, end), WarmupMs: warmup, Open: true}, Whole: step.DurationS == 0}
	for _, m := range members {
		if m.Cut && m.To >= end-span.TickSlackMs {
			m.Cut = false // it had done all that is measured
		}
		m.Counted = m.Ran && (!m.Cut || m.Shared(f.Span) >= least)
		f.Whole = f.Whole || (m.Ran && !m.Cut && m.To < early)
	}
	if f.Whole && warmup == 0 {
		f.From = span.Always.From
	}
	// A VM that is so late reads as zeros, or it would leave little of the others'
	// time. If all are, their tools were launched late, and the storage is not to blame.
	late := func(m *Member) bool { return m.From > (max(m.PlannedMs, warmup)+end)/2 }
	someOnTime := slices.ContainsFunc(members, func(m *Member) bool { return m.Counted && !late(m) })
	for _, m := range members {
		if m.Counted && step.DurationS > 0 {
			m.LateMs = tooLate(span.New(max(m.PlannedMs, warmup), end), m.From)
		}
		if m.Counted && !f.Whole {
			if late(m) && someOnTime {
				m.From = m.PlannedMs
			}
			f.From = max(f.From, m.From)
		}
	}
	for _, m := range members {
		m.Counted = m.Counted && (!m.Cut || m.To-f.From >= least)
		if m.Counted && (m.Cut || !f.Whole) {
			f.To = min(f.To, m.To)
		}
		f.Partial = f.Partial || !m.Counted || m.Cut || m.LateMs > 0
	}
	// If all were cut at about the same time, nothing of theirs lies past the window.
	f.Open = !slices.ContainsFunc(members, func(m *Member) bool { return m.Counted && f.Partial && m.To > f.To+span.LongMs })
	return f
}

// tooLate is how much of its due time a load lost by beginning late, or 0 if
// that is no more than a slow guest takes to get a tool going.
func tooLate(due span.Span, beganMs float64) float64 {
	const leastMs, mostMs, mostShare = 1.5 * span.Second, 5 * span.Second, 0.02
	lost := min(beganMs, due.To) - due.From
	if lost > max(min(mostMs, due.Ms()/2), leastMs, mostShare*due.Ms()) {
		return lost
	}
	return 0
}
