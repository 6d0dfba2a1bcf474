package cli

import (
	"github.com/spf13/cobra"

	"hcilab/internal/local"
)

func init() { register(localCommand) }

// localCommand is the process work of modules/local and modules/local-store.
func localCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "local", Short: "Start and stop the processes of a local lab", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use:   "relay FILE",
		Short: "Carry one connection from a guest to the store",
		Args:  cobra.ExactArgs(1),
		Run: func(cmd *cobra.Command, args []string) {
			local.ServeRelay(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return cmd
}
