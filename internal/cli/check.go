package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/render/plain"
	"hcilab/internal/run/draft"
)

func checkCommand() *cobra.Command {
	var in draft.Inputs
	var terraform string
	var params []string
	cmd := &cobra.Command{
		Use:   "check BLUEPRINT",
		Short: "Find a blueprint's mistakes, or say what it will take",
		Long: `Plan a blueprint as "terraform apply" would, and have each tool check its jobs.
BLUEPRINT is a folder or else a name in the catalogue. It exits 2 with the mistakes.

It needs Terraform or OpenTofu, and no checkout, network, image or cluster.
With --platform, that platform's limits hold too, such as vSphere's whole GiB.`,
		Example: `  hcilab check billing-db
  hcilab check oltp --platform vsphere --nodes 8 --param duration=1h`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Blueprint, in.Params = args[0], map[string]string{}
			for _, param := range params {
				name, value, ok := strings.Cut(param, "=")
				if !ok {
					return fmt.Errorf("--param %q has no value; write NAME=VALUE", param)
				}
				in.Params[name] = value
			}
			checked, err := draft.Check(cmd.Context(), terraform, in)
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, checked, err)
			}
			what := cmp.Or(checked.Folder, "The catalogue's "+checked.Name)
			return printf(cmd, "%s passes the check. It takes:\n%s\n", plain.Line(what), checked.Needs)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&in.Platform, "platform", "", "also hold it to the limits of this `platform`: "+strings.Join(draft.Platforms(), ", "))
	flags.IntVar(&in.Nodes, "nodes", 4, "plan for this `number` of nodes")
	flags.StringArrayVar(&params, "param", nil, "override a param, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&in.ParamsFile, "params-file", "", "a YAML `file` of overrides, such as a blueprint's small.yaml")
	flags.IntVar(&in.SCSIControllers, "scsi-controllers", 0, "the `number` that the platform's scsi_controllers is set to, if not its default")
	flags.StringVar(&terraform, "terraform", "", "the `program` that plans; by default terraform, or else tofu")
	completeFlag(cmd, "platform", draft.Platforms()...)
	addJSONFlag(cmd)
	return cmd
}
