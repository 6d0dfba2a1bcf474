package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// settle brings a task to its end, and never does again what an earlier hcilab began.
func (o *Operator) settle(ctx context.Context, t *task, due time.Time) error {
	known := o.journal.snapshot()
	t.act = known.Acts[t.key()]
	// Another machine may have begun it. Putting back twice is harmless, and must not depend on the store.
	if t.act.Began.IsZero() && (!t.Kind().PutsBack() || !known.owes()) {
		acts, err := o.Run.Acts(ctx, t.step, t.Action)
		if err != nil {
			return err
		}
		if len(acts) > 0 {
			t.act = acts[0]
		}
	}
	switch {
	case t.act.Began.IsZero():
		if err := o.carryOut(ctx, t, due); err != nil {
			return err
		}
	case t.act.Ended.IsZero():
		return o.end(t, errors.New("hcilab was ended in the middle of it, and does not repeat an action; run the experiment again, with a new run_label"))
	case t.act.Error != "":
		return errors.New(t.act.Error)
	case t.WaitFor != "" && t.act.Ready.IsZero():
		t.remark("hcilab was restarted while it waited, so the cluster may have been ready sooner.")
	}
	if t.WaitFor == "" || !t.act.Ready.IsZero() {
		return nil
	}
	o.Say(fmt.Sprintf("Action %s: waiting for the cluster to be ready.", t.Name))
	left := t.act.Began.Add(plan.Seconds(t.TimeoutS)).Sub(o.Run.Store.Now())
	limited, cancel := context.WithTimeout(ctx, max(left, lookEvery))
	defer cancel()
	doubt, err := o.gate.awaitReady(limited)
	switch {
	case err != nil && ctx.Err() != nil:
		t.act = record.Act{} // it has no outcome yet, and the next hcilab may wait on
		return ctx.Err()
	case err != nil:
		return o.end(t, fmt.Errorf("the cluster was not ready within %s: %w", plan.Seconds(t.TimeoutS), err))
	}
	t.act.Ready = o.Run.Store.Now().UTC()
	t.remark(doubt)
	o.Say(fmt.Sprintf("Action %s: the cluster was ready after %s.", t.Name, t.act.Ready.Sub(t.act.Began).Round(time.Second)))
	return o.note(t)
}

// remark adds a sentence to the task's note.
func (t *task) remark(sentence string) { t.act.Note = strings.TrimSpace(t.act.Note + " " + sentence) }

// carryOut gets ready, waits for the time, records the intent, and acts.
func (o *Operator) carryOut(ctx context.Context, t *task, due time.Time) error {
	if err := o.sleepUntil(ctx, due.Add(-armAhead)); err != nil {
		return err
	}
	defer t.disarm()
	unarmed := o.arm(ctx, t)
	if err := o.sleepUntil(ctx, due); err != nil {
		return err
	}
	leave, err := o.turns.await(ctx, t.Kind(), o.nodeNames(t.Action))
	defer leave()
	if err != nil {
		return err
	}
	if !t.Kind().PutsBack() {
		if over, err := o.ending(ctx); err != nil || over {
			return cmp.Or(err, errEnding)
		}
	}
	t.act = record.Act{Name: t.Name, Do: t.Do, By: record.ByOperator, Due: due.UTC(), Began: o.Run.Store.Now().UTC()}
	if err := cmp.Or(unarmed, o.missed(t)); err != nil {
		return o.end(t, err)
	}
	do, err := o.prepare(ctx, t)
	if err == nil {
		err = o.announce(ctx, t)
	}
	if err == nil && !t.Kind().PutsBack() { // the store may have been slow
		err = cmp.Or(ctx.Err(), o.missed(t))
	}
	if err == nil && takesNodes(t.Action) {
		err = o.admit(ctx, t)
	}
	if err != nil {
		return o.end(t, err)
	}

	o.Say(fmt.Sprintf("Action %s: %s %s", t.Name, t.Do, cmp.Or(t.Hook, unit.Names(t.targets()))))
	lasting, release := outlast(ctx, callGrace)
	defer release()
	call, cancel := context.WithTimeout(lasting, plan.Seconds(t.TimeoutS))
	defer cancel()
	t.act.Began = o.Run.Store.Now().UTC()
	if err = do(call); err != nil && errors.Is(call.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it did not finish within its timeout of %s: %w", plan.Seconds(t.TimeoutS), err)
	}
	err = o.end(t, err)
	if o.observer != nil {
		o.observer.placeSoon()
	}
	return err
}

// sleepUntil takes short naps, because the estimate of the store's clock can move.
func (o *Operator) sleepUntil(ctx context.Context, moment time.Time) error {
	for wait := moment.Sub(o.Run.Store.Now()); wait > 0; wait = moment.Sub(o.Run.Store.Now()) {
		if err := store.Sleep(ctx, min(wait, 5*time.Second)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (o *Operator) missed(t *task) error {
	if late := o.Run.Store.Now().Sub(t.act.Due); late > record.MissedAfter {
		return fmt.Errorf("it was missed by %s; hcilab must keep running, and reach the store, for the whole of a step with actions", late.Round(time.Second))
	}
	return nil
}

// announce records the intent: in the journal, then in the bucket.
func (o *Operator) announce(ctx context.Context, t *task) error {
	key := record.IntentKey(t.step, t.Name, record.ByOperator)
	err := o.note(t)
	if t.Kind().PutsBack() {
		ctx, cancel := context.WithTimeout(ctx, intentLimit)
		defer cancel()
		_ = store.PutJSON(ctx, o.Run.Store, key, t.act) // the outcome says it all again
		return nil
	}
	if err == nil && t.Kind().Has(action.CutsPower) {
		err = o.excuse(ctx, t, t.act.Began.Add(longest(o.Run.Plan.Steps[t.step])))
	}
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, o.Run.Store, key, t.act)
}

// longest is the most that a step's actions can take.
func longest(s plan.Step) time.Duration {
	ends := map[string]time.Duration{}
	var last time.Duration
	for _, a := range s.Actions {
		ends[a.Name] = ends[a.After] + plan.Seconds(a.AtS+a.DelayS+a.TimeoutS) + record.MissedAfter
		last = max(last, ends[a.Name])
	}
	return last
}

// excuse lets a task's VMs be silent until their power is back and they have had time to boot.
func (o *Operator) excuse(ctx context.Context, t *task, powerBack time.Time) error {
	outage := record.Outage{VMs: t.act.VMs, Until: powerBack.Add(plan.Seconds(o.Run.Plan.Timeouts.ArrivalS))}
	return store.PutJSON(ctx, o.Run.Store, record.OutageKey(t.step, t.Name), outage)
}

func (o *Operator) note(t *task) error {
	return o.journal.update(func(s *state) { s.Acts[t.key()] = t.act })
}

// end notes how a task's own work ended, and gives its error.
func (o *Operator) end(t *task, err error) error {
	if t.act.Ended.IsZero() {
		t.act.Ended = o.Run.Store.Now().UTC()
	}
	if err != nil {
		t.act.Error = err.Error()
	}
	return errors.Join(err, o.note(t))
}

// storeOutcome does not give up at an interrupt, since what was done is then still true.
func (o *Operator) storeOutcome(ctx context.Context, t *task) error {
	lasting, release := outlast(ctx, intentLimit)
	defer release()
	return store.PutJSON(lasting, o.Run.Store, record.OutcomeKey(t.step, t.Name, record.ByOperator), t.act)
}

// outlast makes a context that ends some time after ctx does.
func outlast(ctx context.Context, by time.Duration) (lasting context.Context, release func()) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = store.Sleep(lasting, by) // released or late, it ends now
		cancel()
	})
	return lasting, func() {
		stop()
		cancel()
	}
}
