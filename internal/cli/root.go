// Package cli is the hcilab command: its flags, its help and its exit codes.
package cli

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"hcilab/internal/render/plain"
	"hcilab/internal/run"
	"hcilab/internal/version"
)

// Exit codes.
const (
	ExitOK     = 0
	ExitFailed = 1 // the run or an expectation failed, a critical finding stands, or a regression was found
	ExitUsage  = 2 // bad usage or input

	exitInterrupted = 130 // as a shell reports a program that Ctrl-C ended
)

// runE is what a command does.
type runE = func(cmd *cobra.Command, args []string) error

// anyNumber is no limit on a command's arguments.
const anyNumber = math.MaxInt

// arguments checks how many there are, and answers a mistake with the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return fmt.Errorf("too few arguments; usage: %s", cmd.UseLine())
		} else if len(args) > most {
			return fmt.Errorf("too many arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// firstOr gives an optional argument.
func firstOr(args []string, otherwise string) string {
	if len(args) == 0 {
		return otherwise
	}
	return args[0]
}

// completeFlag offers a flag's possible values to the shell.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	if err := cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hcilab",
		Short: "Watch, report on and compare hcilab experiments",
		Long: `Watch, report on and compare hcilab experiments.

A RUN is an id (or a beginning or end that only one id has), "latest", a run's
folder, or s3://bucket/prefix/runs/ID. Ids are looked up in --store, which is
$HCILAB_STORE or else ./results. For s3://, the endpoint and key come from the
usual AWS variables and profiles.

Exit codes: 0 good; 1 the run or an expectation failed, a critical finding
stands, or a regression was found; 2 bad usage or input, or a gate that cannot judge.`,
		Example: `  export AWS_ENDPOINT_URL=https://s3.example.com AWS_PROFILE=lab HCILAB_STORE=s3://bench
  hcilab watch latest
  hcilab fetch latest
  hcilab compare results/before results/after --html comparison.html`,
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newCommand(), checkCommand(), checkJobsCommand(), doctorCommand(), preflightCommand(), exportCommand(),
		imageCommand(), tagHostsCommand(), deleteSnapshotsCommand(), prismReadCommand(), findClusterCommand(), localCommand(),
		handoverCommand(), arrivedCommand(), waitCommand(), watchCommand(), targetsCommand(), stopCommand(), restoreCommand(),
		runsCommand(), fetchCommand(), reportCommand(), compareCommand(), trendCommand(), suiteCommand(), summarizeCommand(), uslCommand(),
	)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	return root
}

// Main runs hcilab and returns its exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return ExitOK
	}
	if ctx.Err() != nil {
		fmt.Fprintln(stderr, "hcilab: interrupted")
		return exitInterrupted
	}
	fmt.Fprint(stderr, lastWords(err))
	if run.IsVerdict(err) {
		return ExitFailed
	}
	return ExitUsage
}

// lastWords is how hcilab ends with an error.
func lastWords(err error) string { return "hcilab: " + plain.Message(err.Error()) + "\n" }
