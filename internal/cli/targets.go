package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hcilab/internal/figure/unit"
	"hcilab/internal/run"
	"hcilab/internal/store/locate"
)

func targetsCommand() *cobra.Command {
	var at location
	var output string
	cmd := &cobra.Command{
		Use:   "targets [RUN]",
		Short: "Write a run's exporters as a Prometheus file_sd list",
		Long: `Write the exporters of a run's VMs as a list for Prometheus's file_sd_configs.
The run needs exporters = true. A VM is listed once it has joined the run.`,
		Example: "  hcilab targets latest --store s3://bucket/lab --output /etc/prometheus/hcilab.json",
		Args:    arguments(0, 1),
		RunE: at.onRun(func(cmd *cobra.Command, r *locate.Run) error {
			groups, absent, err := run.Targets(cmd.Context(), r.Run)
			if err != nil {
				return err
			}
			if len(absent) > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "hcilab: left out %s, with no address yet; run this again when all have joined\n", unit.Names(absent))
			}
			return writeTo(cmd, output, func(w io.Writer) error { return printJSON(w, groups) })
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "replace this `file` in one step, so that Prometheus never reads half of it")
	return at.takesRuns(cmd)
}
