package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/plan/export"
	"hcilab/internal/render/plain"
	"hcilab/internal/store/locate"
)

func exportCommand() *cobra.Command {
	var at location
	cmd := &cobra.Command{
		Use:   "export RUN DIR",
		Short: "Write back a run's blueprint, job files and params",
		Long: `Write a run's blueprint, job files and params into DIR, so that someone else can
run the same experiment. No existing file is replaced.`,
		Example: `  hcilab export latest oltp-for-review`,
		Args:    arguments(2, 2),
		RunE: at.onRun(func(cmd *cobra.Command, r *locate.Run) error {
			dir := cmd.Flags().Arg(1)
			result, err := export.Write(r.Plan, dir)
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, result, err)
			}
			printFiles(cmd, dir, result.Files)
			return printf(cmd, "\nTo run it again, give an environment %d nodes and:\n  blueprint   = %q\n  params_file = %q\n", len(result.Nodes), result.Folder, result.ParamsFile)
		}),
	}
	addJSONFlag(cmd)
	return at.takesRuns(cmd)
}

func printFiles(cmd *cobra.Command, dir string, names []string) {
	for _, name := range names {
		fmt.Fprintln(cmd.OutOrStdout(), plain.Line(filepath.Join(dir, name)))
	}
}
