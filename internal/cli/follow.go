package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/report"
	"hcilab/internal/run"
	"hcilab/internal/run/watch"
)

// follower is the flags of the commands that stay with a run to its end.
type follower struct{ run.Follower }

func (f *follower) addFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.StoreTimeout, "store-timeout", 10*time.Minute, "how long to bear with a store that does not answer")
	cmd.Flags().DurationVar(&f.ReportGrace, "report-grace", 2*time.Minute, "how long the fleet gets to publish its report before hcilab builds it")
}

// ready checks the flags, and shows progress on standard output.
func (f *follower) ready(cmd *cobra.Command) error {
	if f.StoreTimeout <= 0 || f.ReportGrace < 0 {
		return errors.New("--store-timeout must be above zero, and --report-grace not negative")
	}
	f.Display = watch.NewDisplay(cmd.OutOrStdout())
	return nil
}

// planned readies f for the run that Terraform describes.
func (f *follower) planned(cmd *cobra.Command) (*run.Planned, error) {
	planned, err := run.ReadPlanned(cmd.Name())
	if err != nil {
		return nil, err
	}
	return planned, f.ready(cmd)
}

// printResults follows the progress.
func printResults(cmd *cobra.Command, s *summary.Summary) error {
	fmt.Fprintln(cmd.OutOrStdout())
	return report.Table(cmd.OutOrStdout(), s)
}
