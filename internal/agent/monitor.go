package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

// monitor sends heartbeats, keeps the store's time, and aborts the work when
// the run fails or is stopped. It returns when ctx ends or the store refuses us.
func (a *agent) monitor(ctx context.Context, abort context.CancelCauseFunc) error {
	go func() {
		for store.Sleep(ctx, 20*a.pace.beat) == nil {
			_ = a.Store.Sync(ctx) // the last estimate stands, and the heartbeat reports the store
		}
	}()
	aborted := false
	for tick := time.Tick(a.pace.beat); ; {
		err := store.PutJSON(ctx, a.run.Store, record.VMKey(record.HeartbeatsFolder, a.VM.Name), a.live.beat(a.Store.Now()))
		if err == nil && !aborted {
			var reason error
			if reason, err = a.reasonToEnd(ctx); reason != nil {
				aborted = true
				abort(reason)
			}
		}
		if errors.Is(err, store.ErrRefused) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			a.Log.Printf("no heartbeat: %v", err)
			a.judgeFrom.Store(time.Now().Add(a.pace.silence).UnixNano())
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (a *agent) mayJudge() bool { return time.Now().UnixNano() > a.judgeFrom.Load() }

// reasonToEnd looks for a stop or a failure and, if it may judge, for a VM that is overdue.
func (a *agent) reasonToEnd(ctx context.Context) (reason, err error) {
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
	if err != nil || len(status.Failures) == 0 {
		return nil, err
	}
	failure := status.Failures[0]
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
