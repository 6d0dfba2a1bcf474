// Package cli is the hcilab command. Each command has a file of its own and
// registers itself.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hcilab/internal/version"
)

// Exit codes.
const (
	ExitOK     = 0
	ExitFailed = 1 // the run or an expectation failed, or a regression was found
	ExitUsage  = 2 // bad usage or input
)

// verdict is an error that is a result, not a mistake in usage or input.
type verdict struct{ error }

// failed makes an error that exits with ExitFailed.
func failed(format string, args ...any) error { return verdict{fmt.Errorf(format, args...)} }

var commands []func() *cobra.Command

func register(command func() *cobra.Command) { commands = append(commands, command) }

// Main runs hcilab and returns its exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "hcilab",
		Short:         "Watch, report on and compare hcilab experiments",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return ExitOK
	}
	fmt.Fprintln(stderr, "hcilab:", err)
	if errors.As(err, &verdict{}) {
		return ExitFailed
	}
	return ExitUsage
}
