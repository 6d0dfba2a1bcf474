package agent

import (
	"context"
	"fmt"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

// monitor, until ctx ends, sends heartbeats, keeps the store's time, and aborts the work
// when the run fails or is stopped. Each goes on by itself, so one that hangs holds up no other.
func (a *agent) monitor(ctx context.Context) {
	go func() {
		// After an error the last estimate stands, and the heartbeat reports the store.
		_ = a.Store.Sharpen(ctx)
		for store.Sleep(ctx, 20*a.pace.beat) == nil {
			if a.Store.Sync(ctx) == nil {
				_ = a.Store.Sharpen(ctx)
			}
		}
	}()
	go a.eachBeat(ctx, "no heartbeat", func() (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, a.pace.callLimit)
		defer cancel()
		return false, store.PutJSON(ctx, a.run.Store, record.VMKey(record.HeartbeatsFolder, a.VM.Name), a.live.beat(a.Store.Now()))
	})
	began := time.Now()
	go a.eachBeat(ctx, "no word of the fleet", func() (bool, error) {
		reason, err := a.reasonToEnd(ctx, time.Since(began))
		if reason != nil {
			a.abort(reason)
		}
		return reason != nil, err
	})
}

// eachBeat calls do until it is done or ctx ends, and logs its errors.
func (a *agent) eachBeat(ctx context.Context, trouble string, do func() (done bool, err error)) {
	for tick := time.Tick(a.pace.beat); ; {
		done, err := do()
		if done || ctx.Err() != nil {
			return
		}
		if err != nil {
			a.Log.Printf("%s: %v", trouble, err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// reasonToEnd looks for a stop or a failure and, if it may judge, for a VM that is overdue.
func (a *agent) reasonToEnd(ctx context.Context, watched time.Duration) (reason, err error) {
	stop, err := record.Optional[record.Stop](ctx, a.run, record.StopKey)
	switch {
	case err != nil:
		return nil, err
	case stop != nil && stop.Reason != "":
		return fmt.Errorf("%w: %s", errStopped, stop.Reason), nil
	case stop != nil:
		return errStopped, nil
	}
	failed, err := a.run.Store.List(ctx, record.FailedFolder)
	if err != nil {
		return nil, err
	}
	if len(failed) > 0 {
		failure, err := store.GetJSON[record.Failure](ctx, a.run.Store, failed[0].Key)
		if err != nil {
			return nil, err
		}
		return fmt.Errorf("%w: %s", errFleetFailed, failure.Message), nil
	}
	if !a.mayJudge() {
		return nil, nil
	}
	if alive, err := a.neighbourAlive(ctx); alive || err != nil {
		return nil, err
	}
	status, err := a.run.Status(ctx)
	if err != nil || len(status.Failures) == 0 || !a.mayJudge() {
		return nil, err
	}
	failure := status.Failures[0]
	if _, heard := status.Heard[a.VM.Name]; !heard {
		return nil, nil // its own first heartbeat is still on the way
	}
	// A VM that has just booted cannot know that the store was well while another was silent.
	if _, silent := status.Heard[failure.VM]; silent && watched < a.pace.silence {
		return nil, nil
	}
	if err := a.storeVerdict(ctx, failure); err != nil {
		return nil, err
	}
	return fmt.Errorf("%w: %s", errFleetFailed, failure.Message), nil
}

// storeVerdict makes a missed deadline final, unless the run has a stored failure already.
func (a *agent) storeVerdict(ctx context.Context, failure record.Failure) error {
	if failed, err := a.run.Store.List(ctx, record.FailedFolder); err != nil || len(failed) > 0 {
		return err
	}
	return store.PutJSON(ctx, a.run.Store, record.VMKey(record.FailedFolder, "deadline"), failure)
}

// neighbourAlive looks at the VM before this one, in a ring. If any VM is
// missing, some live VM's neighbour is, and only that VM need list the fleet.
func (a *agent) neighbourAlive(ctx context.Context) (bool, error) {
	neighbour := a.fleet[(a.rank+len(a.fleet)-1)%len(a.fleet)]
	beat, err := record.Optional[record.Heartbeat](ctx, a.run, record.VMKey(record.HeartbeatsFolder, neighbour.Name))
	return beat != nil && a.Store.Now().Sub(beat.At) <= a.pace.silence, err
}
