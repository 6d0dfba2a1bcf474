package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/vsphere"
)

func imageCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check ITEM",
		Short: "Check that a vSphere content library has kept an uploaded OVA",
		Long: `Wait until vCenter has imported the library item with this id, and exit 1 unless it
holds a descriptor and a disk. "terraform apply" runs this before it makes any VM.
It logs in with VSPHERE_SERVER, VSPHERE_USER and VSPHERE_PASSWORD, and checks nothing without them.`,
		Example: `  hcilab image check 1a2b3c4d-0000-4000-8000-5e6f7a8b9c0d`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The provider may have been given them as Terraform variables.
			for _, name := range []string{"VSPHERE_SERVER", "VSPHERE_USER", "VSPHERE_PASSWORD"} {
				if os.Getenv(name) == "" {
					_, err := fmt.Fprintf(cmd.OutOrStdout(), "The library item's files are not checked, since %s is not set.\n", name)
					return err
				}
			}
			err := vsphere.CheckLibraryItem(cmd.Context(), args[0])
			if errors.Is(err, vsphere.ErrBadItem) {
				return failed("%w; make the OVA again with this release's `scripts/build-image --ova`, or run `terraform destroy` to have the same one sent again", err)
			} else if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The library item has its descriptor and its disk.")
			return err
		},
	}
}
