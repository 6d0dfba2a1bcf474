package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"github.com/spf13/cobra"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

func init() { register(waitCommand) }

func waitCommand() *cobra.Command {
	var f follower
	var results string
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait for the run that Terraform has just created",
		Long: `Store the plan, carry out the run's actions, record the platform, and show progress
until the run ends; then fetch it and print its results. "terraform apply" runs
this; by hand, use watch and fetch.

HCILAB_PLAN holds the experiment module's plan_gz. HCILAB_STORE and HCILAB_PLATFORM
give the store and the fleet, each as a JSON file's path or its text.
It exits 1 if the run failed, missed an expectation or has a critical finding.`,
		Example: `  HCILAB_PLAN=$(terraform output -raw plan_gz) HCILAB_STORE=store.json hcilab wait --results results`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := f.plannedRun(cmd)
			if err != nil {
				return err
			}
			err = f.wait(cmd.Context(), cmd.OutOrStdout(), run, results)
			if err != nil && !errors.As(err, &verdict{}) {
				fmt.Fprintf(cmd.ErrOrStderr(), "What the fleet measures is kept in the bucket: hcilab fetch %s\n", run.Address)
			}
			return errors.Join(err, f.unrestored)
		},
	}
	cmd.Flags().StringVar(&results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	f.addFlags(cmd)
	return cmd
}

func (f *follower) wait(ctx context.Context, out io.Writer, run *plannedRun, results string) error {
	// A folder that cannot be written should show now, and not after hours.
	if err := checkWritable(results); err != nil {
		return err
	}
	f.display.Say(fmt.Sprintf("Run %s: %d VMs, %d steps, stored at %s", run.Plan.RunID, len(run.Plan.VMs()), len(run.Plan.Steps), run.Address))
	status, _, err := f.operate(ctx, run, results)
	if err != nil {
		return err
	}
	dir := filepath.Join(results, run.Plan.RunID)
	if err := watch.Fetch(ctx, run.Run, run.text, dir, f.display); err != nil {
		return err
	}
	if err := watch.PointLatest(results, run.Plan.RunID); err != nil {
		f.display.Say(err.Error())
	}
	local := &record.Run{Store: store.Dir(dir), Plan: run.Plan}
	summary, err := rebuild(ctx, local, status)
	if err != nil {
		if summary, err = reportDamage(ctx, local, status, err); err != nil {
			return err
		}
	}
	if err := f.publish(ctx, local.Store, run); err != nil {
		f.display.Say("The report that was built here could not be stored in the bucket: " + err.Error())
	}
	fmt.Fprintln(out)
	if err := report.Table(out, summary); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nReport: %s\n", filepath.Join(dir, record.ReportKey))
	return outcome(summary)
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

// publish gives those who read the bucket the plan and the report that the folder has.
func (f *follower) publish(ctx context.Context, folder store.Store, run *plannedRun) error {
	reported, err := holds(ctx, run.Store, record.ReportKey)
	if err != nil {
		return err
	}
	stored, err := run.Store.Get(ctx, record.PlanKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	keys := []string{record.SummaryKey, record.ReportKey}
	if p, err := plan.Parse(stored); err != nil || !reflect.DeepEqual(p, run.Plan) {
		f.display.Say("The plan in the bucket had been rewritten. The run is judged by Terraform's, which replaces it.")
		keys = append(keys, record.PlanKey)
	}
	for _, key := range keys {
		data, err := folder.Get(ctx, key)
		if err != nil {
			return err
		}
		if err := run.Store.Put(ctx, key, data); err != nil {
			return err
		}
	}
	if !reported {
		f.display.Say("The fleet published no report, so it was built here and stored in the bucket.")
	}
	return nil
}
