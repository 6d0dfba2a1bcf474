package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// step reads one step in two passes: the first finds when each VM ran, which
// fixes the windows, and the second tallies the series within them.
// over says that the whole fleet saw the step to its end.
func (a *analyzer) step(ctx context.Context, index int, startedAt time.Time, over bool) error {
	p := a.run.Plan
	planned := p.Steps[index]
	step := summary.Step{Name: planned.Name(), Index: index, StartedAt: startedAt, WarmupS: planned.WarmupS}
	acts, err := a.readActions(ctx, &step)
	if err != nil {
		return err
	}
	loads := newLoads(p, index)
	ran := never
	var vms []plan.VM
	for _, vm := range p.VMs() {
		s := surveyor{run: a.run, step: planned, acts: acts, over: over, members: map[string]*member{}}
		for _, l := range loads {
			if m := l.byName[vm.Name]; m != nil {
				s.members[l.entry.Name], m.vm.Node = m, a.places.node(vm, startedAt)
			}
		}
		if len(s.members) == 0 && !slices.ContainsFunc(acts, func(a *act) bool { return a.affected[vm.Name] }) {
			continue
		}
		all, err := attempts(ctx, a.run, index, vm.Name)
		if err != nil {
			return err
		}
		if err := s.survey(ctx, all); err != nil {
			return err
		}
		a.findings.Rebooted(vm.Name, step.Name, acts.reboots(vm.Name, all))
		for _, m := range s.members {
			ran = ran.union(m.span)
		}
		if len(s.members) > 0 {
			vms = append(vms, vm)
		}
	}

	step.Seconds = max(ran.to, acts.lastMs()) / second
	if step.Seconds > record.MaxSpan.Seconds() {
		return fmt.Errorf("by its start, its loads and its actions it lasted %.0f s, and the limit is %s; the record is damaged", step.Seconds, record.SpanText)
	}
	g := newGrid(step.Seconds*second, a.mostBins)
	step.Platform = a.storage.during(&step, g)
	for _, l := range loads {
		l.written = a.written
		l.begin(g, acts)
	}
	for _, l := range loads {
		l.planPeriods(loads)
		l.planImpacts(acts)
	}
	guests := &guests{grid: g, groups: map[string]*groupCells{}}
	for _, vm := range vms {
		if err := a.readVM(ctx, &step, vm, loads, guests); err != nil {
			return err
		}
	}
	guests.fill(&step, ran)

	var evidence []findings.Result
	passes := map[readSet]float64{}
	for _, l := range loads {
		switch {
		case planned.Prefill != nil:
			step.Prefill = l.prefill()
		case !l.entry.Workload.Prepare:
			row := l.row(a.mostVMs)
			l.countPasses(&row, a.passes, passes)
			a.summary.Results = append(a.summary.Results, row)
			a.summary.Expectations = append(a.summary.Expectations, l.expectations(row.Name)...)
			evidence = append(evidence, l.evidence(&row, a.summary.Status == record.Running))
		}
	}
	a.passes = passes
	a.findings.Step(evidence)
	a.summary.Steps = append(a.summary.Steps, step)
	return nil
}

// readVM adds one VM's series to the loads that it ran.
func (a *analyzer) readVM(ctx context.Context, step *summary.Step, vm plan.VM, loads []*load, guests *guests) error {
	all, err := attempts(ctx, a.run, step.Index, vm.Name)
	if err != nil {
		return err
	}
	parts := map[string]*vmLoad{}
	for _, l := range loads {
		l.addVerified(vm.Name, all)
		if m := l.byName[vm.Name]; m != nil && m.ran {
			parts[l.entry.Name] = newVMLoad(l, m)
		}
	}
	var samples []record.Sample
	var events []record.Event
	for _, attempt := range all {
		if attempt.Result != nil {
			a.keepErrors(step, attempt.Result)
		}
		for _, part := range parts {
			part.boot(attempt)
		}
		var reached reach
		err := a.run.Lines(ctx, attempt, func(line record.Line) {
			reached.add(line)
			switch {
			case line.Interval != nil && parts[line.Interval.Entry] != nil:
				parts[line.Interval.Entry].take(line.Interval)
			case line.Metric != nil && parts[line.Metric.Entry] != nil:
				parts[line.Metric.Entry].metric(*line.Metric)
			case line.Sample != nil:
				samples = append(samples, *line.Sample)
			case line.Event != nil:
				events = append(events, *line.Event)
				for _, p := range pauses(events[len(events)-1:]) {
					for _, part := range parts {
						part.pausedMs = append(part.pausedMs, p.hole.ms())
					}
				}
			}
		})
		if err != nil {
			return err
		}
		if reached.cutShort(attempt) {
			return missing(record.AttemptFolder(step.Index, vm.Name, attempt.Number) + record.SeriesName(len(attempt.Series)))
		}
		for _, part := range parts {
			part.endTick()
			part.endLanes(entryResult(attempt.Result, part.load.entry.Name))
			part.bridge(attempt.Number)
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
