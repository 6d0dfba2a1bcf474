package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hcilab/internal/agent/layout"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// ownActions lists the actions of the step in hand that happen in this guest.
func (a *agent) ownActions() []plan.Action {
	return slices.DeleteFunc(slices.Clone(a.inHand().Actions), func(act plan.Action) bool {
		return !act.InGuest() || act.Group != a.VM.Group || a.VM.Index >= act.Active
	})
}

// act carries out this guest's actions, and waits until all of the step's have
// ended. No VM may arrive at the next step while it could yet be powered off.
func (a *agent) act(ctx context.Context, start time.Time) error {
	if len(a.inHand().Actions) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	begun := maps.Clone(a.state.Acts)
	for _, action := range a.ownActions() {
		group.Go(func() error {
			if err := a.carryOut(ctx, action, start, begun[action.Name]); err != nil {
				return fmt.Errorf("action %s: %w", action.Name, err)
			}
			return nil
		})
	}
	await := a.awaitActions
	if a.rank == 0 {
		await = a.superviseActions
	}
	group.Go(func() error { return await(ctx, start) })
	return group.Wait()
}

// carryOut records its intent, acts, and records the outcome. It never acts twice:
// act is the journal's account from an earlier boot, or zero.
func (a *agent) carryOut(ctx context.Context, action plan.Action, start time.Time, act record.Act) (err error) {
	switch {
	case act.Began.IsZero():
		act = record.Act{Name: action.Name, Do: action.Do, By: a.VM.Name, VMs: []string{a.VM.Name}}
		if act.Due, err = a.awaitDue(ctx, action, start); err != nil {
			return err
		}
		act.Began = a.Store.Now().UTC()
		if err := a.journal.note(act); err != nil {
			return err
		}
		a.spool.addJSON(record.IntentKey(a.state.Step, action.Name, a.VM.Name), act)
		if act.Note, err = a.doAction(ctx, action, act.Began.Sub(act.Due)); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	case act.Ended.IsZero():
		err = errors.New("the VM rebooted before it had ended")
	case act.Error != "":
		err = errors.New(act.Error)
	}
	if act.Ended.IsZero() {
		if act.Ended = a.Store.Now().UTC(); err != nil {
			act.Error = err.Error()
		}
		err = errors.Join(err, a.journal.note(act))
	}
	a.spool.addJSON(record.OutcomeKey(a.state.Step, action.Name, a.VM.Name), act)
	return err
}

func (a *agent) doAction(ctx context.Context, action plan.Action, late time.Duration) (note string, err error) {
	if late > record.MissedAfter {
		return "", fmt.Errorf("it was missed: the VM was %s late for it", late.Round(time.Second))
	}
	var request layout.Request
	if r := a.volumes.role(action.Disks); r != nil {
		request = r.request()
	}
	limit := plan.Seconds(action.TimeoutS)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if note, err = layout.Act(ctx, request, action); err != nil && ctx.Err() != nil {
		err = fmt.Errorf("it did not end within its timeout of %s", limit)
	}
	return note, err
}

// awaitDue waits until an action is due, and says when that was.
func (a *agent) awaitDue(ctx context.Context, action plan.Action, start time.Time) (due time.Time, err error) {
	err = a.poll(ctx, a.pace.actionPoll, func() (done bool, err error) {
		due, err = a.run.Due(ctx, a.state.Step, action, start)
		return !due.IsZero(), err
	})
	for err == nil && a.Store.Now().Before(due) {
		err = store.Sleep(ctx, min(due.Sub(a.Store.Now()), time.Second))
	}
	return due, err
}

// awaitActions waits for the first VM's word, from when the loads are due to end.
func (a *agent) awaitActions(ctx context.Context, start time.Time) error {
	if err := store.Sleep(ctx, start.Add(a.inHand().Length()).Sub(a.Store.Now())); err != nil {
		return err
	}
	return a.poll(ctx, a.pace.actionPoll, func() (bool, error) {
		done, err := record.Optional[struct{}](ctx, a.run, record.ActionsDoneKey(a.state.Step))
		return done != nil, err
	})
}

// superviseActions fails the run over an action that was missed, failed or never ended.
func (a *agent) superviseActions(ctx context.Context, start time.Time) error {
	step := a.state.Step
	for _, action := range a.inHand().Actions {
		due, err := a.awaitDue(ctx, action, start)
		if err != nil {
			return err
		}
		var fault string
		err = a.poll(ctx, a.pace.actionPoll, func() (done bool, err error) {
			now := a.Store.Now()
			acts, err := a.run.Acts(ctx, step, action)
			if err == nil {
				done, fault = a.judgeAction(action, acts, due, now)
			}
			return done || fault != "", err
		})
		if err != nil {
			return err
		}
		if fault != "" {
			failure := record.Failure{Step: a.inHand().Name(), At: a.Store.Now(), Message: fmt.Sprintf("action %s (%s) %s", action.Name, action.Do, fault)}
			if err := a.retry(ctx, func() error { return a.storeVerdict(ctx, failure) }); err != nil {
				return err
			}
			return fmt.Errorf("%w: %s", errFleetFailed, failure.Message)
		}
	}
	return a.retry(ctx, func() error { return store.PutJSON(ctx, a.run.Store, record.ActionsDoneKey(step), struct{}{}) })
}

func (a *agent) judgeAction(action plan.Action, acts []record.Act, due, now time.Time) (done bool, fault string) {
	// Whoever is late or slow says so itself, and gets time to.
	const grace = 15 * time.Second
	overdue := func(deadline time.Time) bool { return now.After(deadline.Add(grace)) && a.mayJudge() }
	done = len(acts) == len(a.run.Parties(action))
	if !done && overdue(due.Add(record.MissedAfter)) {
		if action.InGuest() {
			return false, "was missed by a VM that was down"
		}
		return false, "was missed; hcilab must keep running, with wait = true, for as long as the run has actions to do"
	}
	for _, act := range acts {
		switch {
		case act.Error != "":
			return false, "failed: " + act.Error
		case act.Ended.IsZero() && overdue(act.Began.Add(plan.Seconds(action.TimeoutS)+record.MissedAfter)):
			return false, fmt.Sprintf("was begun by %s and never ended", act.By)
		case act.Ended.IsZero():
			done = false
		}
	}
	return done, ""
}
