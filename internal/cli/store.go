package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/store/builtin"
	"hcilab/internal/store/builtin/gateway"
)

// secretVariable carries a secret key, which no argument may.
const secretVariable = "HCILAB_SECRET_KEY"

func localStoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Start and stop the store that hcilab serves itself"}
	cmd.AddCommand(storeStartCommand(), &cobra.Command{
		Use:   "stop DIR",
		Short: "Stop the store in a folder, and keep its objects",
		Args:  arguments(1, 1),
		RunE:  stopIn(labstore.Stop, "Stopped the store. Its runs are kept: hcilab runs --store %s\n"),
	},
		storeStep("migrate", "Turn a store that SeaweedFS served into plain files", labstore.Migrate),
		storeStep("revive", "Start a store unless it has been stopped", labstore.Revive),
		storeStep("serve", "Be the process that start leaves", func(ctx context.Context, f builtin.Folder, _ io.Writer) error {
			return gateway.Serve(ctx, f)
		}),
		storeStep("grant", "Start a store, and let $HCILAB_ACCESS_KEY of $HCILAB_FLEET_ID write $HCILAB_RUN_ID", func(ctx context.Context, f builtin.Folder, out io.Writer) error {
			if _, err := labstore.Start(ctx, f, builtin.Options{}, out); err != nil {
				return err
			}
			return f.Grant(os.Getenv("HCILAB_ACCESS_KEY"), os.Getenv(secretVariable), os.Getenv("HCILAB_FLEET_ID"), os.Getenv("HCILAB_RUN_ID"))
		}),
	)
	return cmd
}

func storeStartCommand() *cobra.Command {
	var o builtin.Options
	cmd := &cobra.Command{
		Use:   "start DIR",
		Short: "Serve the store in a folder; a new one takes its key from $" + secretVariable + ", or generates one",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil || args[0] == "" {
				return errors.Join(errors.New("the store needs a folder"), err)
			}
			f := builtin.Folder(dir)
			o.SecretKey = os.Getenv(secretVariable)
			cfg, err := labstore.Start(cmd.Context(), f, o, cmd.OutOrStdout())
			if err != nil {
				return err
			}
			return printf(cmd, "The store is at %s. To reach it, give hcilab --store %s\n", cfg.Endpoint, f.Path(builtin.ConfigFile))
		},
	}
	cmd.Flags().StringVar(&o.Address, "address", "", "the `IP` address of this machine to listen on (default the last one, then loopback)")
	cmd.Flags().StringVar(&o.Manager, "toward", "", "with no --address, use the one by which this machine reaches the host in this environment `variable`")
	cmd.Flags().Uint16Var(&o.Port, "port", 0, "the port (default the last one, then a free one)")
	cmd.Flags().StringVar(&o.GuestAddress, "guest-address", "", "another name or address at which guests reach that port")
	return cmd
}

// storeStep is a command that Terraform or hcilab itself runs on a store that exists.
func storeStep(verb, short string, do func(context.Context, builtin.Folder, io.Writer) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " DIR", Short: short, Args: arguments(1, 1), Hidden: verb != "migrate",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			if !builtin.Folder(dir).IsStore() {
				return fmt.Errorf("%s holds no store of hcilab's; if that folder is lost, destroy and apply again", dir)
			}
			return do(cmd.Context(), builtin.Folder(dir), cmd.OutOrStdout())
		},
	}
}
