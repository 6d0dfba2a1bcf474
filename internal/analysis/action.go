package analysis

import (
	"context"
	"maps"
	"slices"
	"time"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// act is an Action that began.
type act struct {
	*summary.Action
	beganMs  float64
	affected map[string]bool
	// booted is when each VM that it powered on had reached the store.
	booted map[string]float64
}

func (a *act) is(kinds ...string) bool { return slices.Contains(kinds, a.Do) }
func (a *act) cutsPower() bool         { return a.is(plan.VMPowerOff, plan.NodePowerOff) }
func (a *act) powersOn() bool          { return a.is(plan.VMPowerOn, plan.NodePowerOn) }

// restores reports whether the action ends a disturbance that another began.
func (a *act) restores() bool { return a.powersOn() || a.is(plan.NodeExitMaintenance) }

// actions is the actions of a step that began, in that order.
type actions []*act

// readActions fills in a step's actions.
func (a *analyzer) readActions(ctx context.Context, step *summary.Step) (actions, error) {
	planned := a.run.Plan.Steps[step.Index].Actions
	step.Actions = make([]summary.Action, len(planned))
	var began actions
	for i, p := range planned {
		accounts, err := a.run.Acts(ctx, step.Index, p)
		if err != nil {
			return nil, err
		}
		step.Actions[i] = summary.Action{Name: p.Name, Do: p.Do}
		if len(accounts) == 0 {
			continue
		}
		x := &act{Action: &step.Actions[i], booted: map[string]float64{}}
		x.join(accounts, len(a.run.Parties(p)), step.StartedAt)
		if len(x.affected) == 0 {
			when := accounts[0].Began
			if p.Do == plan.NodeExitMaintenance && !accounts[0].Ended.IsZero() {
				when = accounts[0].Ended.Add(2 * time.Second) // it is done to the VMs that it brings back, which are seen just after
			}
			for _, vm := range a.run.Plan.VMs() {
				if (p.OnVMs() && vm.Group == p.Group && vm.Index < p.Active) || slices.Contains(x.Nodes, a.places.node(vm, when)) {
					x.affected[vm.Name] = true
				}
			}
		}
		x.VMs = slices.Sorted(maps.Keys(x.affected))
		a.places.allow(x, accounts[0].Began)
		began = append(began, x)
	}
	slices.SortStableFunc(began, func(x, y *act) int { return int(x.beganMs - y.beganMs) })
	return began, nil
}

// join makes one action of its parties' accounts: it began with the first, and ended with the last.
func (a *act) join(accounts []record.Act, parties int, start time.Time) {
	first, last := accounts[0], accounts[0]
	ended := 0
	a.affected = map[string]bool{}
	for _, o := range accounts {
		if o.Began.Before(first.Began) {
			first = o
		}
		if o.Finished().After(last.Finished()) {
			last = o
		}
		if !o.Ended.IsZero() {
			ended++
		}
		if o.Error != "" && a.Error == "" {
			a.Error = o.Error
		}
		if o.By != record.ByOperator {
			a.affected[o.By] = true
		}
		for _, vm := range o.VMs {
			a.affected[vm] = true
		}
	}
	since := func(from, to time.Time) *float64 {
		if to.IsZero() {
			return nil
		}
		return known(to.Sub(from).Seconds())
	}
	a.Nodes, a.Note, a.beganMs = first.Nodes, last.Note, first.Began.Sub(start).Seconds()*second
	a.DueS, a.BeganS = since(start, first.Due), since(start, first.Began)
	if ended == parties {
		a.EndedS, a.ReadyS = since(start, last.Ended), since(first.Began, last.Ready)
	}
}

// firstMs is when the step stopped being undisturbed.
func (all actions) firstMs() float64 {
	if len(all) == 0 {
		return always.to
	}
	return all[0].beganMs
}

// lastMs is when the last action finished, as far as is known.
func (all actions) lastMs() (ms float64) {
	for _, a := range all {
		ms = max(ms, a.beganMs, orZero(a.EndedS)*second, a.beganMs+max(orZero(a.ReadyS), orZero(a.BootS))*second)
	}
	return ms
}

// cut gives the last action within a span that cut a VM's power.
func (all actions) cut(vm string, within span) *act {
	for _, a := range slices.Backward(all) {
		if a.cutsPower() && a.affected[vm] && a.beganMs >= within.from && a.beganMs <= within.to {
			return a
		}
	}
	return nil
}

// reboots notes when a VM came back, and counts its reboots that no action accounts for.
func (all actions) reboots(vm string, attempts []record.Attempt) (unplanned int) {
	for i, attempt := range attempts {
		if i == 0 && (attempt.Result == nil || attempt.Result.ReadyMs == 0) {
			continue
		}
		unplanned++
		for _, a := range slices.Backward(all) {
			if attempt.Result == nil || !a.powersOn() || !a.affected[vm] || a.beganMs > float64(attempt.Result.ReadyMs) {
				continue
			}
			if _, ok := a.booted[vm]; !ok {
				a.booted[vm] = float64(attempt.Result.ReadyMs)
			}
			if len(a.booted) == len(a.affected) {
				a.BootS = known((slices.Max(slices.Collect(maps.Values(a.booted))) - a.beganMs) / second)
			}
			break
		}
	}
	for _, a := range all {
		// What a hook does is not known, and it may well be to cut power.
		if a.is(plan.Hook) || (a.cutsPower() && a.affected[vm]) {
			unplanned--
		}
	}
	return max(unplanned, 0)
}
