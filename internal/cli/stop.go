package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

func init() { register(stopCommand) }

func stopCommand() *cobra.Command {
	var at location
	var reason string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "stop RUN",
		Short: "End a run early, keeping what it has measured",
		Long: `Ask the fleet to end its loads, upload what it has measured and publish its
report. The run then counts as failed, since it did not do all of its plan. The
VMs stay until "terraform destroy".`,
		Example:           `  hcilab stop latest --store s3://bench --reason "wrong container"`,
		Args:              arguments(1, 1),
		ValidArgsFunction: at.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			run, err := at.Run(ctx, args[0])
			if err != nil {
				return err
			}
			if run.Local {
				return onlyACopy(run, "stop")
			}
			status, err := run.Status(ctx)
			if err != nil {
				return err
			}
			stored, err := run.Failures(ctx)
			if err != nil {
				return err
			}
			// VMs that only seem dead may come back, so silence alone is no reason to hold the stop.
			ended := status.State == record.Complete || len(stored) > 0
			requested := !ended && status.Stop == nil
			if requested {
				if err := store.PutJSON(ctx, run.Store, record.StopKey, record.Stop{At: run.Store.Now().UTC(), Reason: reason}); err != nil {
					return err
				}
			}
			switch id := run.Plan.RunID; {
			case asJSON:
				return printJSON(out, map[string]any{"run_id": id, "status": status.State, "stop_requested": requested})
			case requested:
				fmt.Fprintf(out, "Asked %s to stop. To see it end: hcilab watch %s\n", id, run.Address)
			case status.Stop != nil:
				fmt.Fprintf(out, "%s has already been asked to stop.\n", id)
			default:
				fmt.Fprintf(out, "%s has already ended (%s), so there is nothing to stop.\n", id, status.State)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the report")
	addJSONFlag(cmd, &asJSON)
	at.addFlags(cmd)
	return cmd
}
