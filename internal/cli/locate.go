package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// location is the flags with which every command finds runs.
type location struct{ locate.Options }

func (l *location) addFlags(cmd *cobra.Command) {
	// The variable is no flag default, because help would then print its secret.
	cmd.Flags().StringVar(&l.Store, "store", "", "where runs are: s3://bucket/prefix, a results folder or a store.json (default $HCILAB_STORE, then ./results)")
	cmd.Flags().StringVar(&l.Endpoint, "endpoint-url", "", "the S3 store's `URL` (default $AWS_ENDPOINT_URL)")
}

// open opens a run by id, "latest", folder or s3:// address.
func (l *location) open(ctx context.Context, name string) (*record.Run, error) {
	run, err := l.Run(ctx, name)
	if err != nil {
		return nil, err
	}
	return run.Run, nil
}

// s3 opens s3://bucket/prefix.
func (l *location) s3(_ context.Context, address string) (*store.S3, error) { return l.S3(address) }

// runArg is the run that a command's optional argument names.
func runArg(args []string) string {
	if len(args) == 0 {
		return locate.Latest
	}
	return args[0]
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
	var offers []string
	for _, id := range append([]string{locate.Latest}, ids...) {
		if strings.HasPrefix(id, typed) {
			offers = append(offers, id)
		}
	}
	return offers, cobra.ShellCompDirectiveKeepOrder
}
