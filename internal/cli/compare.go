package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/render/comparison"
	"hcilab/internal/render/plain"
	"hcilab/internal/run"
)

const (
	regressionFlag = "fail-on-regression"
	driftFlag      = "drift"
)

func compareCommand() *cobra.Command {
	var at location
	var options compare.Options
	var percent, drift, blueprint, page, document string
	cmd := &cobra.Command{
		Use:   "compare A B...",
		Short: "Compare runs with a baseline",
		Long: `Show what differed in the set-up, and then each figure's change from A with its
interval and a verdict. All intervals hold together with 95% confidence, so
identical systems are called different in at most 5% of comparisons.

A side is a run, several runs joined by commas, or a choice of the store's complete
runs: any of label:KEY=VALUE, blueprint:NAME and last:N, joined by commas. One run is
enough: it is judged against the spread of A's runs or, if those are few, against an
assumed drift.

With --decision no side is the baseline. It takes every blueprint that the sides have,
and writes the document that a suite does: each question, and which side is better.

With --fail-on-regression it exits 1 on a regression or a critical finding, and
2 if it cannot judge.`,
		Example: `  hcilab compare results/before results/after --html comparison.html
  hcilab compare 1a2b3c4d,5e6f7a8b,9c0d1e2f label:firmware=7.1
  hcilab compare label:side=nutanix label:side=vsan --decision decision.html
  hcilab compare label:role=baseline,last:30 latest --fail-on-regression 5 --metric iops,p99_ms`,
		Args: arguments(2, anyNumber),
		RunE: func(cmd *cobra.Command, args []string) error {
			var err error
			if options.RegressionPercent, err = percentFlag(cmd, regressionFlag, percent); err != nil {
				return err
			}
			if options.DriftPercent, err = percentFlag(cmd, driftFlag, drift); err != nil {
				return err
			}
			if document != "" {
				return decide(cmd, at, args, blueprint, document, options)
			}
			sides, err := run.Sides(cmd.Context(), at.Options, args, blueprint)
			if err != nil {
				return err
			}
			c, err := compare.Compare(sides.Runs, options)
			if err != nil {
				return err
			}
			c.Warnings = append(c.Warnings, sides.Notes...)
			if wantsJSON(cmd) {
				err = printJSON(cmd.OutOrStdout(), c)
			} else {
				err = comparison.Text(cmd.OutOrStdout(), c)
			}
			if err == nil && page != "" {
				err = writeTo(cmd, page, func(w io.Writer) error { return comparison.HTML(w, c, sides.Runs) })
			}
			switch {
			case err != nil || c.Gate == nil:
				return err
			case c.Gate.Outcome == compare.Regressed || c.Gate.Outcome == compare.Failed:
				return run.Failed("%s", c.Gate.Message)
			case c.Gate.Outcome == compare.Unjudged:
				return errors.New(c.Gate.Message)
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "hcilab:", plain.Line(c.Gate.Message))
			return nil
		},
	}
	cmd.Flags().StringVar(&percent, regressionFlag, "", "exit 1 if a figure is shown to be worse, by more than `PCT` percent")
	cmd.Flags().StringVar(&drift, driftFlag, fmt.Sprint(compare.DefaultDriftPercent), "the drift between runs to assume where A has too few to measure it: a standard deviation, in `PCT` percent")
	cmd.Flags().StringVar(&blueprint, "blueprint", "", "the `name` of the blueprint whose runs a label stands for (default that of the other sides)")
	cmd.Flags().StringVar(&page, "html", "", "also write a page with overlaid charts to this `file`")
	cmd.Flags().StringSliceVar(&options.Names, "names", nil, "the sides' `names`, with commas between, in place of A, B...")
	cmd.Flags().StringVar(&document, "decision", "", "write one document for a decision to this `file`, over all the sides' blueprints")
	addFigureFlags(cmd, &options)
	for _, flag := range []string{regressionFlag, "html", "only", "metric"} {
		cmd.MarkFlagsMutuallyExclusive("decision", flag)
	}
	addJSONFlag(cmd)
	return at.takesRuns(cmd)
}

func addFigureFlags(cmd *cobra.Command, options *compare.Options) {
	cmd.Flags().StringArrayVar(&options.Only, "only", nil, "only the results whose names contain this `text`; may be repeated")
	cmd.Flags().StringSliceVar(&options.Metrics, "metric", nil, "only these `figures`, such as iops, p95_ms, write_p99_ms, stall_s or metric:NAME")
	completeFlag(cmd, "metric", compare.Metrics()...)
}

// percentFlag is nil if the flag was not given.
func percentFlag(cmd *cobra.Command, name, text string) (percent *float64, err error) {
	if cmd.Flags().Changed(name) {
		x, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if err != nil || !(x >= 0 && x <= 1e6) {
			return nil, fmt.Errorf("--%s takes a percentage such as 5, not %q", name, text)
		}
		percent = &x
	}
	return percent, nil
}
