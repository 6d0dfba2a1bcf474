package cli

import (
	"github.com/spf13/cobra"

	"hcilab/internal/run"
)

func checkJobsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check-jobs [PLAN]",
		Short: "Check every step's jobs as the agent will",
		Long: `Read every step's job files and settings as the agent will, and exit 2 with what it
would refuse. "hcilab check" runs this, and so does "terraform apply" before it makes any VM.
PLAN is a run's plan.json. Without it the plan is $` + run.PlanVariable + `, which Terraform sets.
It needs no image, no store and none of the tools.`,
		Example: `  hcilab check-jobs results/latest/plan.json`,
		Args:    arguments(0, 1),
		RunE:    func(_ *cobra.Command, args []string) error { return run.CheckJobs(firstOr(args, "")) },
	}
}
