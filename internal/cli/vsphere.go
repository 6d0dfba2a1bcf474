package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/vsphere"
)

// findClusterCommand is what a plan of modules/vsphere runs when nodes or datacenter is left out.
func findClusterCommand() *cobra.Command {
	var datacenter string
	cmd := &cobra.Command{
		Use:    "find-cluster NAME",
		Short:  "Print a vSphere cluster's datacenter and usable hosts as JSON",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			found, err := vsphere.FindCluster(cmd.Context(), datacenter, args[0])
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(found)
		},
	}
	cmd.Flags().StringVar(&datacenter, "datacenter", "", "look only in the datacenter of this `name`")
	return cmd
}
