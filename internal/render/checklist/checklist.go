// Package checklist prints the checks of a site.
package checklist

import (
	"fmt"
	"io"
	"strings"

	"hcilab/internal/checkup"
	"hcilab/internal/render/plain"
)

// Text writes a line for each check, with its fix below, and then the count of each outcome.
// Checks in a row that say the same share a line. Without all, those that are ok are only counted.
func Text(out io.Writer, checks []checkup.Check, all bool) error {
	const row = "%-8s %-16s %s\n"
	var text strings.Builder
	var names []string
	for i, c := range checks {
		names = append(names, c.Name)
		if next := checks[min(i+1, len(checks)-1)]; i+1 < len(checks) && next.Outcome == c.Outcome && next.Seen == c.Seen && next.Fix == c.Fix {
			continue
		}
		if all || c.Outcome != checkup.OK {
			seen := strings.ReplaceAll(plain.Message(c.Seen), "\n", fmt.Sprintf("\n%26s", ""))
			fmt.Fprintf(&text, row, c.Outcome, plain.Line(strings.Join(names, ", ")), seen)
			if c.Fix != "" {
				fmt.Fprintf(&text, row, "", "", "Fix: "+plain.Line(c.Fix))
			}
		}
		names = nil
	}
	var counts []string
	for _, outcome := range checkup.Outcomes {
		counts = append(counts, fmt.Sprintf("%d %s", len(checkup.With(outcome, checks)), outcome))
	}
	_, err := fmt.Fprintf(out, "%sChecks: %s.\n", &text, strings.Join(counts, ", "))
	return err
}
