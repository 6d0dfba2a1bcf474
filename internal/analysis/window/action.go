package window

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// Act is an action that began.
type Act struct {
	*summary.Action
	BeganMs  float64
	kind     action.Kind
	affected map[string]bool
	// booted is when each VM that it powered on, or that HA restarted after it, had reached the store.
	booted map[string]float64
}

func (a *Act) does(e action.Effect, vm string) bool { return a.kind.Has(e) && a.affected[vm] }

// boot notes when a VM first reached the store after it.
func (a *Act) boot(vm string, readyMs float64) {
	if _, ok := a.booted[vm]; !ok {
		a.booted[vm] = readyMs
	}
	if len(a.booted) == len(a.affected) {
		a.BootS = summary.Known((slices.Max(slices.Collect(maps.Values(a.booted))) - a.BeganMs) / span.Second)
	}
}

// finishedMs is when it had ended and all that it waited for had come, as far as is known.
func (a *Act) finishedMs() float64 {
	return max(summary.OrZero(a.EndedS)*span.Second, a.BeganMs+max(summary.OrZero(a.ReadyS), summary.OrZero(a.BootS))*span.Second)
}

// ReachMs is until when trouble that begins is the action's doing, if there has been none before.
func (a *Act) ReachMs() float64 {
	if a.EndedS == nil {
		return span.Always.To
	}
	return a.finishedMs() + a.QuietMs()
}

// QuietMs is how long all must have been well for later trouble to be another matter.
// A cluster may take minutes to act on the loss or the return of a node.
func (a *Act) QuietMs() float64 {
	if a.kind.SwitchesNodes() {
		return 300 * span.Second
	}
	return 30 * span.Second
}

// actions is the actions of a step that began, in that order.
type actions []*Act

// readActions fills in a step's actions.
func (s *Step) readActions(ctx context.Context, run *record.Run, places Places) (actions, error) {
	planned := run.Plan.Steps[s.Index].Actions
	s.Actions = make([]summary.Action, len(planned))
	var began actions
	for i, p := range planned {
		accounts, err := run.Acts(ctx, s.Index, p)
		if err != nil {
			return nil, err
		}
		s.Actions[i] = summary.Action{Name: p.Name, Do: p.Do}
		if len(accounts) == 0 {
			continue
		}
		if slices.ContainsFunc(accounts, func(a record.Act) bool { return a.Began.IsZero() }) {
			return nil, fmt.Errorf("%s%s/ is damaged: an account of the action does not say when it began", record.ActionsFolder(s.Index), p.Name)
		}
		x := &Act{Action: &s.Actions[i], kind: p.Kind(), affected: map[string]bool{}, booted: map[string]float64{}}
		x.join(accounts, len(run.Parties(p)), s.StartedAt)
		if len(x.affected) == 0 {
			when := accounts[0].Began
			if x.kind.Has(action.BringsBack) && !accounts[0].Ended.IsZero() {
				when = accounts[0].Ended.Add(2 * time.Second) // it is done to the VMs that it brings back, which are seen just after
			}
			for _, vm := range run.Plan.VMs() {
				if (p.OnVMs() && vm.Group == p.Group && vm.Index < p.Active) || slices.Contains(x.Nodes, places.node(vm, when)) {
					x.affected[vm.Name] = true
				}
			}
		}
		x.VMs = slices.Sorted(maps.Keys(x.affected))
		for _, vm := range x.VMs {
			if _, freed := s.Freed[vm]; !freed && x.kind.Has(action.Moves) {
				s.Freed[vm] = accounts[0].Began
			}
		}
		began = append(began, x)
	}
	slices.SortStableFunc(began, func(x, y *Act) int { return int(x.BeganMs - y.BeganMs) })
	for i, x := range began {
		x.leaveOutRunning(began[:i])
	}
	return began, nil
}

// leaveOutRunning narrows a power-on of VMs to those that had been cut, since it does nothing to the rest.
func (a *Act) leaveOutRunning(before actions) {
	if !a.kind.Has(action.PowersOn) || a.kind.SwitchesNodes() {
		return
	}
	running := func(vm string) bool {
		return !slices.ContainsFunc(before, func(b *Act) bool { return b.does(action.CutsPower, vm) || b.kind.Has(action.Anything) })
	}
	if off := slices.DeleteFunc(slices.Clone(a.VMs), running); len(off) > 0 {
		a.VMs = off
		maps.DeleteFunc(a.affected, func(vm string, _ bool) bool { return running(vm) })
	}
}

// join makes one action of its parties' accounts: it began with the first, and ended with the last.
func (a *Act) join(accounts []record.Act, parties int, start time.Time) {
	first, last := accounts[0], accounts[0]
	ended := 0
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
		return summary.Known(to.Sub(from).Seconds())
	}
	a.Nodes, a.Note, a.BeganMs = first.Nodes, last.Note, first.Began.Sub(start).Seconds()*span.Second
	a.DueS, a.BeganS = since(start, first.Due), since(start, first.Began)
	if ended == parties {
		a.EndedS, a.ReadyS = since(start, last.Ended), since(first.Began, last.Ready)
	}
}

// firstMs is when the step stopped being undisturbed.
func (all actions) firstMs() float64 {
	if len(all) == 0 {
		return span.Always.To
	}
	return all[0].BeganMs
}

// lastMs is when the last action finished, as far as is known.
func (all actions) lastMs() (ms float64) {
	for _, a := range all {
		ms = max(ms, a.BeganMs, a.finishedMs())
	}
	return ms
}

// cut gives the last action within a span that cut a VM's power.
func (all actions) cut(vm string, within span.Span) *Act {
	for _, a := range slices.Backward(all) {
		if a.does(action.CutsPower, vm) && a.BeganMs >= within.From && a.BeganMs <= within.To {
			return a
		}
	}
	return nil
}

// reboots notes when a VM came back, and counts its reboots that no action accounts for.
// restartedBy gives the cut after which a boot was on another node, if it was.
func (all actions) reboots(vm string, attempts []record.Attempt, restartedBy func(readyMs float64) *Act) (unplanned int) {
	for i, attempt := range attempts {
		if i == 0 && (attempt.Result == nil || attempt.Result.ReadyMs == 0) {
			continue
		}
		unplanned++
		if attempt.Result == nil {
			continue
		}
		readyMs := float64(attempt.Result.ReadyMs)
		var by *Act
		for _, a := range all {
			if a.does(action.PowersOn, vm) && a.BeganMs <= readyMs {
				by = a
			}
		}
		// A node's return starts no VM elsewhere. A request for the VM may have, or may have found HA at work: then neither gets the time.
		if cut := restartedBy(readyMs); cut != nil {
			if by != nil && !by.kind.SwitchesNodes() && by.BeganMs >= cut.BeganMs {
				continue
			}
			by = cut
		}
		if by != nil {
			by.boot(vm, readyMs)
		}
	}
	for _, a := range all {
		// What a hook does is not known, and it may well be to cut power.
		if a.kind.Has(action.Anything) || a.does(action.CutsPower, vm) {
			unplanned--
		}
	}
	return max(unplanned, 0)
}
