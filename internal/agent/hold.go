package agent

import (
	"context"
	"fmt"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// hold says why a step must not start without hcilab, or nothing if it may, and how long hcilab has to answer.
// hcilab starts only when Terraform has done with every VM, and may then wait for the cluster
// as long as one of the step's actions could.
func (a *agent) hold(step int) (purpose string, limit time.Duration) {
	const perVM = 2 * time.Second
	if a.Hold && step == 0 && len(a.journal.Earlier) == 0 {
		purpose = "see that each VM is on its node"
	}
	var longest float64
	for _, act := range a.Plan.Steps[step].Actions {
		if !act.InGuest() {
			purpose, longest = "carry out the step's actions", max(longest, act.TimeoutS)
		}
	}
	return purpose, plan.Seconds(a.Plan.Timeouts.ArrivalS+longest) + time.Duration(len(a.fleet))*perVM
}

// released calls for hcilab if the step needs it, and reports whether the step may start.
// The deadline counts from the stored call, so a reboot does not renew it.
func (a *agent) released(ctx context.Context, step int) (bool, error) {
	purpose, limit := a.hold(step)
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
	if now.Sub(call.At) <= limit || !a.mayJudge() {
		return false, nil
	}
	// The monitor finds the failure, and ends the work.
	return false, a.storeVerdict(ctx, record.Failure{Step: a.Plan.Steps[step].Name(), At: now, Message: fmt.Sprintf(
		"the fleet waited %s for hcilab, which must %s; apply with wait = true, and keep that running until the run ends", limit, purpose)})
}
