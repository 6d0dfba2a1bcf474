package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/store/locate"
)

// location is the flags with which every command finds runs.
type location struct{ locate.Options }

func (l *location) addFlags(cmd *cobra.Command) {
	// The variable is no flag default, because help would then print its secret.
	cmd.Flags().StringVar(&l.Store, "store", "", "where runs are: s3://bucket/prefix, a results folder or a store.json (default $HCILAB_STORE, then ./results)")
	cmd.Flags().StringVar(&l.Endpoint, "endpoint-url", "", "the S3 store's `URL` (default $AWS_ENDPOINT_URL)")
}

// takesRuns gives the flags, and completion, to a command whose arguments name runs.
func (l *location) takesRuns(cmd *cobra.Command) *cobra.Command {
	l.addFlags(cmd)
	cmd.ValidArgsFunction = l.completeRuns
	return cmd
}

// onRun makes a command that works on the run which its first argument names, or else on the latest.
func (l *location) onRun(do func(*cobra.Command, *locate.Run) error) runE {
	return func(cmd *cobra.Command, args []string) error {
		r, err := l.Run(cmd.Context(), firstOr(args, locate.Latest))
		if err != nil {
			return err
		}
		return do(cmd, r)
	}
}

// completeRuns offers the store's ids, and leaves paths to the shell.
func (l *location) completeRuns(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	shelf, err := l.Open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ids, _ := shelf.IDs(ctx) // a shell has nowhere to show an error
	offers := slices.DeleteFunc(append([]string{locate.Latest}, ids...), func(id string) bool { return !strings.HasPrefix(id, typed) })
	return offers, cobra.ShellCompDirectiveKeepOrder
}
