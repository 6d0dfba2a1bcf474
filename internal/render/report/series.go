package report

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
)

// Series writes what the charts over time draw, as CSV: a line for each bin of each load, and of its directions, roles and VMs.
func Series(w io.Writer, s *summary.Summary) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"run_id", "name", "scope", "part", "seconds", "bin_s", "unit", "rate", "bytes_per_s", "mean_ms", "p99_ms", "worst_second_rate"}) // the writer keeps its error
	for _, row := range s.Results {
		write := func(scope, part string, seconds []float64, binS float64, columns ...[]float64) {
			for i, at := range seconds {
				line := []string{cellText(s.RunID), cellText(row.Name), scope, cellText(part), cellNumber(&at), cellNumber(&binS), row.RateUnit()}
				for _, column := range slices.Concat(columns, make([][]float64, 5-len(columns))) {
					if line = append(line, ""); i < len(column) {
						line[len(line)-1] = cellNumber(summary.Known(column[i]))
					}
				}
				_ = out.Write(line)
			}
		}
		if t := row.Timeline; t != nil {
			write("total", "", t.Seconds, t.BinS, t.Rate, t.BytesPerS, t.MeanMs, t.P99Ms, t.Floor)
			for _, parts := range []struct {
				scope string
				all   map[string]summary.Series
			}{{"direction", t.ByDirection}, {"role", t.ByRole}} {
				for _, name := range several(parts.all) {
					write(parts.scope, name, t.Seconds, t.BinS, parts.all[name].Rate, parts.all[name].BytesPerS, parts.all[name].MeanMs)
				}
			}
		}
		if h := row.Heat; h != nil {
			for _, line := range h.Lines {
				write("vm", line.VM, h.Seconds, h.BinS, line.Rate)
			}
		}
	}
	out.Flush()
	return out.Error()
}

// seriesBlock has the series in the page itself, if they fit.
func seriesBlock(s *summary.Summary) page.Block {
	var data bytes.Buffer
	if err := Series(&data, s); err != nil || data.Len() > seriesBudget {
		return page.Hint("The series are too long for this file. `hcilab report --format series` writes them as CSV.")
	}
	return page.Download{Text: "Download the series as CSV (" + unit.Bytes(float64(data.Len())) + ")", Name: s.RunID + "-series.csv", CSV: data.Bytes()}
}
