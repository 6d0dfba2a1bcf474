package agent

import (
	"context"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// meet waits for the whole fleet and returns the step's start, by the store's
// clock. The first VM alone lists the arrivals; the others poll one key.
func (a *agent) meet(ctx context.Context, step int) (time.Time, error) {
	a.live.state(record.Waiting)
	a.spool.addJSON(record.VMKey(record.ArrivedFolder(step), a.VM.Name), struct{}{})
	// Before the first step, Previous is zero, and polling is at its slowest.
	due := func() time.Duration { return a.Store.Now().Sub(a.state.Previous) }
	// A VM that was idle has nothing to look for until the others' time is up.
	if err := store.Sleep(ctx, -due()); err != nil {
		return time.Time{}, err
	}
	for {
		var start *record.Start
		err := a.retry(ctx, func() (err error) {
			if start, err = record.Optional[record.Start](ctx, a.run, record.StartKey(step)); err == nil && start == nil && a.rank == 0 {
				start, err = a.lead(ctx, step, due)
			}
			return err
		})
		if err != nil {
			return time.Time{}, err
		}
		if start != nil {
			return start.At, nil
		}
		if err := store.Sleep(ctx, a.pace.poll(due())); err != nil {
			return time.Time{}, err
		}
	}
}

// lead sets the step's start if every VM has arrived.
func (a *agent) lead(ctx context.Context, step int, due func() time.Duration) (*record.Start, error) {
	arrived, err := a.run.ByVM(ctx, record.ArrivedFolder(step))
	absent := func(vm plan.VM) bool { _, ok := arrived[vm.Name]; return !ok }
	if err != nil || slices.ContainsFunc(a.fleet, absent) {
		return nil, err
	}
	start := &record.Start{At: a.Store.Now().Add(a.pace.notice(due())).UTC().Truncate(time.Millisecond)}
	return start, store.PutJSON(ctx, a.run.Store, record.StartKey(step), start)
}
