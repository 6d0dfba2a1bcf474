package cli

import (
	"github.com/spf13/cobra"

	"hcilab/internal/run"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

func fetchCommand() *cobra.Command {
	var at location
	var results string
	cmd := &cobra.Command{
		Use:   "fetch [RUN]",
		Short: "Copy a run from the bucket to a folder",
		Long: `Copy a run's whole record to a folder of its own, and build summary.json and
report.html from it, also while it runs or after it failed. Fetching again copies
only what is new.`,
		Example: `  hcilab fetch --store s3://bench
  hcilab fetch s3://bench/runs/latest --results /srv/benchmarks`,
		Args: arguments(0, 1),
		RunE: at.onRun(func(cmd *cobra.Command, r *locate.Run) error {
			fetched, err := run.Fetch(cmd.Context(), r, results, watch.NewDisplay(cmd.ErrOrStderr()))
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, fetched, err)
			}
			return printf(cmd, "Fetched %s (%s).\nReport: %s\n", fetched.RunID, fetched.Status, fetched.Report)
		}),
	}
	cmd.Flags().StringVar(&results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	addJSONFlag(cmd)
	return at.takesRuns(cmd)
}
