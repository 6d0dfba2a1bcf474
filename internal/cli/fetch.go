package cli

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

func init() { register(fetchCommand) }

func fetchCommand() *cobra.Command {
	var at location
	var results string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "fetch [RUN]",
		Short: "Copy a run from the bucket to a folder",
		Long: `Copy a run's whole record to a folder of its own, and build summary.json and
report.html from it, also while it runs or after it failed. Fetching again copies
only what is new.`,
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
			// The id names the folder, so another run's id would overwrite that run's copy.
			id := run.Plan.RunID
			if id != path.Base(run.Address) || strings.EqualFold(id, locate.Latest) {
				return fmt.Errorf("the plan at %s gives the run's id as %s, so it has been rewritten or moved; put the run's own plan.json back, or move the run to the folder of its id", run.Address, id)
			}
			if err := checkWritable(results); err != nil {
				return err
			}
			display := watch.NewDisplay(cmd.ErrOrStderr())
			run.Store = watch.Patient(run.Store, 5*time.Minute, display.Say)
			dir := filepath.Join(results, id)
			if err := watch.Fetch(ctx, run, nil, dir, display); err != nil {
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
			if _, err := rebuild(ctx, local.Run, status); err != nil {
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
