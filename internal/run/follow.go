package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// Follower stays with a run to its end.
type Follower struct {
	Display *watch.Display
	// StoreTimeout is how long to bear with a store that does not answer.
	StoreTimeout time.Duration
	// ReportGrace is how long the fleet gets to publish its report.
	ReportGrace time.Duration
	// Results is the folder for runs and for the journal of actions. Watch and Look need none.
	Results string
	// Guard holds the arguments with which this program runs Restore on Results, with
	// its standard input for a lifeline. Only Wait needs them.
	Guard []string
}

// patient makes a store ride out outages.
func (f *Follower) patient(s store.Store) store.Store {
	return watch.Patient(s, f.StoreTimeout, f.Display.Say)
}

// Watch shows a run's progress until it has ended, and gives its summary.
func (f *Follower) Watch(ctx context.Context, run *locate.Run) (*summary.Summary, error) {
	f.attach(run)
	var status *record.Status
	var err error
	if run.Local {
		status, err = f.look(ctx, run, true)
	} else {
		status, err = f.follow(ctx, run.Run, func(watch.Progress) {})
	}
	if err != nil {
		return nil, err
	}
	return analysis.Analyze(ctx, run.Run, status)
}

// Look shows a run's present state and changes nothing. It gives the Outcome of one that has ended.
func (f *Follower) Look(ctx context.Context, run *locate.Run) error {
	f.attach(run)
	status, err := f.look(ctx, run, false)
	switch {
	case err != nil || status.State == record.Running:
		return err
	case status.State == record.Failed:
		return runFailed(run.Plan.RunID, status.Failures, status.Stop)
	}
	sum, err := analysis.Analyze(ctx, run.Run, status)
	if err != nil {
		return err
	}
	return Outcome(sum)
}

func (f *Follower) attach(run *locate.Run) {
	run.Store = f.patient(run.Store)
	f.Display.Say("Run " + run.Address)
}

func (f *Follower) look(ctx context.Context, run *locate.Run, mustHaveEnded bool) (*record.Status, error) {
	progress, status, err := watch.New(run.Run).Look(ctx)
	if err != nil {
		return nil, err
	}
	if mustHaveEnded && !status.Settled {
		return nil, onlyACopy(run, "watch")
	}
	f.Display.Print(progress)
	return status, nil
}

// follow returns when the run has settled, and the fleet has published its report or had time to.
func (f *Follower) follow(ctx context.Context, run *record.Run, also func(watch.Progress)) (*record.Status, error) {
	defer f.Display.Clear()
	status, err := watch.New(run).Follow(ctx, func(g watch.Progress) {
		also(g)
		f.Display.Show(g)
	})
	if err != nil {
		return nil, err
	}
	// With no VM that lived to the end, there is nobody to wait for.
	for began := time.Now(); len(status.Finished) > 0 && time.Since(began) < f.ReportGrace; {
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

// onlyACopy is the error for a command that needs the live run and was given a folder.
func onlyACopy(run *locate.Run, command string) error {
	if run.From != "" {
		return fmt.Errorf("%s is only a copy; for the run itself, use `hcilab %s %s`", run.Address, command, run.From)
	}
	return fmt.Errorf("%s is only a copy; for the run itself, name its bucket with --store or an s3:// address", run.Address)
}
