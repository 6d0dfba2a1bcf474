package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func init() { register(deleteSnapshotsCommand) }

// deleteSnapshotsCommand is what a destroy of modules/nutanix runs.
func deleteSnapshotsCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "delete-snapshots FLEET",
		Short:  "Delete the recovery points that a run made of a Nutanix fleet",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := prismClient("")
			if err != nil {
				return err
			}
			count, err := client.DeleteSnapshots(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "deleted %d recovery points of %s\n", count, args[0])
			return err
		},
	}
}
