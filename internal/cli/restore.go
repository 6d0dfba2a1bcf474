package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/drivers"
	"hcilab/internal/run/operator"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

func init() { register(restoreCommand) }

const guardFlag = "guard"

func restoreCommand() *cobra.Command {
	r := operator.Restorer{NewDriver: drivers.New}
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
			if r.Limit <= 0 {
				return errors.New("--timeout must be above zero")
			}
			if _, err := os.Stat(r.Results); err != nil {
				return fmt.Errorf("%w; give the module's results_dir with --results", err)
			}
			if r.NodesOnly {
				_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // any end of it means that the parent has gone
				time.Sleep(200 * time.Millisecond)          // a dying process may close its pipe before its lock
			}
			r.Say = watch.NewDisplay(cmd.OutOrStdout()).Say
			owing, err := r.Restore(cmd.Context())
			if err == nil && owing == 0 {
				r.Say("There is nothing to put back in " + r.Results + ".")
			} else if err == nil {
				r.Say("Done.")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&r.Results, "results", locate.DefaultFolder, "the results `folder` of the apply")
	cmd.Flags().DurationVar(&r.Limit, "timeout", 30*time.Minute, "how long to keep trying a platform or BMC that does not answer")
	cmd.Flags().BoolVar(&r.NodesOnly, guardFlag, false, "wait for standard input to end, then put back the nodes alone")
	cmd.Flags().Lookup(guardFlag).Hidden = true
	return cmd
}
