package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// Watcher reads one run's progress.
type Watcher struct {
	// Interval is the pause between two looks.
	Interval time.Duration
	// Confirm is how long a missed deadline must stand before it fails the run.
	// After an outage of the store every heartbeat is stale for a moment.
	Confirm time.Duration
	// WindDown is how long VMs get to upload after a stop or a failure.
	WindDown time.Duration

	run    *record.Run
	beats  map[string]record.Heartbeat
	read   map[string]time.Time // when each of beats was stored
	starts map[int]time.Time
	// cuts holds the accounts of actions that cut power, by their keys.
	cuts map[string]record.Act
	// readOnly says that the store has refused our writes for too long for that to be an outage.
	readOnly bool
}

// New makes a Watcher that looks less often at a larger fleet.
func New(run *record.Run) *Watcher {
	silence := plan.Seconds(run.Plan.Timeouts.SilenceS)
	return &Watcher{
		Interval: time.Second + time.Duration(len(run.Plan.VMs()))*10*time.Millisecond,
		Confirm:  silence / 2, // two heartbeats, at their slowest,
		WindDown: silence + 10*time.Minute,
		run:      run,
		beats:    map[string]record.Heartbeat{},
		read:     map[string]time.Time{},
		starts:   map[int]time.Time{},
		cuts:     map[string]record.Act{},
	}
}

// Look gives the run's present progress. It changes nothing.
func (w *Watcher) Look(ctx context.Context) (Progress, *record.Status, error) {
	status, err := w.run.Status(ctx)
	if err != nil {
		return Progress{}, nil, err
	}
	progress, err := w.progress(ctx, status)
	return progress, status, err
}

// Follow shows the run's progress until it has settled. If a deadline passes,
// it stores that failure, which tells the rest of the fleet to end.
func (w *Watcher) Follow(ctx context.Context, show func(Progress)) (*record.Status, error) {
	// These count the pauses between looks alone, since a look that takes long has met an outage.
	var overdue, ending time.Duration
	for {
		status, err := w.run.Status(ctx)
		if err != nil {
			return nil, err
		}
		// The run has failed by a deadline that nobody has stored.
		implied := len(status.Failures) > 0 && !status.Final
		if implied && overdue == 0 {
			// A store that gives listings and takes no heartbeats makes every VM look silent.
			if err := w.write(ctx, record.ProbeKey, struct{}{}); err != nil {
				return nil, err
			}
		}
		if w.held(&overdue, implied) > w.Confirm {
			if err := w.fail(ctx, status.Failures[0], status); err != nil {
				return nil, err
			}
		} else if implied {
			status.State, status.Failures, status.Settled = record.Running, nil, false
		}
		if w.held(&ending, status.State != record.Running || status.Stop != nil) > w.WindDown && !status.Settled {
			failure := record.Failure{At: w.run.Store.Now(), Message: fmt.Sprintf("some VMs had not ended %s after they were told to; look at their consoles", w.WindDown)}
			if len(status.Failures) == 0 {
				if err := w.fail(ctx, failure, status); err != nil {
					return nil, err
				}
			}
			status.Settled = true
		}
		progress, err := w.progress(ctx, status)
		if err != nil {
			return nil, err
		}
		show(progress)
		if status.Settled {
			return status, nil
		}
		if err := store.Sleep(ctx, w.Interval); err != nil {
			return nil, err
		}
	}
}

// held gives how long a condition has held without a break, and counts the coming pause in sum.
func (w *Watcher) held(sum *time.Duration, holds bool) time.Duration {
	if !holds {
		*sum = 0
		return 0
	}
	*sum += w.Interval
	return *sum - w.Interval
}

// fail stores a failure. A key that may only read still gets its answer.
func (w *Watcher) fail(ctx context.Context, failure record.Failure, status *record.Status) error {
	if status.Started > 0 && status.Started <= len(w.run.Plan.Steps) {
		failure.Step = w.run.Plan.Steps[status.Started-1].Name()
	}
	status.State, status.Failures = record.Failed, []record.Failure{failure}
	err := w.write(ctx, record.VMKey(record.FailedFolder, "operator"), failure)
	status.Settled = status.Settled || w.readOnly
	return err
}

// write stores v, unless the key may only read.
func (w *Watcher) write(ctx context.Context, key string, v any) error {
	if w.readOnly {
		return nil
	}
	err := store.PutJSON(ctx, w.run.Store, key, v)
	if w.readOnly = errors.Is(err, store.ErrRefused); w.readOnly {
		return nil
	}
	return err
}

func (w *Watcher) progress(ctx context.Context, status *record.Status) (Progress, error) {
	// Taken before the reads, so that a slow store does not make VMs look silent.
	now := w.run.Store.Now()
	if err := w.readHeartbeats(ctx, status); err != nil {
		return Progress{}, err
	}
	last := status.Started - 1
	if _, known := w.starts[last]; !known && last >= 0 {
		start, err := record.Get[record.Start](ctx, w.run.Store, record.StartKey(last))
		if err != nil {
			return Progress{}, err
		}
		w.starts[last] = start.At
	}
	if err := w.readCuts(ctx, last); err != nil {
		return Progress{}, err
	}
	return derive(w.run.Plan, status, w.beats, w.off(now), w.starts[last], now), nil
}

// readHeartbeats reads those that have changed.
func (w *Watcher) readHeartbeats(ctx context.Context, status *record.Status) error {
	var changed []string
	for vm, heard := range status.Heard {
		// A store's times are whole seconds, so a fresh one may hide a second write.
		if !heard.Equal(w.read[vm]) || w.run.Store.Now().Sub(heard) < 2*time.Second+w.Interval {
			changed, w.read[vm] = append(changed, vm), heard
		}
	}
	var mu sync.Mutex
	return store.Each(ctx, changed, func(ctx context.Context, _ int, vm string) error {
		data, err := w.run.Store.Get(ctx, record.VMKey(record.HeartbeatsFolder, vm))
		if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrTooLarge) {
			return err
		}
		// Heartbeats only feed the display, so a damaged one must not end the wait.
		if beat, err := record.Decode[record.Heartbeat](data); err == nil {
			mu.Lock()
			defer mu.Unlock()
			w.beats[vm] = beat
		}
		return nil
	})
}
