package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func arrivedCommand() *cobra.Command {
	var f follower
	f.StoreTimeout = 10 * time.Minute
	return withVerdict(&cobra.Command{
		Use:   "arrived VM...",
		Short: "Wait for a large fleet's first VMs to reach the store",
		Long: `Wait until the named VMs have reached the store. "terraform apply" runs this before
it makes the rest of a large fleet, with the same environment as wait.
It exits 1 if a VM has failed, or with the likely cause if one does not arrive.`,
		Example: `  HCILAB_PLAN=$(terraform output -raw plan_gz) HCILAB_STORE=store.json hcilab arrived db-0 db-1`,
		Args:    arguments(1, anyNumber),
		RunE: func(cmd *cobra.Command, vms []string) error {
			planned, err := f.planned(cmd)
			if err != nil {
				return err
			}
			return f.Arrived(cmd.Context(), planned, vms)
		},
	})
}
