package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/setup"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// Analyze gives the summary of a named run as it stands, from its record.
func Analyze(ctx context.Context, at locate.Options, name string) (*summary.Summary, error) {
	run, err := at.Run(ctx, name)
	if err != nil {
		return nil, err
	}
	return analyze(ctx, run)
}

func analyze(ctx context.Context, run *locate.Run) (*summary.Summary, error) {
	var sum *summary.Summary
	status, err := run.Status(ctx)
	if err == nil {
		sum, err = analysis.Analyze(ctx, run.Run, status)
	}
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", run.Plan.RunID, err)
	}
	return sum, nil
}

// rebuild gives a fetched run its summary and its report, from its record.
// Those in the bucket are never read, since any guest can write them.
func rebuild(ctx context.Context, run *record.Run, status *record.Status) (*summary.Summary, error) {
	sum, err := analysis.Analyze(ctx, run, status)
	if err == nil {
		err = storeReport(ctx, run.Store, sum)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot build the report: %w", err)
	}
	return sum, nil
}

// reportDamage stands in for a report that cannot be built, so that the folder
// still says what became of the run. A run without figures has failed.
func reportDamage(ctx context.Context, run *record.Run, status *record.Status, cause error) (*summary.Summary, error) {
	p := run.Plan
	s := &summary.Summary{
		Format: record.Format, RunID: p.RunID, Name: p.Name, RunLabel: p.RunLabel, Labels: p.Labels, Params: p.Params,
		Platform: p.Platform, Nodes: p.Nodes, VMs: len(p.VMs()), Setup: setup.Of(p, nil, nil), Status: record.Failed, Stop: status.Stop,
		Failures: append(status.Failures, record.Failure{At: run.Store.Now().UTC(), Message: cause.Error()}),
		Findings: []summary.Finding{}, Expectations: []summary.Expectation{}, Results: []summary.Row{},
	}
	if err := storeReport(ctx, run.Store, s); err != nil {
		return nil, errors.Join(cause, err)
	}
	return s, nil
}

func storeReport(ctx context.Context, to store.Store, s *summary.Summary) error {
	var sum, page bytes.Buffer
	if err := errors.Join(ctx.Err(), report.JSON(&sum, s), report.HTML(&page, s)); err != nil {
		return err
	}
	return errors.Join(to.Put(ctx, record.SummaryKey, sum.Bytes()), to.Put(ctx, record.ReportKey, page.Bytes()))
}
