package analysis

import (
	"context"
	"math"
	"slices"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload/tools"
)

// member is one VM's part in one load: when it ran, and how it ended.
type member struct {
	vm plan.VM
	span
	plannedMs float64
	// ran says that the record shows it at work.
	ran bool
	// cut says that it was killed, interrupted or failed, or is still at work.
	cut bool
	// counted says that the load's figures cover it.
	counted bool
	// lateMs is the measured time that it lost by beginning late, if that is too much for a whole row.
	lateMs float64
	// skipped marks a prefill that an earlier run had made.
	skipped bool
	// boots is in how many attempts it ran, and last is the number of the last.
	boots, last int
	// lost is, by attempt, the time before a power cut of which the record was lost with it.
	lost map[int]span
	// paces are the schedules of so many loads, which take turns if it is staged.
	paces  []record.Pace
	loads  int
	staged bool
	entry  *plan.Entry
}

// asked notes what an outcome says that the VM was to do.
func (m *member) asked(o record.Outcome) {
	if len(o.Loads) >= m.loads {
		m.paces, m.loads = tools.Traits(m.entry.Workload.Tool).Paces(*m.entry, o), len(o.Loads)
		m.staged = slices.ContainsFunc(o.Loads, func(l record.Load) bool { return l.Stage > 0 })
	}
}

// surveyor finds when a VM ran each of its loads in a step.
type surveyor struct {
	run     *record.Run
	step    plan.Step
	acts    actions
	over    bool
	members map[string]*member
}

// survey reads the series only for work that did not end by itself.
func (s surveyor) survey(ctx context.Context, all []record.Attempt) (err error) {
	for i, a := range all {
		var seen *extent
		for name, m := range s.members {
			e := entryResult(a.Result, name)
			if e == nil && a.Result != nil {
				continue
			}
			when, ok, cut := span{}, true, e == nil || e.Interrupted || e.Error != ""
			if e != nil {
				m.plannedMs = max(m.plannedMs, float64(e.PlannedMs)) // which allows for the tool's own ramp
				when, m.skipped = spanOf(e.StartMs, e.EndMs), e.Skipped
				m.asked(e.Outcome)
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
				when.from = min(when.from, m.plannedMs) // it was down until then, not late
			}
			m.span, m.ran, m.cut, m.boots, m.last = m.union(when), true, cut, m.boots+1, a.Number
		}
	}
	if len(all) == 0 || s.step.DurationS == 0 {
		return nil
	}
	// A VM that came back too late to resume was down for the rest of the step.
	last, end := all[len(all)-1], s.step.Length().Seconds()*second
	for _, m := range s.members {
		back := m.last != last.Number && last.Result != nil && last.Result.ReadyMs > 0
		if back && (m.cut || !m.ran) && (s.over || float64(last.Result.ReadyMs) >= end) {
			m.span, m.ran, m.cut = m.union(span{m.plannedMs, end}), true, false
		}
	}
	return nil
}

// lose notes the time from the last line of a killed attempt until its power was cut.
// A starved guest's record of its tool can lag far behind that of its disks, which were at work until busyMs.
func (s surveyor) lose(m *member, attempt int, recorded span, busyMs float64) {
	const mostMs = 15 * second // a chunk, and the ticks that the tool still held
	end := always.to
	if s.step.DurationS > 0 {
		end = s.step.Length().Seconds() * second
	}
	if a := s.acts.cut(m.vm.Name, span{recorded.to, max(recorded.to, busyMs) + mostMs}); a != nil {
		m.lost[attempt] = span{recorded.to, min(a.beganMs, end)}
	}
}

func entryResult(r *record.Result, name string) *record.EntryResult {
	if r != nil {
		if i := slices.IndexFunc(r.Entries, func(e record.EntryResult) bool { return e.Name == name }); i >= 0 {
			return &r.Entries[i]
		}
	}
	return nil
}

// extent is how far an attempt's series reaches.
type extent struct {
	work map[string]span
	txn  map[string]bool
	// quiet is the last run of samples in which the disks completed nothing.
	quiet span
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
	x := &extent{work: map[string]span{}, txn: map[string]bool{}, quiet: never, roles: map[[2]string]bool{}, busy: map[string]float64{}}
	return x, run.Lines(ctx, a, func(line record.Line) {
		if iv := line.Interval; iv != nil {
			s := spanOf(iv.StartMs, iv.EndMs)
			if before, ok := x.work[iv.Entry]; ok {
				s = s.union(before)
			}
			x.work[iv.Entry], x.txn[iv.Entry] = s, kindOf(iv.Direction) != kindIO
			x.roles[[2]string{iv.Entry, iv.Role}] = true
		}
		if s := line.Sample; s != nil {
			busy := false
			for _, d := range s.Disks {
				if d.Reads+d.Writes > 0 {
					busy, x.busy[d.Role] = true, float64(s.EndMs)
				}
			}
			if x.quiet = x.quiet.union(spanOf(s.StartMs, s.EndMs)); busy || len(s.Disks) == 0 {
				x.quiet = never
			}
		}
	})
}

// cutSpan is the time for which a load that did not end by itself is known. e
// is nil if the VM left no result.
func (x *extent) cutSpan(name string, e *record.EntryResult) (span, bool) {
	// A tool takes this long, at most, to exit or to hand over its last tick.
	const lagMs = 2 * second
	s, worked := x.work[name]
	switch {
	case !worked:
		// Only a load that was waiting for its disks all along counts, as zeros.
		if e == nil || e.Error != "" || float64(e.EndMs-e.StartMs) <= lagMs || x.quiet.from > float64(e.StartMs)+lagMs {
			return s, false
		}
		return spanOf(e.StartMs, e.EndMs), true
	case e != nil:
		s.from = float64(e.StartMs)
		if float64(e.EndMs) > s.to+lagMs {
			s.to = float64(e.EndMs)
		}
	default:
		if !x.txn[name] && x.quiet.from <= s.to+lagMs && x.quiet.to > s.to+lagMs {
			s.to = x.quiet.to
		}
	}
	return s, true
}

// frame is the time that a load's figures cover.
type frame struct {
	scope
	// whole says that the work ends by itself. Its window then runs from the
	// first VM's start to the last one's end, and is known only after reading.
	whole bool
	// partial says that VMs or time are missing.
	partial bool
}

// choose picks the common window of a load, and marks the members that it covers.
func choose(step plan.Step, members []*member) frame {
	warmup, end := step.WarmupS*second, math.Inf(1)
	least := second // of a window that is cut short
	if step.DurationS > 0 {
		end = warmup + step.DurationS*second
		least = min(least, step.DurationS*second/2)
	}
	early := end - max(1.5*second, 0.02*step.DurationS*second)

	f := frame{scope: scope{span: span{warmup, end}, warmupMs: warmup, open: true}, whole: step.DurationS == 0}
	for _, m := range members {
		if m.cut && m.to >= end-tickSlackMs {
			m.cut = false // it had done all that is measured
		}
		m.counted = m.ran && (!m.cut || m.clip(f.span).ms() >= least)
		f.whole = f.whole || (m.ran && !m.cut && m.to < early)
	}
	if f.whole && warmup == 0 {
		f.from = always.from
	}
	// A VM that is so late reads as zeros, or it would leave little of the others'
	// time. If all are, their tools were launched late, and the storage is not to blame.
	late := func(m *member) bool { return m.from > (max(m.plannedMs, warmup)+end)/2 }
	someOnTime := slices.ContainsFunc(members, func(m *member) bool { return m.counted && !late(m) })
	for _, m := range members {
		if m.counted && step.DurationS > 0 {
			m.lateMs = tooLate(span{max(m.plannedMs, warmup), end}, m.from)
		}
		if m.counted && !f.whole {
			if late(m) && someOnTime {
				m.from = m.plannedMs
			}
			f.from = max(f.from, m.from)
		}
	}
	for _, m := range members {
		m.counted = m.counted && (!m.cut || m.to-f.from >= least)
		if m.counted && (m.cut || !f.whole) {
			f.to = min(f.to, m.to)
		}
		f.partial = f.partial || !m.counted || m.cut || m.lateMs > 0
	}
	// If all were cut at about the same time, nothing of theirs lies past the window.
	f.open = !slices.ContainsFunc(members, func(m *member) bool { return m.counted && f.partial && m.to > f.to+longMs })
	return f
}

// tooLate is how much of its due time a load lost by beginning late, or 0 if
// that is no more than a slow guest takes to get a tool going.
func tooLate(due span, beganMs float64) float64 {
	const leastMs, mostMs, mostShare = 1.5 * second, 5 * second, 0.02
	lost := min(beganMs, due.to) - due.from
	if lost > max(min(mostMs, due.ms()/2), leastMs, mostShare*due.ms()) {
		return lost
	}
	return 0
}
