package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
)

// follower is what the commands that stay with a run to its end share.
type follower struct {
	storeTimeout, reportGrace time.Duration
	display                   *watch.Display
	// unrestored says what the run's actions changed and could not be put back.
	unrestored error
}

func (f *follower) addFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.storeTimeout, "store-timeout", 10*time.Minute, "how long to bear with a store that does not answer")
	cmd.Flags().DurationVar(&f.reportGrace, "report-grace", 2*time.Minute, "how long the fleet gets to publish its report before hcilab builds it")
}

// attach checks the flags, and makes a store ride out outages.
func (f *follower) attach(s store.Store, display *watch.Display) (store.Store, error) {
	if f.storeTimeout <= 0 || f.reportGrace < 0 {
		return nil, errors.New("--store-timeout must be above zero, and --report-grace not negative")
	}
	f.display = display
	return watch.Patient(s, f.storeTimeout, display.Say), nil
}

// follow returns when the run has settled, and the fleet has published its report or had time to.
func (f *follower) follow(ctx context.Context, run *record.Run, also func(watch.Progress)) (*record.Status, error) {
	defer f.display.Clear()
	status, err := watch.New(run).Follow(ctx, func(g watch.Progress) {
		also(g)
		f.display.Show(g)
	})
	if err != nil {
		return nil, err
	}
	// With no VM that lived to the end, there is nobody to wait for.
	for began := time.Now(); len(status.Finished) > 0 && time.Since(began) < f.reportGrace; {
		// The marker also comes from a VM that tried and could not.
		if done, err := holds(ctx, run.Store, record.PublishedKey, record.ReportKey); done || err != nil {
			return status, err
		}
		if err := store.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
	return status, nil
}

// holds reports whether a store has any of these keys.
func holds(ctx context.Context, s store.Store, keys ...string) (bool, error) {
	for _, key := range keys {
		if _, err := s.Get(ctx, key); !errors.Is(err, store.ErrNotFound) {
			return err == nil, err
		}
	}
	return false, nil
}

// outcome is the error, with exit code 1, for a run that failed, missed an expectation or has a critical finding.
func outcome(s *summary.Summary) error {
	unmet := s.Unmet()
	switch {
	case s.Passed():
		return nil
	case s.Status != record.Failed && len(unmet) == 0:
		first := s.Critical()[0]
		return failed("run %s has a critical finding, %s: %s %s", s.RunID, first.ID, first.Seen, first.Fix)
	case s.Status != record.Failed:
		return failed("run %s did not meet %d of its %d expectations; the first is in %s: %s (%s)",
			s.RunID, len(unmet), len(s.Expectations), unmet[0].Result, unmet[0].Text, unmet[0].Detail)
	}
	return runFailed(s.RunID, s.Failures, s.Stop)
}

func runFailed(id string, failures []record.Failure, stop *record.Stop) error {
	if stop != nil {
		return failed("%s", strings.TrimSuffix("run "+id+" was stopped before its end: "+stop.Reason, ": "))
	}
	if len(failures) == 0 {
		return failed("run %s failed", id)
	}
	// The earliest failure is the cause; later ones are often its echoes.
	first := failures[0]
	for _, f := range failures {
		if f.At.Before(first.At) {
			first = f
		}
	}
	where := ""
	if first.Step != "" {
		where = " in step " + first.Step
	}
	if first.VM != "" && !strings.Contains(first.Message, first.VM) {
		where += " on " + first.VM
	}
	return failed("run %s failed%s: %s", id, where, first.Message)
}
