// Package usl prints a fit of the Universal Scalability Law.
package usl

import (
	"fmt"
	"io"
	"text/tabwriter"

	"hcilab/internal/analysis/stats"
)

// Fit is the law as fitted to two columns of a table, and the output of `usl --json`.
type Fit struct {
	*stats.USL
	ConcurrencyColumn string   `json:"concurrency_column"`
	ThroughputColumn  string   `json:"throughput_column"`
	Warnings          []string `json:"warnings"`
}

// figure has six significant digits, and no exponent however large it is.
func figure(v float64) string {
	if v >= 1e5 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.6g", v)
}

// Text writes it as a table.
func (r Fit) Text(out io.Writer) error {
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
