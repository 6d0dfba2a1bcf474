package analysis

import (
	"context"
	"math"
	"slices"

	"hcilab/internal/plan"
	"hcilab/internal/record"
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
}

// survey finds when a VM ran each of its loads. It reads the series only for
// work that did not end by itself.
func survey(ctx context.Context, run *record.Run, step int, vm plan.VM, members map[string]*member) error {
	all, err := attempts(ctx, run, step, vm.Name)
	if err != nil {
		return err
	}
	for _, a := range all {
		var seen *extent
		for name, m := range members {
			e := entryResult(a.Result, name)
			if e == nil && a.Result != nil {
				continue
			}
			if e != nil {
				m.plannedMs = max(m.plannedMs, float64(e.PlannedMs)) // which allows for the tool's own ramp
			}
			if e != nil && !e.Interrupted && e.Error == "" {
				m.span, m.ran, m.cut = m.union(spanOf(e.StartMs, e.EndMs)), true, false
				continue
			}
			if seen == nil {
				if seen, err = scan(ctx, run, a); err != nil {
					return err
				}
			}
			if s, ok := seen.cutSpan(name, e); ok {
				m.span, m.ran, m.cut = m.union(s), true, true
			}
		}
	}
	return nil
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
}

func scan(ctx context.Context, run *record.Run, a record.Attempt) (*extent, error) {
	x := &extent{work: map[string]span{}, txn: map[string]bool{}, quiet: never}
	return x, lines(ctx, run, a, func(line record.Line) {
		if iv := line.Interval; iv != nil {
			s := spanOf(iv.StartMs, iv.EndMs)
			if before, ok := x.work[iv.Entry]; ok {
				s = s.union(before)
			}
			x.work[iv.Entry], x.txn[iv.Entry] = s, kindOf(iv.Direction) != kindIO
		}
		if s := line.Sample; s != nil {
			busy := slices.ContainsFunc(s.Disks, func(d record.DiskSample) bool { return d.Reads+d.Writes > 0 })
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
	for _, m := range members {
		// A VM that is so late has stalled, and reads as zeros.
		stalled := m.from > (max(m.plannedMs, warmup)+end)/2
		if m.counted && !f.whole {
			if stalled {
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
		f.partial = f.partial || !m.counted || m.cut
	}
	// If all were cut at about the same time, nothing of theirs lies past the window.
	f.open = !slices.ContainsFunc(members, func(m *member) bool { return m.counted && f.partial && m.to > f.to+longMs })
	return f
}
