package window

import (
	"context"
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Member is one VM's part in one load: when it ran, and how it ended.
type Member struct {
	Load *Load
	// VM has the node that it really ran on.
	VM plan.VM
	span.Span
	PlannedMs float64
	// Ran says that the record shows it at work.
	Ran bool
	// Cut says that it was killed, interrupted or failed, or is still at work.
	Cut bool
	// Counted says that the load's figures cover it.
	Counted bool
	// LateMs is the measured time that it lost by beginning late, if that is too much for a whole row.
	LateMs float64
	// Boots is in how many attempts it ran, and Last is the number of the last.
	Boots, Last int
	// Lost is, by attempt, the time before a power cut of which the record was lost with it.
	Lost  map[int]span.Span
	Asked Asked
	// skipped marks a prefill that an earlier run had made.
	skipped bool
}

// Asked is what a VM was to do: so many jobs, of which some keep Paces.
type Asked struct {
	Jobs   int
	Paces  []record.Pace
	Staged bool
}

// Staged reports whether jobs take turns.
func Staged(jobs []record.Load) bool {
	return slices.ContainsFunc(jobs, func(l record.Load) bool { return l.Stage > 0 })
}

// surveyor finds when a VM ran each of its loads in a step.
type surveyor struct {
	run     *record.Run
	step    *plan.Step
	acts    actions
	over    bool
	members []*Member
}

// survey reads the series only for work that did not end by itself.
func (s surveyor) survey(ctx context.Context, all []record.Attempt) (err error) {
	for i, a := range all {
		var seen *extent
		for _, m := range s.members {
			name := m.Load.Entry.Name
			e := EntryResult(a, name)
			if e == nil && a.Result != nil {
				continue
			}
			when, ok, cut := span.Span{}, true, e == nil || e.Interrupted || e.Error != ""
			if e != nil {
				m.PlannedMs = max(m.PlannedMs, float64(e.PlannedMs)) // which allows for the tool's own ramp
				when, m.skipped = span.Recorded(e.StartMs, e.EndMs), e.Skipped
				if len(e.Loads) >= m.Asked.Jobs {
					m.Asked = Asked{len(e.Loads), m.Load.Tool.Paces(*m.Load.Entry, e.Outcome), Staged(e.Loads)}
				}
			}
			if cut && seen == nil {
				if seen, err = scan(ctx, s.run, a); err != nil {
					return err
				}
			}
			if cut {
				when, ok = seen.cutSpan(name, e)
			}
			if !ok || m.skipped {
				continue
			}
			if e == nil {
				s.lose(m, a.Number, when, seen.lastBusy(name))
			}
			if i > 0 || (a.Result != nil && a.Result.ReadyMs > 0) {
				when.From = min(when.From, m.PlannedMs) // it was down until then, not late
			}
			m.Span, m.Ran, m.Cut, m.Boots, m.Last = m.Union(when), true, cut, m.Boots+1, a.Number
		}
	}
	if len(all) == 0 || s.step.DurationS == 0 {
		return nil
	}
	// A VM that came back too late to resume was down for the rest of the step.
	last, end := all[len(all)-1], EndMs(s.step)
	for _, m := range s.members {
		back := m.Last != last.Number && last.Result != nil && last.Result.ReadyMs > 0
		if back && (m.Cut || !m.Ran) && (s.over || float64(last.Result.ReadyMs) >= end) {
			m.Span, m.Ran, m.Cut = m.Union(span.New(m.PlannedMs, end)), true, false
		}
	}
	return nil
}

// lose notes the time from the last line of a killed attempt until its power was cut.
// A starved guest's record of its tool can lag far behind that of its disks, which were at work until busyMs.
func (s surveyor) lose(m *Member, attempt int, recorded span.Span, busyMs float64) {
	const mostMs = 15 * span.Second // a chunk, and the ticks that the tool still held
	if a := s.acts.cut(m.VM.Name, span.New(recorded.To, max(recorded.To, busyMs)+mostMs)); a != nil {
		m.Lost[attempt] = span.New(recorded.To, min(a.BeganMs, EndMs(s.step)))
	}
}

// extent is how far an attempt's series reaches.
type extent struct {
	work span.Named
	txn  map[string]bool
	// quiet is the last run of samples in which the disks completed nothing.
	quiet span.Span
	// roles holds each entry's, and busy when each role's disks last completed anything.
	roles map[[2]string]bool
	busy  map[string]float64
}

func (x *extent) lastBusy(entry string) (ms float64) {
	for role, at := range x.busy {
		if x.roles[[2]string{entry, role}] {
			ms = max(ms, at)
		}
	}
	return ms
}

func scan(ctx context.Context, run *record.Run, a record.Attempt) (*extent, error) {
	x := &extent{work: span.Named{}, txn: map[string]bool{}, quiet: span.Never, roles: map[[2]string]bool{}, busy: map[string]float64{}}
	return x, run.Lines(ctx, a, func(line record.Line) {
		if iv := line.Interval; iv != nil {
			x.work.Add(iv.Entry, span.Recorded(iv.StartMs, iv.EndMs))
			x.txn[iv.Entry], x.roles[[2]string{iv.Entry, iv.Role}] = !tally.IsIO(iv.Direction), true
		}
		if s := line.Sample; s != nil {
			busy := false
			for _, d := range s.Disks {
				if d.Reads+d.Writes > 0 {
					busy, x.busy[d.Role] = true, float64(s.EndMs)
				}
			}
			if x.quiet = x.quiet.Union(span.Recorded(s.StartMs, s.EndMs)); busy || len(s.Disks) == 0 {
				x.quiet = span.Never
			}
		}
	})
}

// cutSpan is the time for which a load that did not end by itself is known. e
// is nil if the VM left no result.
func (x *extent) cutSpan(name string, e *record.EntryResult) (span.Span, bool) {
	// A tool takes this long, at most, to exit or to hand over its last tick.
	const lagMs = 2 * span.Second
	s, worked := x.work[name]
	switch {
	case !worked:
		// Only a load that was waiting for its disks all along counts, as zeros.
		if e == nil || e.Error != "" || float64(e.EndMs-e.StartMs) <= lagMs || x.quiet.From > float64(e.StartMs)+lagMs {
			return s, false
		}
		return span.Recorded(e.StartMs, e.EndMs), true
	case e != nil:
		s.From = float64(e.StartMs)
		if float64(e.EndMs) > s.To+lagMs {
			s.To = float64(e.EndMs)
		}
	default:
		if !x.txn[name] && x.quiet.From <= s.To+lagMs && x.quiet.To > s.To+lagMs {
			s.To = x.quiet.To
		}
	}
	return s, true
}
