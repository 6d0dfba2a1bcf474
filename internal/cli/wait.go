package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis"
	"hcilab/internal/findings"
	"hcilab/internal/locate"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/report"
	"hcilab/internal/store"
	"hcilab/internal/watch"
)

func init() { register(waitCommand) }

const planVariable = "HCILAB_PLAN"

func waitCommand() *cobra.Command {
	var f follower
	var results string
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait for the run that Terraform has just created",
		Long: `Store the plan, show the run's progress until it ends, fetch it and print its
results. "terraform apply" runs this; by hand, use watch and fetch.

HCILAB_PLAN holds the experiment module's plan_gz, and HCILAB_STORE the store
as JSON. It exits 1 if the run failed or missed an expectation.`,
		Example: `  HCILAB_PLAN=$(terraform output -raw plan_gz) HCILAB_STORE=store.json hcilab wait --results results`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, text, err := plannedRun()
			if err != nil {
				return err
			}
			if err := f.attach(run.Run, watch.NewDisplay(cmd.OutOrStdout())); err != nil {
				return err
			}
			if err := storePlan(cmd.Context(), run.Store, text); err != nil {
				return err
			}
			err = f.wait(cmd.Context(), cmd.OutOrStdout(), run, results)
			if err != nil && !errors.As(err, &verdict{}) {
				fmt.Fprintf(cmd.ErrOrStderr(), "The run does not depend on this command. Get its results with: hcilab fetch %s\n", run.Address)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	f.addFlags(cmd)
	return cmd
}

// plannedRun is the run that the environment describes, and its plan as JSON.
func plannedRun() (*locate.Run, []byte, error) {
	if os.Getenv(planVariable) == "" || os.Getenv(locate.StoreVariable) == "" {
		return nil, nil, fmt.Errorf("wait needs %s and %s, which Terraform sets; to follow a run by hand, use `hcilab watch`", planVariable, locate.StoreVariable)
	}
	text, err := unpack(os.Getenv(planVariable))
	if err != nil {
		return nil, nil, fmt.Errorf("%s must be the experiment module's plan_gz, which is gzip in base64: %w", planVariable, err)
	}
	p, err := plan.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	shelf, err := locate.Options{}.Open()
	if err != nil {
		return nil, nil, err
	}
	if shelf.Local {
		return nil, nil, fmt.Errorf("%s names a folder, and wait needs the fleet's bucket", locate.StoreVariable)
	}
	return &locate.Run{Run: &record.Run{Store: store.Sub(shelf.Store, p.RunID), Plan: p}, Address: shelf.Address + "/" + p.RunID}, text, nil
}

func unpack(encoded string) ([]byte, error) {
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// storePlan never rewrites a plan: the deadline for the first VM runs from its time.
func storePlan(ctx context.Context, s store.Store, text []byte) error {
	_, err := s.Get(ctx, record.PlanKey)
	if errors.Is(err, store.ErrNotFound) {
		return s.Put(ctx, record.PlanKey, text)
	}
	return err
}

func (f *follower) wait(ctx context.Context, out io.Writer, run *locate.Run, results string) error {
	// A folder that cannot be written should show now, and not after hours.
	if err := checkWritable(results); err != nil {
		return err
	}
	f.display.Say(fmt.Sprintf("Run %s: %d VMs, %d steps, stored at %s", run.Plan.RunID, len(run.Plan.VMs()), len(run.Plan.Steps), run.Address))
	status, err := f.follow(ctx, run.Run)
	if err != nil {
		return err
	}
	dir := filepath.Join(results, run.Plan.RunID)
	if err := watch.Fetch(ctx, run, dir, f.display); err != nil {
		return err
	}
	if err := watch.PointLatest(results, run.Plan.RunID); err != nil {
		f.display.Say(err.Error())
	}
	local := &record.Run{Store: store.Dir(dir), Plan: run.Plan}
	summary, built, err := ensureReport(ctx, local, status)
	if err != nil {
		if summary, err = reportDamage(ctx, local, status, err); err != nil {
			return err
		}
	}
	if built {
		if err := copyReport(ctx, local.Store, run.Store); err != nil {
			f.display.Say("The fleet published no report, and the one built here could not be stored in the bucket: " + err.Error())
		} else {
			f.display.Say("The fleet published no report, so it was built here and stored in the bucket.")
		}
	}
	fmt.Fprintln(out)
	if err := report.Table(out, summary); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nReport: %s\n", filepath.Join(dir, record.ReportKey))
	return outcome(summary)
}

// reportDamage stands in for a report that cannot be built, so that the folder
// still says what became of the run. A run without figures has failed.
func reportDamage(ctx context.Context, run *record.Run, status *record.Status, cause error) (*analysis.Summary, error) {
	p := run.Plan
	s := &analysis.Summary{
		Format: record.Format, RunID: p.RunID, Name: p.Name, RunLabel: p.RunLabel, Labels: p.Labels, Params: p.Params,
		Platform: p.Platform, Nodes: p.Nodes, VMs: len(p.VMs()), Plan: p, Status: record.Failed, Stop: status.Stop,
		Failures: append(status.Failures, record.Failure{At: run.Store.Now().UTC(), Message: cause.Error()}),
		Findings: []findings.Finding{}, Expectations: []analysis.Expectation{}, Results: []analysis.Row{},
	}
	var summary, page bytes.Buffer
	err := errors.Join(ctx.Err(), report.JSON(&summary, s), report.HTML(&page, s))
	if err == nil {
		err = errors.Join(run.Store.Put(ctx, record.SummaryKey, summary.Bytes()), run.Store.Put(ctx, record.ReportKey, page.Bytes()))
	}
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	return s, nil
}

func checkWritable(dir string) error {
	var f *os.File
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		f, err = os.CreateTemp(dir, ".probe-")
	}
	if err != nil {
		return fmt.Errorf("the results folder cannot be written: %w; choose another", err)
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func copyReport(ctx context.Context, from, to store.Store) error {
	for _, key := range []string{record.SummaryKey, record.ReportKey} {
		data, err := from.Get(ctx, key)
		if err != nil {
			return err
		}
		if err := to.Put(ctx, key, data); err != nil {
			return err
		}
	}
	return nil
}
