package operator

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/retry"
	"hcilab/internal/record"
)

const (
	// pollEvery is less than the notice that the fleet gives of a start.
	pollEvery = 400 * time.Millisecond
	// intentLimit is how long the store may hold up an action that puts something back.
	intentLimit = 5 * time.Second
	// callGrace lets a call in flight finish after an interrupt, so that it cannot undo the restoring.
	callGrace = 15 * time.Second
)

var polling = retry.Every(pollEvery)

// task is one action of one step.
type task struct {
	plan.Action
	step int
	// act is final once done is closed, which it is only on success.
	act  record.Act
	done chan struct{}
	// armed holds the requests that lie ready for an action on nodes' power, and survey what a cut would hit.
	armed  map[string]platform.Trigger
	survey platform.Survey
}

func (t *task) key() string { return fmt.Sprintf("%d/%s", t.step, t.Name) }

func takesNodes(a plan.Action) bool { return a.Kind().TakesNodes() }

// step carries out one step's actions, each when it is due.
func (o *Operator) step(ctx context.Context, index int) error {
	start, err := o.awaitStart(ctx, index)
	if err != nil {
		return err
	}
	tasks := map[string]*task{}
	for _, a := range ownActions(o.Run.Plan.Steps[index]) {
		tasks[a.Name] = &task{Action: a, step: index, done: make(chan struct{})}
	}
	group, running := errgroup.WithContext(ctx)
	for _, t := range tasks {
		group.Go(func() error {
			due, err := o.due(running, t, tasks[t.After], start.At)
			if err == nil {
				err = o.settle(running, t, due)
			}
			if err == nil {
				close(t.done)
				// What follows does not wait for the store, which may be down with the cluster.
				err = o.storeOutcome(running, t)
			} else if !t.act.Ended.IsZero() {
				brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), intentLimit)
				defer cancel()
				_ = o.storeOutcome(brief, t) // restoring comes first, and the run's failure says it again
			}
			if err != nil {
				return fmt.Errorf("action %s (%s): %w", t.Name, t.Do, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var last time.Time
	for _, t := range tasks {
		if t.act.Finished().After(last) {
			last = t.act.Finished()
		}
	}
	for _, t := range tasks {
		if t.Kind().Has(action.CutsPower) {
			if err := o.excuse(ctx, t, last); err != nil {
				return err
			}
		}
	}
	return nil
}

// due waits until a task's time is known. before is the task that it follows, if that is hcilab's.
func (o *Operator) due(ctx context.Context, t, before *task, start time.Time) (due time.Time, err error) {
	if before == nil {
		err = polling.Until(ctx, func() (found bool, err error) {
			due, err = o.Run.Due(ctx, t.step, t.Action, start)
			return !due.IsZero(), err
		})
		return due, err
	}
	select {
	case <-before.done:
		return before.act.Finished().Add(plan.Seconds(t.DelayS)), nil
	case <-ctx.Done():
		return due, ctx.Err()
	}
}
