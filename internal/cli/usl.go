package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/table"
	"hcilab/internal/render/usl"
)

func uslCommand() *cobra.Command {
	var options table.Options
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
			if d := options.Decimal; d != "" && d != table.Point && d != table.Comma {
				return fmt.Errorf("--decimal is point or comma, not %q", d)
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
			result := usl.Fit{USL: fit, ConcurrencyColumn: scaling.Concurrency, ThroughputColumn: scaling.Throughput}
			result.Warnings = append(append([]string{}, scaling.Notes...), fit.Warnings()...)
			if wantsJSON(cmd) {
				return printJSON(cmd.OutOrStdout(), result)
			}
			return result.Text(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Concurrency, "concurrency", "", "the `column` of concurrency, by name or by number from 1")
	cmd.Flags().StringVar(&options.Throughput, "throughput", "", "the `column` of throughput, by name or by number from 1")
	cmd.Flags().StringVar((*string)(&options.Decimal), "decimal", "", "the decimal `mark`, point or comma, where the numbers leave it open")
	completeFlag(cmd, "decimal", "point", "comma")
	addJSONFlag(cmd)
	return cmd
}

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
	data, err := io.ReadAll(io.LimitReader(in, table.MaxBytes+1))
	if len(data) > table.MaxBytes {
		return nil, fmt.Errorf("%s is past the limit of %d MiB for a table; give a row for each measurement, not for each operation", path, table.MaxBytes>>20)
	}
	return data, err
}
