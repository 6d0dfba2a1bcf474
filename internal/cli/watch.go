package cli

import (
	"github.com/spf13/cobra"

	"hcilab/internal/run"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

func watchCommand() *cobra.Command {
	var at location
	var f follower
	var once bool
	cmd := &cobra.Command{
		Use:   "watch [RUN]",
		Short: "Follow a run until it ends",
		Long: `Show a run's step, the time left, its live rates and who is late, and then its
results. Attach at any time; Ctrl-C leaves the run going.

It exits 1 if the run failed, missed an expectation or has a critical finding.`,
		Example: `  hcilab watch --store s3://bench
  hcilab watch s3://bench/runs/oltp-20260301-101500-1a2b3c4d
  hcilab watch --once --json | jq .left_s`,
		Args: arguments(0, 1),
		RunE: at.onRun(func(cmd *cobra.Command, r *locate.Run) error {
			if err := f.ready(cmd); err != nil {
				return err
			}
			if wantsJSON(cmd) {
				f.Display = watch.NewJSONDisplay(cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
			if once {
				return f.Look(cmd.Context(), r)
			}
			sum, err := f.Watch(cmd.Context(), r)
			if err == nil && !wantsJSON(cmd) {
				err = printResults(cmd, sum)
			}
			if err != nil {
				return err
			}
			return run.Outcome(sum)
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "show the present state and exit, changing nothing")
	cmd.Flags().Bool(jsonFlag, false, "print a line of JSON for each look at the run")
	f.addFlags(cmd)
	return at.takesRuns(cmd)
}
