package cli

import (
	"github.com/spf13/cobra"

	"hcilab/internal/store/locate"
)

func handoverCommand() *cobra.Command {
	var f follower
	cmd := &cobra.Command{
		Use:   "handover",
		Short: "Hand a new run to a kept fleet",
		Long: `Stop the run that a kept fleet is doing, if any, wait for its report, and hand the
fleet the new one. "terraform apply" runs this when keep_fleet is true, with the
same environment as wait.`,
		Example: `  HCILAB_PLAN=$(terraform output -raw plan_gz) HCILAB_STORE=store.json hcilab handover`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			planned, err := f.planned(cmd)
			if err != nil {
				return err
			}
			return f.Handover(cmd.Context(), planned)
		},
	}
	cmd.Flags().StringVar(&f.Results, "results", locate.DefaultFolder, "the results `folder`, which holds the journal of actions")
	f.addFlags(cmd)
	return cmd
}
