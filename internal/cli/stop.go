package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"hcilab/internal/run"
	"hcilab/internal/store/locate"
)

func stopCommand() *cobra.Command {
	var at location
	var reason string
	cmd := &cobra.Command{
		Use:   "stop RUN",
		Short: "End a run early, keeping what it has measured",
		Long: `Ask the fleet to end its loads, upload what it has measured and publish its
report. The run then counts as failed, since it did not do all of its plan. The
VMs stay until "terraform destroy".`,
		Example: `  hcilab stop latest --store s3://bench --reason "wrong container"`,
		Args:    arguments(1, 1),
		RunE: at.onRun(func(cmd *cobra.Command, r *locate.Run) error {
			s, err := run.Stop(cmd.Context(), r, reason)
			switch out := cmd.OutOrStdout(); {
			case err != nil || wantsJSON(cmd):
				return answer(cmd, s, err)
			case s.Requested:
				fmt.Fprintf(out, "Asked %s to stop. To see it end: hcilab watch %s\n", s.RunID, r.Address)
			case s.Earlier:
				fmt.Fprintf(out, "%s has already been asked to stop.\n", s.RunID)
			default:
				fmt.Fprintf(out, "%s has already ended (%s), so there is nothing to stop.\n", s.RunID, s.Status)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the report")
	addJSONFlag(cmd)
	return at.takesRuns(cmd)
}
