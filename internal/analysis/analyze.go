// Package analysis turns a run's stored record into its summary, in stages that each
// return a value. Each is a package of its own, which can import only the stages before it.
package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hcilab/internal/analysis/expect"
	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/impacts"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/points"
	"hcilab/internal/analysis/rows"
	"hcilab/internal/analysis/search"
	"hcilab/internal/analysis/setup"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Analyze computes a run's figures from its record, whatever state it is in.
// It holds one VM's series at a time, and one step's sums.
func Analyze(ctx context.Context, planned *record.Run, status *record.Status) (*summary.Summary, error) {
	run, err := planned.AsRun(ctx, 0, len(planned.Plan.Steps))
	if err != nil {
		return nil, err
	}
	p := run.Plan
	site, err := readSite(ctx, run, status)
	if err != nil {
		return nil, err
	}
	s := heading(planned.Plan, status, site)
	// What each row keeps is bounded, so that no run's summary is large.
	entries := 1
	for _, step := range p.Steps {
		entries += len(step.Run)
	}
	room := rows.Room{VMs: max(10_000/entries, 10), HeatLines: min(1000/entries/8*8, 40)}
	mostBins, mostCloseUps := min(max(40_000/entries, 60), 400), min(500/entries/2*2, 40)

	var (
		// Each step leaves these to the next.
		passes  rows.Passes
		written findings.Written
		// These gather from all steps.
		held     []summary.Expectation
		cases    []findings.Case
		reboots  []window.Reboot
		restarts []window.Restart
		freed    = map[string]time.Time{}
		trials   = map[int]summary.Trial{}
	)
	for i := range p.Steps {
		step := &p.Steps[i]
		begun, err := window.Begin(ctx, run, status, i)
		if err != nil {
			return nil, err
		} else if begun == nil {
			held = append(held, expect.NotBegun(step)...)
			continue
		}
		windows, err := window.Find(ctx, run, *begun, site.places, mostBins)
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", step.Name(), err)
		}
		sums, err := measure.Read(ctx, run, windows)
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", step.Name(), err)
		}
		loads := sums.Results()
		results, passesLeft := rows.Of(loads, impacts.Of(loads, mostCloseUps), passes, room)
		writtenLeft, reread := written.After(sums.Loads)
		held = append(held, expect.OfEachVM(loads)...)
		cases = append(cases, findings.OfStep(site.Fleet, loads, results, reread)...)
		if step.Search != nil {
			trials[i] = search.Judge(windows, loads, results, endedEarly(planned, run, i))
		}

		passes, written = passesLeft, writtenLeft
		reboots, restarts = append(reboots, windows.Reboots...), append(restarts, windows.Restarts...)
		for vm, from := range windows.Freed {
			freed[vm] = cmp.Or(freed[vm], from)
		}
		s.Results, s.Failures = append(s.Results, results...), withErrors(s.Failures, sums.Errors)
		s.Steps = append(s.Steps, stepOf(step, windows, sums, site.storage))
	}
	s.StartedAt, s.EndedAt = ends(s.Steps, status)
	s.Moves = site.places.Moves(p.VMs(), freed)
	if s.Searches = searches(planned.Plan, status, trials, s.Results); s.Searches != nil {
		s.Results, held = search.Settle(s.Searches, s.Results, held)
		cases = findings.OfSearches(s.Searches, s.Results, cases)
	}
	repeated, figures := points.Of(p, s.Results)
	s.Points, s.Sweeps = figures, points.Sweeps(p, repeated)
	s.Headlines = points.Headlines(repeated, s.Views)
	s.Expectations = expect.OfLoads(held, s.Results, s.Views)
	s.Findings = findings.List(&findings.Run{Fleet: site.Fleet, Moves: s.Moves, Reboots: reboots, Restarts: restarts, Located: len(site.places) > 0}, cases)
	return s, nil
}

// heading is the part of a summary that needs no step.
func heading(p *plan.Plan, status *record.Status, site *site) *summary.Summary {
	s := &summary.Summary{
		Format: record.Format, RunID: p.RunID, Name: p.Name, Description: p.Description, RunLabel: p.RunLabel,
		Status: status.State, Failures: slices.Clone(status.Failures), Stop: status.Stop,
		Platform: p.Platform, Nodes: p.Nodes, VMs: len(p.VMs()), Params: p.Params, Labels: p.Labels,
		Results: []summary.Row{}, Steps: []summary.Step{}, StepsPlanned: len(p.Steps),
		Setup: setup.Of(p, site.Facts, site.manifests), PlatformFacts: site.platform,
	}
	used := map[string]bool{}
	for _, vm := range p.VMs() {
		facts := site.Facts[vm.Name]
		used[vm.Node], s.EmulatedCPU = true, s.EmulatedCPU || facts.EmulatedCPU
		if len(facts.Earlier) > len(s.EarlierRuns) {
			s.WarmFleet, s.EarlierRuns = true, facts.Earlier
		}
	}
	s.NodesUsed = len(used)
	return s
}

func stepOf(planned *plan.Step, w *window.Step, sums *measure.Step, storage storageSide) summary.Step {
	step := summary.Step{
		Name: planned.Name(), Index: w.Index, StartedAt: w.StartedAt, Seconds: w.Seconds, WarmupS: planned.WarmupS,
		Actions: w.Actions, Platform: storage.during(w, planned.WarmupS),
		Guests: sums.Guests.Figures, Events: sums.Guests.Events, Guest: sums.Guests.Timelines, Devices: sums.Guests.Devices,
	}
	if planned.Prefill != nil {
		step.Prefill = rows.Prefill(sums.Loads[0])
	}
	return step
}

// ends gives when the run began and ended, as far as it has.
func ends(steps []summary.Step, status *record.Status) (began, ended *time.Time) {
	if len(steps) == 0 {
		return nil, nil
	}
	if last := steps[len(steps)-1]; status.State != record.Running {
		ended = new(last.StartedAt.Add(plan.Seconds(last.Seconds)))
	}
	return new(steps[0].StartedAt), ended
}

// withErrors adds each tool's message to a failed run's failures, unless one has it already.
func withErrors(failures, errors []record.Failure) []record.Failure {
	for _, e := range errors {
		if !slices.ContainsFunc(failures, func(f record.Failure) bool { return f.VM == e.VM || strings.Contains(f.Message, e.Message) }) {
			failures = append(failures, e)
		}
	}
	return failures
}
