// Package window is the first stage of a step. From its results and its
// actions, it finds when each VM ran, and fixes the time that each figure covers.
package window

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/tools"
)

// Begun is a step that began.
type Begun struct {
	Index     int
	StartedAt time.Time
	// Over says that the whole fleet saw it to its end.
	Over bool
}

// Begin gives nil for a step that never began, or was skipped.
func Begin(ctx context.Context, run *record.Run, status *record.Status, index int) (*Begun, error) {
	over := status.State == record.Complete || index < status.Started-1
	start, err := record.Optional[record.Start](ctx, run, record.StartKey(index))
	switch {
	case start != nil && start.Skipped:
	case start != nil && run.Plan.Steps[index].Search != nil && run.Plan.Steps[index].Searched().Rate == 0:
		return nil, Missing(record.TrialKey(index))
	case start != nil && err == nil:
		return &Begun{index, start.At, over}, nil
	case over && err == nil:
		return nil, Missing(record.StartKey(index))
	}
	return nil, err
}

// Step is the windows of one step.
type Step struct {
	Begun
	Actions []summary.Action
	Loads   []*Load
	// VMs are those with a part in some load, and Ran is when any was at work.
	VMs []plan.VM
	Ran span.Span
	// Seconds is how long the record of it runs, and Grid divides that for drawing.
	Seconds  float64
	Grid     span.Grid
	Reboots  []Reboot
	Restarts []Restart
	// Freed is from when an action may have moved each VM.
	Freed map[string]time.Time
}

// Reboot is how often a VM rebooted in a step with no action to account for it.
type Reboot struct {
	VM, Step string
	Times    int
	// Route has the nodes of an unpinned VM during the step.
	Route []string
}

// Load is one entry of a step, or its prefill.
type Load struct {
	StepIndex int
	Step      *plan.Step
	Entry     *plan.Entry
	Tool      workload.Traits
	// Members leaves out the Skipped, who still had their prefill from an earlier run.
	Members []*Member
	Skipped int
	Frame   Frame
	Joins   []Join
	Ramp    []*Period
	Impacts []*Impact
	// Calm is from when its last VM began, warm-up included, until the load changes.
	Calm span.Span
	// DisturbedMs is when the step's first action began.
	DisturbedMs float64

	byName map[string]*Member
	// starts has those of the counted VMs, in order, and together is the measured time in which all of them ran.
	starts   []float64
	together span.Span
}

// Member is nil for a VM with no part in the load.
func (l *Load) Member(vm string) *Member { return l.byName[vm] }

// Name is that of its row.
func (l *Load) Name() string { return RowName(l.Step.Name(), l.Entry) }

// RowName names an entry in a step, or in a point.
func RowName(step string, e *plan.Entry) string { return step + "/" + e.Name }

// IsResult reports whether the load has a row. The others only prepare for later ones.
func (l *Load) IsResult() bool { return l.Step.Prefill == nil && !l.Entry.Workload.Prepare }

// Find fixes a step's windows, with a grid of at most so many bins.
func Find(ctx context.Context, run *record.Run, begun Begun, places Places, mostBins int) (*Step, error) {
	planned := &run.Plan.Steps[begun.Index]
	s := &Step{Begun: begun, Loads: newLoads(run.Plan, begun, places), Ran: span.Never, Freed: map[string]time.Time{}}
	acts, err := s.readActions(ctx, run, places)
	if err != nil {
		return nil, err
	}
	for _, vm := range run.Plan.VMs() {
		v := surveyor{run: run, step: planned, acts: acts, over: begun.Over}
		for _, l := range s.Loads {
			if m := l.Member(vm.Name); m != nil {
				v.members = append(v.members, m)
			}
		}
		if len(v.members) > 0 {
			s.VMs = append(s.VMs, vm)
		} else if !slices.ContainsFunc(acts, func(a *Act) bool { return a.affected[vm.Name] }) {
			continue
		}
		attempts, err := Attempts(ctx, run, begun.Index, vm.Name)
		if err != nil {
			return nil, err
		}
		if err := v.survey(ctx, attempts); err != nil {
			return nil, err
		}
		route := s.follow(run.Plan, places, vm, &v)
		restartedBy := func(readyMs float64) *Act {
			cut, restart := s.restart(places, vm, acts, readyMs)
			if cut == nil || len(route) < 2 {
				return nil
			}
			s.Restarts = append(s.Restarts, restart)
			return cut
		}
		if times := acts.reboots(vm.Name, attempts, restartedBy); times > 0 {
			s.Reboots = append(s.Reboots, Reboot{vm.Name, planned.Name(), times, route})
		}
		for _, m := range v.members {
			s.Ran = s.Ran.Union(m.Span)
		}
	}

	if s.Seconds = max(s.Ran.To, acts.lastMs()) / span.Second; s.Seconds > record.MaxSpan.Seconds() {
		return nil, fmt.Errorf("by its start, its loads and its actions it lasted %.0f s, and the limit is %s; the record is damaged", s.Seconds, record.SpanText)
	}
	s.Grid = span.NewGrid(s.Seconds*span.Second, mostBins)
	for _, l := range s.Loads {
		l.DisturbedMs = acts.firstMs()
		l.frame()
	}
	for _, l := range s.Loads {
		if len(l.starts) > 0 {
			l.Calm = span.New(l.lastStart(), l.together.To).Until(l.DisturbedMs)
			l.planJoins(s.Loads)
			l.planRamp()
			l.planImpacts(acts)
		}
	}
	return s, nil
}

func newLoads(p *plan.Plan, begun Begun, places Places) (loads []*Load) {
	step := &p.Steps[begun.Index]
	add := func(entry plan.Entry, vms []plan.VM, runs func(plan.VM) bool) {
		l := &Load{StepIndex: begun.Index, Step: step, Entry: &entry, Tool: tools.Traits(entry.Workload.Tool), byName: map[string]*Member{}}
		for _, vm := range vms {
			if runs(vm) {
				m := &Member{Load: l, VM: vm, Span: span.Never, Lost: map[int]span.Span{}, PlannedMs: entry.Offset(vm).Seconds() * span.Second}
				m.VM.Node = places.node(vm, begun.StartedAt)
				l.Members, l.byName[vm.Name] = append(l.Members, m), m
			}
		}
		loads = append(loads, l)
	}
	if step.Prefill != nil {
		add(plan.Entry{Name: record.PrefillEntry}, p.VMs(), func(vm plan.VM) bool { return slices.Contains(step.Prefill.Groups, vm.Group) })
	}
	for _, entry := range step.Run {
		add(entry, p.GroupVMs(entry.Group), entry.Runs)
	}
	return loads
}

// EndMs is when a step's time is up, which for one with no duration is never.
func EndMs(step *plan.Step) float64 {
	if step.DurationS == 0 {
		return span.Always.To
	}
	return step.Length().Seconds() * span.Second
}
