package agent

import (
	"context"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// awaitEnd waits until a step is over for the whole fleet. A VM that is idle or has finished
// early must not yet prepare the next: formatting or loading a database would be part of what others measure.
func (a *agent) awaitEnd(ctx context.Context, step int) error {
	a.live.state(record.Waiting)
	if a.Plan.Steps[step].DurationS > 0 || len(a.fleet) == 1 {
		return store.Sleep(ctx, a.state.Previous.Sub(a.Store.Now()))
	}
	_, err := a.gather(ctx, record.LeftFolder(step), record.EndKey(step), func() (bool, error) { return true, nil })
	return err
}

// meet waits for the whole fleet and returns the step's start, by the store's clock.
func (a *agent) meet(ctx context.Context, step int) (time.Time, error) {
	a.live.state(record.Waiting)
	return a.gather(ctx, record.ArrivedFolder(step), record.StartKey(step), func() (bool, error) { return a.released(ctx, step) })
}

// gather returns a time a little ahead, once every VM has come and released agrees.
func (a *agent) gather(ctx context.Context, folder, key string, released func() (bool, error)) (time.Time, error) {
	start, err := agree(ctx, a, folder, key, func() (*record.Start, error) {
		if ok, err := released(); !ok {
			return nil, err
		}
		// A VM that learns of the start too late has lost the beginning of the step.
		return &record.Start{At: a.Store.Now().Add(a.pace.notice(a.due()) + a.outages.aftermath()).UTC().Truncate(time.Millisecond)}, nil
	})
	if err != nil {
		return time.Time{}, err
	}
	return start.At, nil
}

// due is how long ago the step before was to end. Before the first step that is long, and polling is at its slowest.
func (a *agent) due() time.Duration { return a.Store.Now().Sub(a.state.Previous) }

// agree puts the VM's marker in a folder, and returns what is stored at key once all have.
// The first VM alone lists the markers and decides, which gives nil until it can. The others poll that key.
func agree[T any](ctx context.Context, a *agent, folder, key string, decide func() (*T, error)) (agreed *T, err error) {
	a.spool.addJSON(record.VMKey(folder, a.VM.Name), struct{}{})
	err = a.poll(ctx, func() time.Duration { return a.pace.poll(a.due()) }, func() (done bool, err error) {
		if agreed, err = record.Optional[T](ctx, a.run, key); err != nil || agreed != nil || a.rank > 0 {
			return agreed != nil, err
		}
		arrived, err := a.run.ByVM(ctx, folder)
		if err != nil || slices.ContainsFunc(a.fleet, func(vm plan.VM) bool { _, ok := arrived[vm.Name]; return !ok }) {
			return false, err
		}
		if agreed, err = decide(); err != nil || agreed == nil {
			return false, err
		}
		return true, store.PutJSON(ctx, a.run.Store, key, agreed)
	})
	return agreed, err
}
