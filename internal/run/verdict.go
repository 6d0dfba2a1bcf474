// Package run is a run as the operator sees it, from Terraform's plan to its report.
//
//   - ReadPlanned gives the run that Terraform describes. A Follower hands it to a
//     kept fleet, waits for it while it carries out its actions, or watches any run.
//   - Stop, Fetch and Targets act on a run that store/locate has found. Analyze finds its own.
//   - List, Sides and History choose among a store's runs.
//   - Restore puts back what the actions of a run that was cut short have left.
//   - Outcome judges a summary, and IsVerdict tells its error from any other.
package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

type verdict struct{ error }

// Failed makes an error that is a result, and not a mistake in usage or input.
func Failed(format string, args ...any) error { return verdict{fmt.Errorf(format, args...)} }

// IsVerdict reports whether Failed made an error, or a part of it.
func IsVerdict(err error) bool { return errors.As(err, &verdict{}) }

// Outcome is the verdict on a run that failed, missed an expectation or has a critical finding, and nil for any other.
func Outcome(s *summary.Summary) error {
	unmet := s.Unmet()
	switch {
	case s.Passed():
		return nil
	case s.Status != record.Failed && len(unmet) == 0:
		first := s.Critical()[0]
		return Failed("run %s has a critical finding, %s: %s %s", s.RunID, first.ID, first.Seen, first.Fix)
	case s.Status != record.Failed:
		return Failed("run %s did not meet %d of its %d expectations; the first is in %s: %s (%s)",
			s.RunID, len(unmet), len(s.Expectations), unmet[0].Result, unmet[0].Text, unmet[0].Detail)
	}
	return runFailed(s.RunID, s.Failures, s.Stop)
}

func runFailed(id string, failures []record.Failure, stop *record.Stop) error {
	if stop != nil {
		return Failed("%s", strings.TrimSuffix("run "+id+" was stopped before its end: "+stop.Reason, ": "))
	}
	if len(failures) == 0 {
		return Failed("run %s failed", id)
	}
	// The earliest failure is the cause; later ones are often its echoes.
	first := slices.MinFunc(failures, func(a, b record.Failure) int { return a.At.Compare(b.At) })
	where := ""
	if first.Step != "" {
		where = " in step " + first.Step
	}
	if first.VM != "" && !strings.Contains(first.Message, first.VM) {
		where += " on " + first.VM
	}
	return Failed("run %s failed%s: %s", id, where, first.Message)
}
