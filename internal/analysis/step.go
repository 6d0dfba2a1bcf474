package analysis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hcilab/internal/findings"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// step reads one step in two passes: the first finds when each VM ran, which
// fixes the windows, and the second tallies the series within them.
func (a *analyzer) step(ctx context.Context, index int, startedAt time.Time) error {
	p := a.run.Plan
	planned := p.Steps[index]
	loads := newLoads(p, index)
	ran := never
	byVM := map[string]map[string]*member{}
	for _, l := range loads {
		for _, m := range l.members {
			if byVM[m.vm.Name] == nil {
				byVM[m.vm.Name] = map[string]*member{}
			}
			byVM[m.vm.Name][l.entry.Name] = m
		}
	}
	vms := slices.DeleteFunc(p.VMs(), func(vm plan.VM) bool { return byVM[vm.Name] == nil })
	for _, vm := range vms {
		if err := survey(ctx, a.run, index, vm, byVM[vm.Name]); err != nil {
			return err
		}
		for _, m := range byVM[vm.Name] {
			ran = ran.union(m.span)
		}
	}

	step := Step{Name: planned.Name(), Index: index, StartedAt: startedAt, Seconds: max(ran.to, 0) / second, WarmupS: planned.WarmupS}
	g := newGrid(step.Seconds*second, a.mostBins)
	for _, l := range loads {
		l.begin(g)
	}
	for _, l := range loads {
		l.planPeriods(loads)
	}
	guests := &guests{grid: g, groups: map[string]*groupCells{}}
	for _, vm := range vms {
		if err := a.readVM(ctx, &step, vm, loads, guests); err != nil {
			return err
		}
	}
	guests.fill(&step, ran)

	var evidence []findings.Result
	for _, l := range loads {
		switch {
		case planned.Prefill != nil:
			step.Prefill = l.prefill()
		case !l.entry.Workload.Prepare:
			row := l.row(a.mostVMs)
			a.summary.Results = append(a.summary.Results, row)
			a.summary.Expectations = append(a.summary.Expectations, l.expectations(row.Name)...)
			evidence = append(evidence, l.evidence(&row, a.summary.Status == record.Running))
		}
	}
	a.findings.Step(evidence)
	a.summary.Steps = append(a.summary.Steps, step)
	return nil
}

// readVM adds one VM's series to the loads that it ran.
func (a *analyzer) readVM(ctx context.Context, step *Step, vm plan.VM, loads []*load, guests *guests) error {
	all, err := attempts(ctx, a.run, step.Index, vm.Name)
	if err != nil {
		return err
	}
	parts := map[string]*vmLoad{}
	for _, l := range loads {
		if m := l.byName[vm.Name]; m != nil && m.ran {
			parts[l.entry.Name] = newVMLoad(l, m)
		}
	}
	var samples []record.Sample
	var events []record.Event
	for _, attempt := range all {
		if attempt.Result != nil {
			a.keepErrors(step, attempt.Result)
			for name, part := range parts {
				if e := entryResult(attempt.Result, name); e != nil {
					part.result, part.outcome, part.turns = attempt.Result, e.Outcome, turns(e)
				}
			}
		}
		err := lines(ctx, a.run, attempt, func(line record.Line) {
			switch {
			case line.Interval != nil && parts[line.Interval.Entry] != nil:
				parts[line.Interval.Entry].take(line.Interval)
			case line.Metric != nil && parts[line.Metric.Entry] != nil:
				parts[line.Metric.Entry].metric(*line.Metric)
			case line.Sample != nil:
				samples = append(samples, *line.Sample)
			case line.Event != nil:
				events = append(events, *line.Event)
			}
		})
		if err != nil {
			return err
		}
	}
	slices.SortStableFunc(samples, func(a, b record.Sample) int { return cmp.Compare(a.StartMs, b.StartMs) })
	measured := never
	for _, l := range loads {
		if part := parts[l.entry.Name]; part != nil {
			part.finish(samples, events, a.summary.Facts[vm.Name])
			measured = measured.union(part.measured())
		}
	}
	guests.add(vm.Group, samples, measured)
	guests.mark(events)
	return nil
}
