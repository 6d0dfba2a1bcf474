// Package checkup is what a check of a site gives: an outcome, what was seen, and the fix.
package checkup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Outcome is a check's verdict.
type Outcome string

// Only Failed stops an apply, so it is for what surely cannot work.
const (
	OK      Outcome = "ok"
	Unknown Outcome = "unknown"
	Warning Outcome = "warning"
	Failed  Outcome = "failed"
)

// Outcomes lists them from best to worst.
var Outcomes = []Outcome{OK, Unknown, Warning, Failed}

// FailedIf is for trouble that is fatal only to some runs.
func FailedIf(fatal bool) Outcome {
	if fatal {
		return Failed
	}
	return Warning
}

// Check is one line of `hcilab doctor`.
type Check struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Seen    string  `json:"seen"`
	Fix     string  `json:"fix"`
}

// Notes gathers what one check sees. The worst outcome stands, and what is well is told only if all is.
type Notes struct {
	well    []string
	trouble []Check
}

// Well notes something that is as it should be.
func (n *Notes) Well(format string, args ...any) {
	n.well = append(n.well, fmt.Sprintf(format, args...))
}

// Add notes something that is not.
func (n *Notes) Add(outcome Outcome, seen, fix string) {
	if note := (Check{Outcome: outcome, Seen: seen, Fix: fix}); !slices.Contains(n.trouble, note) {
		n.trouble = append(n.trouble, note)
	}
}

// Check is unknown if nothing was noted.
func (n *Notes) Check(name string) Check {
	const most = 8
	switch {
	case len(n.trouble) == 0 && len(n.well) == 0:
		return Check{name, Unknown, "there was nothing to judge by", "Look at this by hand."}
	case len(n.trouble) == 0:
		return Check{name, OK, strings.Join(n.well, "; "), ""}
	}
	slices.SortStableFunc(n.trouble, func(a, b Check) int { return slices.Index(Outcomes, b.Outcome) - slices.Index(Outcomes, a.Outcome) })
	var seen, fixes []string
	for _, note := range n.trouble[:min(most, len(n.trouble))] {
		if seen = append(seen, note.Seen); !slices.Contains(fixes, note.Fix) {
			fixes = append(fixes, note.Fix)
		}
	}
	if more := len(n.trouble) - most; more > 0 {
		seen = append(seen, fmt.Sprintf("and %d more", more))
	}
	return Check{name, n.trouble[0].Outcome, strings.Join(seen, "; "), strings.Join(fixes, " ")}
}

// Probe is a check that is yet to be made. It changes nothing. Its error says that it could not look.
type Probe struct {
	Name string
	Look func(context.Context, *Notes) error
}

// lookLimit bounds a probe, so that a system that hangs costs its own checks and no others.
const lookLimit = 2 * time.Minute

// Run makes the checks, one after another.
func Run(ctx context.Context, probes ...Probe) (checks []Check) {
	for _, probe := range probes {
		var notes Notes
		limited, cancel := context.WithTimeout(ctx, lookLimit)
		if err := probe.Look(limited, &notes); err != nil {
			notes.Add(Unknown, "cannot tell: "+err.Error(), "Mend that, or look at this by hand.")
		}
		cancel()
		checks = append(checks, notes.Check(probe.Name))
	}
	return checks
}

// Skip gives the checks as unknown, for one reason.
func Skip(why, fix string, probes ...Probe) (checks []Check) {
	for _, probe := range probes {
		checks = append(checks, Check{probe.Name, Unknown, why, fix})
	}
	return checks
}

// Once shares one reading among probes that Run makes in turn.
func Once[T any](read func(context.Context) (T, error)) func(context.Context) (T, error) {
	var value T
	var err error
	done := false
	return func(ctx context.Context) (T, error) {
		if !done {
			value, err = read(ctx)
			done = true
		}
		return value, err
	}
}

// With gives the checks that have an outcome.
func With(outcome Outcome, checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Outcome != outcome })
}
