package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis"
	"hcilab/internal/compare"
	"hcilab/internal/plain"
	"hcilab/internal/record"
)

func init() { register(compareCommand) }

const regressionFlag = "fail-on-regression"

func compareCommand() *cobra.Command {
	var at location
	var options compare.Options
	var percent, page string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare A B...",
		Short: "Compare runs with a baseline",
		Long: `Show what differed in the set-up, and then each figure's change from A with its
interval and a verdict. All intervals hold together with 95% confidence, so
identical systems are called different in at most 5% of comparisons.

A side is a run, several runs joined by commas, or label:KEY=VALUE for all the
complete runs with that label. A verdict needs 3 repeats or runs on each side.

With --fail-on-regression it exits 1 on a regression, and 2 if it cannot judge.`,
		Example: `  hcilab compare results/before results/after --html comparison.html
  hcilab compare 1a2b3c4d,5e6f7a8b,9c0d1e2f label:firmware=7.1
  hcilab compare label:role=baseline latest --fail-on-regression 5 --metric iops,p99_ms`,
		Args:              arguments(2, anyNumber),
		ValidArgsFunction: at.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if cmd.Flags().Changed(regressionFlag) {
				limit, err := strconv.ParseFloat(strings.TrimSuffix(percent, "%"), 64)
				if err != nil || !(limit >= 0) || math.IsInf(limit, 0) {
					return fmt.Errorf("--%s takes a percentage such as 5, not %q", regressionFlag, percent)
				}
				options.RegressionPercent = &limit
			}
			var sides [][]*analysis.Summary
			for _, arg := range args {
				side, err := at.side(ctx, arg)
				if err != nil {
					return err
				}
				sides = append(sides, side)
			}
			c, err := compare.Compare(sides, options)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), c)
			} else {
				err = c.Text(cmd.OutOrStdout())
			}
			if err == nil && page != "" {
				err = writeFile(ctx, page, c.HTML)
			}
			switch {
			case err != nil || c.Gate == nil:
				return err
			case c.Gate.Outcome == compare.Regressed:
				return failed("%s", c.Gate.Message)
			case c.Gate.Outcome == compare.Unjudged:
				return errors.New(c.Gate.Message)
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "hcilab:", plain.Line(c.Gate.Message))
			return nil
		},
	}
	cmd.Flags().StringVar(&percent, regressionFlag, "", "exit 1 if a figure is shown to be worse, by more than `PCT` percent")
	cmd.Flags().StringVar(&page, "html", "", "also write a page with overlaid charts to this `file`")
	cmd.Flags().StringArrayVar(&options.Only, "only", nil, "only the results whose names contain this `text`; may be repeated")
	cmd.Flags().StringSliceVar(&options.Metrics, "metric", nil, "only these `figures`: "+strings.Join(compare.Metrics(), ", "))
	completeFlag(cmd, "metric", compare.Metrics()...)
	addJSONFlag(cmd, &asJSON)
	at.addFlags(cmd)
	return cmd
}

// side analyses the runs that one argument of compare names.
func (l *location) side(ctx context.Context, arg string) ([]*analysis.Summary, error) {
	names, err := l.sideNames(ctx, arg)
	if err != nil {
		return nil, err
	}
	var side []*analysis.Summary
	for _, name := range names {
		run, err := l.open(ctx, name)
		if err != nil {
			return nil, err
		}
		summary, err := analyze(ctx, run)
		if err != nil {
			return nil, err
		}
		side = append(side, summary)
	}
	return side, nil
}

func (l *location) sideNames(ctx context.Context, arg string) ([]string, error) {
	if _, err := os.Stat(arg); err == nil { // a folder's name may hold a comma
		return []string{arg}, nil
	}
	label, ok := strings.CutPrefix(arg, "label:")
	if !ok {
		return strings.Split(arg, ","), nil
	}
	shelf, err := l.Open()
	if err != nil {
		return nil, err
	}
	runs, err := listRuns(ctx, shelf, runFilter{labels: []string{label}, status: record.Complete})
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s has no complete run with the label %s; `hcilab runs` shows the labels", shelf.Address, label)
	}
	var names []string
	for _, run := range runs {
		names = append(names, run.Address)
	}
	return names, nil
}
