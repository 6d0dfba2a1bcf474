package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/run"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

const guardFlag = "guard"

func restoreCommand() *cobra.Command {
	var results string
	var limit time.Duration
	var guard bool
	cmd := &cobra.Command{
		Use:   "restore",
		Short: "Put back the power and maintenance that a fault experiment left",
		Long: `Power on the nodes and VMs, and end the maintenance, that an hcilab which died
left behind, from the journal in its results folder. It needs no store, but does
need the platform's login, and HCILAB_BMC_USERNAME and HCILAB_BMC_PASSWORD.

It leaves alone a run whose hcilab is still alive.`,
		Example: `  hcilab restore --results environments/nutanix/results`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit <= 0 {
				return errors.New("--timeout must be above zero")
			}
			if _, err := os.Stat(results); err != nil {
				return fmt.Errorf("%w; give the module's results_dir with --results", err)
			}
			var lifeline io.Reader
			if guard {
				lifeline = cmd.InOrStdin()
			}
			return run.Restore(cmd.Context(), results, limit, lifeline, watch.NewDisplay(cmd.OutOrStdout()).Say)
		},
	}
	cmd.Flags().StringVar(&results, "results", locate.DefaultFolder, "the results `folder` of the apply")
	cmd.Flags().DurationVar(&limit, "timeout", run.RestoreLimit, "how long to keep trying a platform or BMC that does not answer")
	cmd.Flags().BoolVar(&guard, guardFlag, false, "wait for standard input to end, then put back the nodes alone")
	cmd.Flags().Lookup(guardFlag).Hidden = true
	return cmd
}
