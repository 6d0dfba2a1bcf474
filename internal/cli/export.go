package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/plan/export"
	"hcilab/internal/render/plain"
)

func init() { register(exportCommand) }

func exportCommand() *cobra.Command {
	var at location
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export RUN DIR",
		Short: "Write back a run's blueprint, job files and params",
		Long: `Write a run's blueprint, job files and params into DIR, so that someone else can
run the same experiment. No existing file is replaced.`,
		Example:           `  hcilab export latest oltp-for-review`,
		Args:              arguments(2, 2),
		ValidArgsFunction: at.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := at.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(args[1])
			if err != nil {
				return err
			}
			result, err := export.Write(run.Plan, dir)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if asJSON {
				return printJSON(out, result)
			}
			for _, name := range result.Files {
				fmt.Fprintln(out, plain.Line(filepath.Join(args[1], name)))
			}
			fmt.Fprintf(out, "\nTo run it again, give an environment %d nodes and:\n  blueprint   = %q\n  params_file = %q\n", len(result.Nodes), result.Folder, result.ParamsFile)
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	at.addFlags(cmd)
	return cmd
}
