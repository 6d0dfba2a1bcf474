package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hcilab/internal/analysis/search"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload/tools"
)

// inHand is the step that the VM has come to.
func (a *agent) inHand() plan.Step { return *cmp.Or(a.trial, &a.Plan.Steps[a.state.Step]) }

// entries lists what this VM does in a step. A prefill is one entry.
func (a *agent) entries(s plan.Step) []plan.Entry {
	if s.Prefill != nil && slices.Contains(s.Prefill.Groups, a.VM.Group) && len(a.Plan.Groups[a.VM.Group].Disks) > 0 {
		return []plan.Entry{{Name: record.PrefillEntry, Group: a.VM.Group, Workload: plan.Workload{Tool: tools.Prefiller}}}
	}
	return slices.DeleteFunc(slices.Clone(s.Run), func(e plan.Entry) bool { return !e.Runs(a.VM) })
}

// step does what is left of the step in hand, and moves the journal on to the next.
func (a *agent) step(ctx context.Context) (err error) {
	a.measured, a.trial, a.outlook = false, nil, nil
	index, s := a.state.Step, a.inHand()
	if index > 0 {
		if err := a.awaitEnd(ctx, index-1); err != nil {
			return err
		}
	}
	if s.Search != nil {
		if over, err := a.joinTrial(ctx); err != nil {
			return err
		} else if over {
			return a.moveOn(a.Plan.AfterSearch(index), a.Store.Now())
		}
		a.outlook = search.NewOutlook(a.inHand())
	}
	a.live.enter(index, record.Preparing)
	started, err := a.resume(ctx)
	if err != nil {
		return err
	}
	// Jobs are told to stop through Run, so that they can still write their totals.
	jobs, endJobs := context.WithCancel(context.WithoutCancel(ctx))
	defer endJobs()
	unwatch := context.AfterFunc(ctx, endJobs)
	prepared := a.watchDisks("preparing the step")
	loads, err := a.prepare(jobs, started)
	prepared()
	unwatch()
	defer func() {
		defer a.watchEnding(err)()
		for _, l := range loads {
			l.close(a.Log)
		}
	}()
	if err != nil {
		return err
	}
	settle, err := a.volumes.use(s.Prefill, loads)
	if err != nil {
		return err
	}
	start, err := a.meet(ctx, index)
	var length time.Duration
	if err == nil {
		length, err = a.perform(ctx, start, started, loads)
	}
	if settle(); err != nil {
		return errors.Join(err, a.journal.save())
	}
	a.state.Used = a.state.Used || len(a.entries(s)) > 0
	return a.moveOn(index+1, start.Add(length))
}

// moveOn takes the journal to a step, after one that ends at a time.
func (a *agent) moveOn(step int, previous time.Time) error {
	*a.state = runState{ID: a.state.ID, Joined: true, Used: a.state.Used, Step: step, Attempt: 1, Previous: previous}
	return a.journal.save()
}

// resume finds out, after a reboot, what became of the step in hand. It returns
// how long ago that started, or 0 if it has not.
func (a *agent) resume(ctx context.Context) (started time.Duration, err error) {
	if a.state.Attempt == 1 {
		return 0, nil
	}
	if err := a.spool.drain(ctx); err != nil {
		return 0, err
	}
	start, err := fetch[record.Start](ctx, a, record.StartKey(a.state.Step))
	if err != nil || start == nil {
		return 0, err
	}
	attempts, err := retried(ctx, a, func() ([]record.Attempt, error) { return a.run.Attempts(ctx, a.state.Step, a.VM.Name) })
	if err != nil {
		return 0, err
	}
	// The VM may have died between storing its result and writing that down.
	for _, attempt := range attempts {
		if attempt.Result == nil {
			continue
		}
		whole := len(attempt.Result.Entries) == len(a.entries(a.inHand()))
		for _, e := range attempt.Result.Entries {
			if e.Error != "" {
				return 0, errors.New(e.Name + ": " + e.Error)
			}
			whole = whole && !e.Interrupted
		}
		a.measured = a.measured || whole
	}
	if prefill := a.inHand().Prefill; prefill != nil && a.measured {
		for _, r := range a.volumes.roles {
			r.filled(*prefill)
		}
	}
	return max(a.Store.Now().Sub(start.At), 0), nil
}

// perform runs the step's loads and actions side by side, until all have ended. It gives the step's length.
func (a *agent) perform(ctx context.Context, start time.Time, started time.Duration, loads []*load) (time.Duration, error) {
	s := a.inHand()
	a.Log.Printf("step %d of %d: %s", a.state.Step+1, len(a.Plan.Steps), s.Name())
	// After a reboot the time down is the result. Without one, there would be nothing to show for the step.
	if late := a.Store.Now().Sub(start); started == 0 && len(loads) > 0 && s.DurationS > 0 && late >= s.Length() {
		return 0, fmt.Errorf("it learnt of the step's start %s late, when the step was over; look for a store that is slow or out of reach, and run again", late.Round(time.Second))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.act(ctx, start) })
	length := s.Length()
	timeUp, end := context.WithCancel(context.Background())
	defer end()
	if s.Search != nil {
		group.Go(func() error { length = a.followTrial(ctx, start, end); return nil })
	}
	var measuring error
	group.Go(func() error {
		if !a.measured && len(a.entries(s)) > 0 {
			if measuring = a.measure(ctx, timeUp, start, started, loads); measuring == nil {
				measuring = a.spool.drain(ctx)
			}
		}
		a.live.state(record.Waiting)
		return measuring
	})
	if group.Wait() != nil {
		return 0, cmp.Or(measuring, context.Cause(ctx))
	}
	return length, nil
}
