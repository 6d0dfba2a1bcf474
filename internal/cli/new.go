package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/plan/export"
)

func newCommand() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a blueprint of your own",
		Long: `Make the folder NAME, with a copy of a blueprint and its job files, and the schema
that gives editors completion. NAME may be a path. No existing file is replaced.`,
		Example: `  hcilab new billing-db --from oltp
  hcilab new blueprints/nightly --from ../shared/weekly`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			started, err := export.Start(args[0], from)
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, started, err)
			}
			printFiles(cmd, args[0], started.Files)
			return printf(cmd, "\nEdit %s, and check it:\n  hcilab check %s\nIn hcilab's folder, this tries it on local VMs, with any params in its small.yaml:\n"+
				"  make demo BLUEPRINT=%[2]s\nFor a cluster, put this in terraform.tfvars:\n  blueprint = %[2]q\n",
				filepath.Join(args[0], export.BlueprintFile), started.Folder)
		},
	}
	cmd.Flags().StringVar(&from, "from", "smoke", "the `blueprint` to copy: one of the catalogue, or a folder")
	completeFlag(cmd, "from", export.Catalogue()...)
	addJSONFlag(cmd)
	return cmd
}
