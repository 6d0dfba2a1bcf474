// Package analysis turns a run's stored record into its figures.
//
// Throughout, a nil figure is one that is not known. Times are seconds from the
// start of the step.
package analysis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// analyzer holds what lasts from step to step.
type analyzer struct {
	run      *record.Run
	summary  *summary.Summary
	findings *findings.Set
	places   places
	storage  storageSide
	written  written
	// passes is what the last step left of each.
	passes map[readSet]float64
	// mostVMs and mostBins bound what each row keeps, so that no run's summary is large.
	mostVMs, mostBins int
}

// Analyze computes a run's figures from its record, whatever state it is in.
// It holds one VM's series at a time.
func Analyze(ctx context.Context, run *record.Run, status *record.Status) (*summary.Summary, error) {
	p := run.Plan
	s := &summary.Summary{
		Format: record.Format, RunID: p.RunID, Name: p.Name, Description: p.Description, RunLabel: p.RunLabel,
		Status: status.State, Failures: slices.Clone(status.Failures), Stop: status.Stop,
		Platform: p.Platform, Nodes: p.Nodes, VMs: len(p.VMs()), Params: p.Params, Labels: p.Labels,
		Expectations: []summary.Expectation{}, Results: []summary.Row{}, Steps: []summary.Step{}, StepsPlanned: len(p.Steps),
		Plan: p, Facts: map[string]record.Facts{}, Manifests: map[string]record.Manifest{},
	}
	used := map[string]bool{}
	for _, vm := range p.VMs() {
		used[vm.Node] = true
	}
	s.NodesUsed = len(used)
	rows := 1
	for _, step := range p.Steps {
		rows += len(step.Run)
	}
	a := &analyzer{
		run: run, summary: s, findings: findings.New(p), places: places{free: map[string]time.Time{}}, storage: storageSide{},
		written: written{}, mostVMs: max(10_000/rows, 10), mostBins: min(max(40_000/rows, 60), 400),
	}
	if err := a.readFacts(ctx); err != nil {
		return nil, err
	}
	if err := a.readPlatform(ctx); err != nil {
		return nil, err
	}
	for i, step := range p.Steps {
		start, err := record.Optional[record.Start](ctx, run, record.StartKey(i))
		if err != nil {
			return nil, err
		}
		if start == nil && (s.Status == record.Complete || i < status.Started-1) {
			return nil, missing(record.StartKey(i))
		} else if start == nil {
			a.skip(step)
		} else if err := a.step(ctx, i, start.At, s.Status == record.Complete || i < status.Started-1); err != nil {
			return nil, fmt.Errorf("step %s: %w", step.Name(), err)
		}
	}
	if n := len(s.Steps); n > 0 {
		s.StartedAt = &s.Steps[0].StartedAt
		if end := s.Steps[n-1].StartedAt.Add(plan.Seconds(s.Steps[n-1].Seconds)); s.Status != record.Running {
			s.EndedAt = &end
		}
	}
	a.checkPlaces()
	s.Findings = a.findings.List()
	s.Points = points(p, s.Results)
	s.Sweeps = sweeps(p, s.Points)
	s.Headlines = headlines(s)
	judgeLoads(s)
	return s, nil
}

func (a *analyzer) readFacts(ctx context.Context) error {
	s := a.summary
	var absent []string
	for _, vm := range s.Plan.VMs() {
		facts, err := record.Optional[record.Facts](ctx, a.run, record.VMKey(record.FactsFolder, vm.Name))
		if err != nil {
			return err
		}
		if facts == nil {
			absent = append(absent, vm.Name)
			continue
		}
		s.Facts[vm.Name] = *facts
		s.EmulatedCPU = s.EmulatedCPU || facts.EmulatedCPU
		if len(facts.Earlier) > len(s.EarlierRuns) {
			s.WarmFleet, s.EarlierRuns = true, facts.Earlier
		}
		if _, have := s.Manifests[facts.Image]; have || facts.Image == "" {
			continue
		}
		manifest, err := record.Optional[record.Manifest](ctx, a.run, record.ImageKey(facts.Image))
		if err != nil {
			return err
		}
		if manifest != nil {
			s.Manifests[facts.Image] = *manifest
		}
	}
	a.findings.Guests(s.Facts)
	if s.Status != record.Running {
		a.findings.Absent(absent)
	}
	return nil
}

// skip accounts for the expectations of a step that never began.
func (a *analyzer) skip(step plan.Step) {
	for _, entry := range step.Run {
		for _, e := range entry.Expect {
			x := summary.Expectation{Result: rowName(step.Name(), entry), Expect: e, Text: expectText(e), Verdict: summary.Unmeasured, Detail: "the step did not begin"}
			a.summary.Expectations = append(a.summary.Expectations, x)
		}
	}
}

// keepErrors adds a tool's message to a failed run's failures, unless one has it already.
func (a *analyzer) keepErrors(step *summary.Step, result *record.Result) {
	s := a.summary
	for _, e := range result.Entries {
		has := func(f record.Failure) bool { return f.VM == result.VM || strings.Contains(f.Message, e.Error) }
		if e.Error != "" && !slices.ContainsFunc(s.Failures, has) {
			at := step.StartedAt.Add(plan.Seconds(float64(e.EndMs) / second))
			s.Failures = append(s.Failures, record.Failure{VM: result.VM, Step: step.Name, At: at, Message: e.Error})
		}
	}
}

func rowName(step string, e plan.Entry) string { return step + "/" + e.Name }
