package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// heldFor says why a step must not start without hcilab, or nothing if it may.
func (a *agent) heldFor(step int) string {
	switch {
	case slices.ContainsFunc(a.Plan.Steps[step].Actions, func(act plan.Action) bool { return !act.InGuest() }):
		return "carry out the step's actions"
	case a.Hold && step == 0 && len(a.journal.Earlier) == 0:
		return "see that each VM is on its node"
	}
	return ""
}

// holdLimit is how long hcilab has to answer. It starts only when Terraform has done with
// every VM, and may then wait for the cluster as long as one of the step's actions could.
func (a *agent) holdLimit(step int) time.Duration {
	const perVM = 2 * time.Second
	var longest float64
	for _, act := range a.Plan.Steps[step].Actions {
		if !act.InGuest() {
			longest = max(longest, act.TimeoutS)
		}
	}
	return plan.Seconds(a.Plan.Timeouts.ArrivalS+longest) + time.Duration(len(a.fleet))*perVM
}

// released calls for hcilab if the step needs it, and reports whether the step may start.
// The deadline counts from the stored call, so a reboot does not renew it.
func (a *agent) released(ctx context.Context, step int) (bool, error) {
	purpose := a.heldFor(step)
	if purpose == "" {
		return true, nil
	}
	call, err := record.Optional[record.Call](ctx, a.run, record.CallKey(step))
	if err == nil && call == nil {
		a.Log.Printf("waiting for hcilab, which must %s", purpose)
		call = &record.Call{At: a.Store.Now().UTC()}
		err = store.PutJSON(ctx, a.run.Store, record.CallKey(step), call)
	}
	if err != nil {
		return false, err
	}
	now := a.Store.Now()
	answer, err := record.Optional[struct{}](ctx, a.run, record.AnswerKey(step))
	if err != nil {
		return false, err
	}
	if answer != nil {
		a.live.state(record.Waiting)
		return true, nil
	}
	a.live.state(record.Calling)
	limit := a.holdLimit(step)
	if now.Sub(call.At) <= limit || !a.mayJudge() {
		return false, nil
	}
	// The monitor finds the failure, and ends the work.
	return false, a.storeVerdict(ctx, record.Failure{Step: a.Plan.Steps[step].Name(), At: now, Message: fmt.Sprintf(
		"the fleet waited %s for hcilab, which must %s; apply with wait = true, and keep that running until the run ends", limit, purpose)})
}
