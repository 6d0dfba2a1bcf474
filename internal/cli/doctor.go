package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"hcilab/internal/checkup"
	"hcilab/internal/render/checklist"
	"hcilab/internal/run"
	"hcilab/internal/run/doctor"
	"hcilab/internal/version"
)

func doctorCommand() *cobra.Command {
	var root doctor.Root
	cmd := &cobra.Command{
		Use:   "doctor [ROOT]",
		Short: "Check the site that a Terraform root names, for its blueprint",
		Long: `Plan the Terraform root in the folder ROOT, by default this one, and check its cluster,
BMCs and store for what its blueprint needs. "terraform apply" makes the same checks.
It changes nothing on the cluster or in the state, and needs "terraform init" first.

Each check is ok, warning, failed, or unknown if it could not be made. It exits 1
if one has failed. What it prints holds no password or key.`,
		Example: `  hcilab doctor environments/nutanix
  hcilab doctor --canary --var blueprint=../../blueprints/oltp
  hcilab doctor --json > doctor.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root.Dir, root.Say = firstOr(args, "."), sayTo(cmd.ErrOrStderr())
			seen, err := root.Examine(cmd.Context())
			checks := seen.Checks
			if err != nil {
				// An interrupt's own message would hide a canary that is left.
				for _, c := range checkup.With(checkup.Failed, checks) {
					if c.Name == "canary" {
						root.Say(c.Seen + " " + c.Fix)
					}
				}
				return err
			}
			if wantsJSON(cmd) {
				err = printJSON(cmd.OutOrStdout(), map[string]any{"hcilab": version.Version, "checks": checks})
			} else {
				err = checklist.Text(cmd.OutOrStdout(), checks, true)
			}
			if failed := len(checkup.With(checkup.Failed, checks)); failed > 0 {
				return errors.Join(err, run.Failed("%d of %d checks failed", failed, len(checks)))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&root.Canary, "canary", false, "also boot one small VM, see that it gets an address, reaches the store and finds its disk, and remove it")
	flags.StringArrayVar(&root.Vars, "var", nil, "set one of the root's inputs, as `NAME=VALUE`; may be repeated")
	flags.StringArrayVar(&root.VarFiles, "var-file", nil, "a `file` of the root's inputs; may be repeated")
	flags.StringVar(&root.Terraform, "terraform", "", "the `program` that plans; by default terraform, or else tofu")
	addJSONFlag(cmd)
	return cmd
}

// preflightCommand is the doctor as modules/preflight runs it.
func preflightCommand() *cobra.Command {
	return withVerdict(&cobra.Command{
		Use: "preflight", Short: "Check the site that Terraform describes", Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks, err := doctor.Preflight(cmd.Context(), sayTo(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			return errors.Join(checklist.Text(cmd.OutOrStdout(), checks, false), doctor.Verdict(checks))
		},
	})
}
