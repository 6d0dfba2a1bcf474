// Package measure is the second stage of a step. It streams each VM's series into sums
// within the step's windows, and keeps of a VM only a few figures.
//
// The VMs are added in the plan's order, and their lines in the series', so that the
// same record always gives the same sums.
package measure

import (
	"context"
	"time"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/series"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/window"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Step is the sums of one step.
type Step struct {
	Loads  []*Load
	Guests Guests
	// Errors has the message of each tool that failed.
	Errors []record.Failure
}

// Results gives the loads that have a row.
func (s *Step) Results() []*Load {
	return lists.Where(s.Loads, (*Load).IsResult)
}

// Read holds one VM's series at a time.
func Read(ctx context.Context, run *record.Run, w *window.Step) (*Step, error) {
	s := &Step{Loads: lists.Map(w.Loads, func(l *window.Load) *Load { return newLoad(l, w.Grid) })}
	guests := &guests{grid: w.Grid, groups: map[string]*groupCells{}, events: map[string][]span.Span{}}
	for _, vm := range w.VMs {
		attempts, err := window.Attempts(ctx, run, w.Index, vm.Name)
		if err != nil {
			return nil, err
		}
		s.Errors = append(s.Errors, toolErrors(attempts, run.Plan.Steps[w.Index].Name(), w.StartedAt)...)
		var gauges []*gauge
		sinks := map[*window.Member]series.Sink{}
		for _, l := range s.Loads {
			l.addVerified(vm.Name, attempts)
			if m := l.Member(vm.Name); m != nil && m.Ran {
				g := newGauge(l, m)
				gauges, sinks[m] = append(gauges, g), g
			}
		}
		read, err := series.Read(ctx, run, w.Index, vm.Name, attempts, sinks)
		if err != nil {
			return nil, err
		}
		measured := span.Never
		for _, g := range gauges {
			part := part{read.Parts[g.member], g}
			g.load.add(part, read.Samples)
			measured = measured.Union(part.measured())
		}
		guests.add(vm.Group, read.Samples, measured)
		guests.mark(read.Events)
	}
	s.Guests = guests.result(w.Ran)
	return s, nil
}

func toolErrors(attempts []record.Attempt, step string, startedAt time.Time) (all []record.Failure) {
	for _, a := range attempts {
		if a.Result == nil {
			continue
		}
		for _, e := range a.Result.Entries {
			if e.Error != "" {
				at := startedAt.Add(plan.Seconds(float64(e.EndMs) / span.Second))
				all = append(all, record.Failure{VM: a.Result.VM, Step: step, At: at, Message: e.Error})
			}
		}
	}
	return all
}

// at gives a map's element, which it makes if need be.
func at[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

// lane gives a map's series, which it makes of n bins if need be.
func lane[V any](m map[string][]V, name string, n int) []V {
	if m[name] == nil {
		m[name] = make([]V, n)
	}
	return m[name]
}
