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

// gather puts the VM's marker in a folder, and returns the time that is stored at
// key once all have and released agrees. The first VM alone lists the markers; the others poll that key.
func (a *agent) gather(ctx context.Context, folder, key string, released func() (bool, error)) (time.Time, error) {
	a.spool.addJSON(record.VMKey(folder, a.VM.Name), struct{}{})
	// Before the first step, Previous is zero, and polling is at its slowest.
	due := func() time.Duration { return a.Store.Now().Sub(a.state.Previous) }
	var start *record.Start
	err := a.poll(ctx, func() time.Duration { return a.pace.poll(due()) }, func() (done bool, err error) {
		if start, err = record.Optional[record.Start](ctx, a.run, key); err == nil && start == nil && a.rank == 0 {
			start, err = a.lead(ctx, folder, key, due, released)
		}
		return start != nil, err
	})
	if err != nil {
		return time.Time{}, err
	}
	return start.At, nil
}

// lead stores a time a little ahead, if every VM's marker is there and released agrees.
func (a *agent) lead(ctx context.Context, folder, key string, due func() time.Duration, released func() (bool, error)) (*record.Start, error) {
	arrived, err := a.run.ByVM(ctx, folder)
	absent := func(vm plan.VM) bool { _, ok := arrived[vm.Name]; return !ok }
	if err != nil || slices.ContainsFunc(a.fleet, absent) {
		return nil, err
	}
	if ok, err := released(); !ok {
		return nil, err
	}
	// A VM that learns of the start too late has lost the beginning of the step.
	start := &record.Start{At: a.Store.Now().Add(a.pace.notice(due()) + a.outages.aftermath()).UTC().Truncate(time.Millisecond)}
	return start, store.PutJSON(ctx, a.run.Store, key, start)
}
