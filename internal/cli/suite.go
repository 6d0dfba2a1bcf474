package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"hcilab/internal/figure/unit"
	"hcilab/internal/render/decision"
	"hcilab/internal/render/plain"
	"hcilab/internal/run"
	"hcilab/internal/run/suite"
	"hcilab/internal/store/locate"
)

func suiteCommand() *cobra.Command {
	var options suite.Options
	var sides []string
	cmd := &cobra.Command{
		Use:   "suite FILE",
		Short: "Run several blueprints on several sides, and write one document",
		Long: `Check every blueprint of a suite on every side, and say how long it will take. Then
apply each in turn, go on after one that fails, and destroy the fleets however it ends.
After an interruption, the same command makes the runs that are missing.

It writes decision.html, decision.json and junit.xml to suites/NAME in the results
folder. It exits 1 if any run failed, missed an expectation or has a critical finding.`,
		Example: `  hcilab suite suites/poc.yaml
  hcilab suite suites/acceptance.yaml --side new=environments/vsphere --check`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := suite.Read(args[0], sides)
			if err != nil {
				return err
			}
			// A terminal or a pipe that closes must not leave fleets standing.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			options.Say = sayTo(cmd.ErrOrStderr())
			written, err := s.Run(cmd.Context(), options)
			if written == nil {
				return err
			}
			err = errors.Join(err, decision.Text(cmd.OutOrStdout(), written.Decision))
			fmt.Fprintf(cmd.OutOrStdout(), "\nDocument: %s\nJUnit: %s\n", plain.Line(written.Document), plain.Line(written.JUnit))
			if err == nil && len(written.Failed) > 0 {
				return run.Failed("%s did not pass: %s", unit.Plural(len(written.Failed), "run"), unit.Names(written.Failed))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&sides, "side", nil, "use this side, as `NAME=ROOT`, and not those of the file; may be repeated")
	flags.BoolVar(&options.CheckOnly, "check", false, "end after the check, and make nothing")
	flags.BoolVar(&options.Fresh, "fresh", false, "begin anew, though the last sitting was interrupted")
	flags.StringVar(&options.Results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	flags.StringVar(&options.Terraform, "terraform", "", "the `program` that plans; by default terraform, or else tofu")
	return cmd
}
