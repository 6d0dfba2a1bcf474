package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/plan/export"
)

func init() { register(newCommand) }

func newCommand() *cobra.Command {
	var from string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a blueprint of your own",
		Long: `Make the folder NAME, with a copy of a blueprint and its job files, and the schema
that gives editors completion. NAME may be a path. No existing file is replaced.`,
		Example: `  hcilab new billing-db --from oltp
  hcilab new blueprints/nightly --from ../shared/weekly`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			started, err := export.Start(dir, from)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if asJSON {
				return printJSON(out, started)
			}
			for _, name := range started.Files {
				fmt.Fprintln(out, filepath.Join(args[0], name))
			}
			fmt.Fprintf(out, "\nEdit %s. In hcilab's folder, these check it and try it on local VMs, with any params in its small.yaml:\n"+
				"  make check BLUEPRINT=%s\n  make demo BLUEPRINT=%[2]s\nFor a cluster, put this in terraform.tfvars:\n  blueprint = %[2]q\n",
				filepath.Join(args[0], export.BlueprintFile), dir)
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "smoke", "the `blueprint` to copy: one of the catalogue, or a folder")
	completeFlag(cmd, "from", export.Catalogue()...)
	addJSONFlag(cmd, &asJSON)
	return cmd
}
