package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

func init() { register(watchCommand) }

func watchCommand() *cobra.Command {
	var at location
	var f follower
	var asJSON, once bool
	cmd := &cobra.Command{
		Use:   "watch [RUN]",
		Short: "Follow a run until it ends",
		Long: `Show a run's step, the time left, its live rates and who is late, and then its
results. Attach at any time; Ctrl-C leaves the run going.

It exits 1 if the run failed, missed an expectation or has a critical finding.`,
		Example: `  hcilab watch --store s3://bench
  hcilab watch s3://bench/runs/oltp-20260301-101500-1a2b3c4d
  hcilab watch --once --json | jq .left_s`,
		Args:              arguments(0, 1),
		ValidArgsFunction: at.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			run, err := at.Run(ctx, runArg(args))
			if err != nil {
				return err
			}
			display := watch.NewDisplay(out)
			if asJSON {
				display = watch.NewJSONDisplay(out, cmd.ErrOrStderr())
			}
			if run.Store, err = f.attach(run.Store, display); err != nil {
				return err
			}
			display.Say("Run " + run.Address)
			var status *record.Status
			if once || run.Local {
				status, err = lookOnce(ctx, run, display, once)
			} else {
				status, err = f.follow(ctx, run.Run, func(watch.Progress) {})
			}
			if err != nil || (once && status.State == record.Running) {
				return err
			}
			if once && status.State == record.Failed {
				return runFailed(run.Plan.RunID, status.Failures, status.Stop)
			}
			summary, err := analysis.Analyze(ctx, run.Run, status)
			if err == nil && !asJSON && !once {
				fmt.Fprintln(out)
				err = report.Table(out, summary)
			}
			if err != nil {
				return err
			}
			return outcome(summary)
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "show the present state and exit, changing nothing")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each look at the run")
	at.addFlags(cmd)
	f.addFlags(cmd)
	return cmd
}

func lookOnce(ctx context.Context, run *locate.Run, display *watch.Display, asked bool) (*record.Status, error) {
	progress, status, err := watch.New(run.Run).Look(ctx)
	if err != nil {
		return nil, err
	}
	if !asked && !status.Settled {
		return nil, onlyACopy(run, "watch")
	}
	display.Print(progress)
	return status, nil
}

// onlyACopy is the error for a command that needs the live run and was given a folder.
func onlyACopy(run *locate.Run, command string) error {
	if run.From != "" {
		return fmt.Errorf("%s is only a copy; for the run itself, use `hcilab %s %s`", run.Address, command, run.From)
	}
	return fmt.Errorf("%s is only a copy; for the run itself, name its bucket with --store or an s3:// address", run.Address)
}
