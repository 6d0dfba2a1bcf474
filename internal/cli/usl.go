package cli

import (
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/table"
)

// uslResult is the output of `usl --json`.
type uslResult struct {
	*stats.USL
	ConcurrencyColumn string   `json:"concurrency_column"`
	ThroughputColumn  string   `json:"throughput_column"`
	Warnings          []string `json:"warnings"`
}

func uslCommand() *cobra.Command {
	var options table.ScalingOptions
	var decimal string
	cmd := &cobra.Command{
		Use:   "usl FILE",
		Short: "Fit the Universal Scalability Law to a table",
		Long: `Fit the Universal Scalability Law to a table of concurrency and throughput,
by least squares on throughput, and give the peak and 95% intervals.

FILE is CSV or text as a spreadsheet saves it, or - for standard input.`,
		Example: `  hcilab usl sweep.csv
  hcilab usl --json --concurrency clients --throughput tps results.csv`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var ok bool
			if options.Decimal, ok = map[string]table.Decimal{"": "", "point": table.Point, "comma": table.Comma}[decimal]; !ok {
				return fmt.Errorf("--decimal is point or comma, not %q", decimal)
			}
			data, err := readTable(cmd, args[0])
			if err != nil {
				return err
			}
			scaling, err := table.ReadScaling(data, options)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			fit, err := stats.FitUSL(scaling.Points)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			result := uslResult{fit, scaling.Concurrency, scaling.Throughput, append(append([]string{}, scaling.Notes...), fit.Warnings()...)}
			if wantsJSON(cmd) {
				return printJSON(cmd.OutOrStdout(), result)
			}
			return result.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Concurrency, "concurrency", "", "the `column` of concurrency, by name or by number from 1")
	cmd.Flags().StringVar(&options.Throughput, "throughput", "", "the `column` of throughput, by name or by number from 1")
	cmd.Flags().StringVar(&decimal, "decimal", "", "the decimal `mark`, point or comma, where the numbers leave it open")
	completeFlag(cmd, "decimal", "point", "comma")
	addJSONFlag(cmd)
	return cmd
}

// maxTable is the size of the largest table, which is some hundred thousand rows.
const maxTable = 4 << 20

func readTable(cmd *cobra.Command, path string) ([]byte, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, maxTable+1))
	if len(data) > maxTable {
		return nil, fmt.Errorf("%s is past the limit of %d MiB for a table; give a row for each measurement, not for each operation", path, maxTable>>20)
	}
	return data, err
}

// figure has six significant digits, and no exponent however large it is.
func figure(v float64) string {
	if v >= 1e5 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.6g", v)
}

func (r uslResult) print(out io.Writer) error {
	fmt.Fprintf(out, "%q against %q: %d points from %g to %g, R² %.3f\n\n", r.ThroughputColumn, r.ConcurrencyColumn, r.Points, r.MinN, r.MaxN, r.RSquared)
	span := func(i *stats.Interval) string {
		if i == nil {
			return "-"
		}
		return figure(i.Low) + " to " + figure(i.High)
	}
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\tvalue\t95% interval")
	fmt.Fprintf(w, "alpha (contention)\t%s\t%s\n", figure(r.Alpha), span(r.AlphaInterval))
	fmt.Fprintf(w, "beta (coherency)\t%s\t%s\n", figure(r.Beta), span(r.BetaInterval))
	fmt.Fprintf(w, "gamma (throughput at 1)\t%s\t%s\n", figure(r.Gamma), span(r.GammaInterval))
	if r.PeakN == nil {
		fmt.Fprintln(w, "peak concurrency\tnone")
	} else {
		peak := "-"
		if r.PeakNHigh != nil {
			peak = fmt.Sprintf("%.2f to %.2f", *r.PeakNLow, *r.PeakNHigh)
		} else if r.PeakNLow != nil {
			peak = fmt.Sprintf("%.2f or more", *r.PeakNLow)
		}
		fmt.Fprintf(w, "peak concurrency\t%.2f\t%s\npeak throughput\t%s\n", *r.PeakN, peak, figure(*r.PeakThroughput))
	}
	if len(r.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	return w.Flush()
}
