package cli

import (
	"github.com/spf13/cobra"

	"hcilab/internal/analysis"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
	"hcilab/internal/workload/outputs"
)

func summarizeCommand() *cobra.Command {
	var together bool
	cmd := &cobra.Command{
		Use:   "summarize PATH...",
		Short: "Merge the raw output of fio, pgbench or vdbench",
		Long: `Give a fleet's figures from output that you already have: fio JSON, pgbench's
output and logs, or a vdbench folder.

Each PATH, a file or a folder, is one VM; so is each server in a fio client's
output, and pgbench's output with its logs. Jobs of one name are merged if they
ran at the same time. A fleet's percentiles come from merged histograms (fio's
json+, pgbench's --log), and are unavailable without those.`,
		Example: `  hcilab summarize vm1.json vm2.json vm3.json
  hcilab summarize --json vdbench/host-*/`,
		Args: arguments(1, anyNumber),
		RunE: func(cmd *cobra.Command, args []string) error {
			vms, err := outputs.Read(args)
			if err != nil {
				return err
			}
			if together {
				outputs.IgnoreClocks(vms)
			}
			rows, err := analysis.FromTotals(vms)
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, map[string]any{"format": record.Format, "results": rows}, err)
			}
			return report.Rows(cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().BoolVar(&together, "together", false, "take it that the VMs ran at the same time, whatever their clocks say")
	addJSONFlag(cmd)
	return cmd
}
