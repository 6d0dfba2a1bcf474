package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/locate"
	"hcilab/internal/record"
	"hcilab/internal/watch"
)

func init() { register(fetchCommand) }

func fetchCommand() *cobra.Command {
	var at location
	var results string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "fetch [RUN]",
		Short: "Copy a run from the bucket to a folder",
		Long: `Copy a run's whole record to a folder of its own, with summary.json and
report.html, also while it runs or after it failed. Fetching again copies only
what is new.`,
		Example: `  hcilab fetch --store s3://bench
  hcilab fetch s3://bench/runs/latest --results /srv/benchmarks`,
		Args:              arguments(0, 1),
		ValidArgsFunction: at.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			run, err := at.Run(ctx, runArg(args))
			if err != nil {
				return err
			}
			if run.Local {
				return onlyACopy(run, "fetch")
			}
			if err := checkWritable(results); err != nil {
				return err
			}
			display, id := watch.NewDisplay(cmd.ErrOrStderr()), run.Plan.RunID
			run.Store = watch.Patient(run.Store, 5*time.Minute, display.Say)
			dir := filepath.Join(results, id)
			reported, err := watch.Fetch(ctx, run, dir, display)
			if err != nil {
				return err
			}
			if last, err := os.Readlink(filepath.Join(results, locate.Latest)); err != nil || locate.Stamp(last) <= locate.Stamp(id) {
				if err := watch.PointLatest(results, id); err != nil {
					display.Say(err.Error())
				}
			}
			local, err := locate.Folder(ctx, dir)
			if err != nil {
				return err
			}
			status, err := local.Status(ctx)
			if err != nil {
				return err
			}
			if _, _, err := ensureReport(ctx, local.Run, status, !reported); err != nil {
				return err
			}
			page := filepath.Join(dir, record.ReportKey)
			if asJSON {
				return printJSON(out, map[string]string{"run_id": id, "status": status.State, "folder": dir, "report": page})
			}
			fmt.Fprintf(out, "Fetched %s (%s).\nReport: %s\n", id, status.State, page)
			return nil
		},
	}
	cmd.Flags().StringVar(&results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	addJSONFlag(cmd, &asJSON)
	at.addFlags(cmd)
	return cmd
}
