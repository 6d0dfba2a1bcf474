package record

import (
	"context"
	"fmt"
	"time"

	"hcilab/internal/plan"
)

// ActionsFolder holds the records of a step's actions.
func ActionsFolder(step int) string { return fmt.Sprintf("actions/%03d/", step) }

// IntentKey holds an Act that is about to begin, and OutcomeKey the same Act
// when it has ended. by is ByOperator, or for an action in guests each VM.
func IntentKey(step int, action, by string) string {
	return VMKey(ActionsFolder(step)+action+"/intent/", by)
}

// OutcomeKey is described with IntentKey.
func OutcomeKey(step int, action, by string) string {
	return VMKey(ActionsFolder(step)+action+"/outcome/", by)
}

// ActionsDoneKey is the first VM's word that all of a step's actions have ended.
func ActionsDoneKey(step int) string { return ActionsFolder(step) + "done.json" }

// CallKey is the first VM's word that the fleet is ready for a step which must not start without hcilab.
func CallKey(step int) string { return fmt.Sprintf("operator/%03d/call.json", step) }

// AnswerKey is hcilab's word that it is there, and that the step may start.
func AnswerKey(step int) string { return fmt.Sprintf("operator/%03d/answer.json", step) }

// ByOperator stands for hcilab among those who carry actions out.
const ByOperator = "operator"

// MissedAfter is how late an action may begin. A later one is not the experiment that was asked for.
const MissedAfter = time.Minute

// Act is one party's account of one action.
type Act struct {
	Name string `json:"name"`
	Do   string `json:"do"`
	By   string `json:"by"`
	// VMs and Nodes are those that it really affected.
	VMs   []string  `json:"vms,omitempty"`
	Nodes []string  `json:"nodes,omitempty"`
	Due   time.Time `json:"due"`
	Began time.Time `json:"began"`
	// Ended is when the platform or tool said that it was done, and Ready when
	// the cluster then was, for an action that waits for that.
	Ended time.Time `json:"ended,omitzero"`
	Ready time.Time `json:"ready,omitzero"`
	// Switched has each node's own times, for an action on power.
	Switched map[string]Switching `json:"switched,omitempty"`
	Error    string               `json:"error,omitempty"`
	Note     string               `json:"note,omitempty"`
}

// Switching is when a node's power was asked to change, and when the question
// was put to which its controller first answered with the new state.
type Switching struct {
	Requested time.Time `json:"requested"`
	Seen      time.Time `json:"seen,omitzero"`
}

// Finished is the moment from which a following action's delay counts.
func (a Act) Finished() time.Time {
	if a.Ready.After(a.Ended) {
		return a.Ready
	}
	return a.Ended
}

// Parties lists who carries an action out.
func (r *Run) Parties(a plan.Action) []string {
	if !a.InGuest() {
		return []string{ByOperator}
	}
	var names []string
	for _, vm := range r.Plan.Targets(a) {
		names = append(names, vm.Name)
	}
	return names
}

// Acts reads each party's account of an action: its outcome, or else its
// intent. A party that has not begun is left out.
func (r *Run) Acts(ctx context.Context, step int, a plan.Action) ([]Act, error) {
	objects, err := r.Store.List(ctx, ActionsFolder(step)+a.Name+"/")
	if err != nil {
		return nil, err
	}
	stored := map[string]bool{}
	for _, o := range objects {
		stored[o.Key] = true
	}
	var acts []Act
	for _, by := range r.Parties(a) {
		for _, key := range []string{OutcomeKey(step, a.Name, by), IntentKey(step, a.Name, by)} {
			if stored[key] {
				act, err := Get[Act](ctx, r.Store, key)
				if err != nil {
					return nil, err
				}
				acts = append(acts, act)
				break
			}
		}
	}
	return acts, nil
}

// Due is when an action should begin, in a step that started at start. It is
// zero while the action that it follows has not finished, or has failed.
func (r *Run) Due(ctx context.Context, step int, a plan.Action, start time.Time) (time.Time, error) {
	if a.After == "" {
		return start.Add(plan.Seconds(a.AtS)), nil
	}
	var last time.Time
	for _, before := range r.Plan.Steps[step].Actions {
		if before.Name != a.After {
			continue
		}
		acts, err := r.Acts(ctx, step, before)
		if err != nil || len(acts) < len(r.Parties(before)) {
			return time.Time{}, err
		}
		for _, act := range acts {
			if act.Ended.IsZero() || act.Error != "" {
				return time.Time{}, nil
			}
			if act.Finished().After(last) {
				last = act.Finished()
			}
		}
	}
	return last.Add(plan.Seconds(a.DelayS)), nil
}

// OutagesFolder holds an Outage for each action that takes VMs down.
const OutagesFolder = "outages/"

// OutageKey is one action's Outage.
func OutageKey(step int, action string) string {
	return fmt.Sprintf("%s%03d-%s.json", OutagesFolder, step, action)
}

// Outage excuses VMs from sending heartbeats. hcilab writes it before it cuts
// their power, and again with an earlier end once it has restored that.
type Outage struct {
	VMs   []string  `json:"vms"`
	Until time.Time `json:"until"`
}

// excused is the VMs that an outage covers now.
func (r *Run) excused(ctx context.Context, now time.Time) (map[string]bool, error) {
	outages, err := All[Outage](ctx, r, OutagesFolder)
	excused := map[string]bool{}
	for _, o := range outages {
		for _, vm := range o.VMs {
			excused[vm] = excused[vm] || now.Before(o.Until)
		}
	}
	return excused, err
}
