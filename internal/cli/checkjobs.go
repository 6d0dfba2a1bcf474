package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hcilab/internal/plan"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/tools"
)

func init() { register(checkJobsCommand) }

func checkJobsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check-jobs [PLAN]",
		Short: "Check every step's jobs as the agent will",
		Long: `Read every step's job files and settings as the agent will, and exit 2 with what it
would refuse. "make check" runs this, and so does "terraform apply" before it makes any VM.
PLAN is a run's plan.json. Without it the plan is $` + planVariable + `, which Terraform sets.
It needs no image, no store and none of the tools.`,
		Example: `  hcilab check-jobs results/latest/plan.json`,
		Args:    arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := planText(args)
			if err != nil {
				return err
			}
			p, err := plan.Parse(text)
			if err != nil {
				return err
			}
			return check.Plan(p, tools.New())
		},
	}
}

func planText(args []string) ([]byte, error) {
	if len(args) > 0 {
		return os.ReadFile(args[0])
	}
	if os.Getenv(planVariable) == "" {
		return nil, fmt.Errorf("give a plan.json, or set %s; to check a blueprint, use `make check`", planVariable)
	}
	text, err := unpack(os.Getenv(planVariable))
	if err != nil {
		return nil, fmt.Errorf("%s must be the experiment module's plan_gz, which is gzip in base64: %w", planVariable, err)
	}
	return text, nil
}
