package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hcilab/internal/run"
	"hcilab/internal/store/locate"
)

func waitCommand() *cobra.Command {
	var f follower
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
			planned, err := f.planned(cmd)
			if err != nil {
				return err
			}
			f.Guard = []string{"restore", "--" + guardFlag, "--results", f.Results}
			ended, err := f.Wait(cmd.Context(), planned)
			if err == nil {
				err = printResults(cmd, ended.Summary)
			}
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "What the fleet measures is kept in the bucket: hcilab fetch %s\n", planned.Address)
				return errors.Join(err, ended.Unrestored)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "\nReport: %s\n", ended.Report)
			return errors.Join(run.Outcome(ended.Summary), ended.Unrestored)
		},
	}
	cmd.Flags().StringVar(&f.Results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	f.addFlags(cmd)
	return cmd
}
