package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/run"
)

// localCommand is the process work of modules/local and modules/local-store.
func localCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "local", Short: "Start and stop the processes of a local lab", Hidden: true}
	cmd.AddCommand(localStoreCommand(), &cobra.Command{
		Use:   "start",
		Short: "Boot the fleet in $HCILAB_LOCAL, $HCILAB_PLAN, $HCILAB_USER_DATA and $HCILAB_STORE",
		Args:  cobra.NoArgs,
		RunE:  onLocalFleet((*fleet.Fleet).Start),
	}, &cobra.Command{
		Use:   "resume",
		Short: "Ready a kept fleet for the run in the same variables",
		Args:  cobra.NoArgs,
		RunE:  onLocalFleet((*fleet.Fleet).Resume),
	}, &cobra.Command{
		Use:   "stop DIR",
		Short: "Stop the fleet in a folder, and remove its disks",
		Args:  cobra.ExactArgs(1),
		RunE:  stopIn(fleet.Stop, "Stopped the fleet and removed its disks. The consoles stay in %s\n"),
	}, &cobra.Command{
		Use:   "monitor DIR",
		Short: "Fail the run if a QEMU of the fleet in a folder ends",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return fleet.Monitor(cmd.Context(), args[0], cmd.ErrOrStderr())
		},
	}, &cobra.Command{
		Use:   "relay FILE",
		Short: "Carry one connection from a guest to the store",
		Args:  cobra.ExactArgs(1),
		Run: func(cmd *cobra.Command, args []string) {
			labstore.ServeRelay(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return cmd
}

func onLocalFleet(do func(*fleet.Fleet, context.Context, io.Writer) error) runE {
	return func(cmd *cobra.Command, _ []string) error {
		f, err := run.LocalFleet()
		if err != nil {
			return err
		}
		return do(f, cmd.Context(), cmd.OutOrStdout())
	}
}

// stopIn stops what runs in the folder that the argument names, which must exist. done is a format for that folder.
func stopIn(stop func(context.Context, string) error, done string) runE {
	return func(cmd *cobra.Command, args []string) error {
		_, unreadable := os.ReadDir(args[0])
		dir, err := filepath.Abs(args[0])
		if err := cmp.Or(unreadable, err); err != nil {
			return err
		}
		if err := stop(cmd.Context(), dir); err != nil {
			return err
		}
		return printf(cmd, done, dir)
	}
}
