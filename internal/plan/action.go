package plan

import (
	"fmt"
	"slices"

	"hcilab/internal/action"
)

// ClusterReady is the one value of Action.WaitFor.
const ClusterReady = "cluster_ready"

// Action is one thing done during a step. The planner has written out its repeats.
type Action struct {
	// Name is unique in its step.
	Name string `json:"name"`
	Do   string `json:"do"`
	// It is due at AtS from the step's start or, if After names an earlier
	// action of the step, DelayS after that one has finished.
	AtS    float64 `json:"at_s,omitempty"`
	After  string  `json:"after,omitempty"`
	DelayS float64 `json:"delay_s,omitempty"`
	// With WaitFor, it has not finished until the cluster is ready.
	WaitFor string `json:"wait_for,omitempty"`
	// TimeoutS bounds it, WaitFor included.
	TimeoutS float64 `json:"timeout_s"`

	// An action on VMs or in guests is for the first Active VMs of Group.
	Group  string `json:"group,omitempty"`
	Active int    `json:"active,omitempty"`
	// Nodes indexes Plan.Nodes, for an action on nodes.
	Nodes []int `json:"nodes,omitempty"`
	// To is the node to migrate to. Without it, each VM goes to the node that
	// follows its present one in Plan.Nodes.
	To *int `json:"to,omitempty"`
	// Disks is the role whose RAID is acted on, and Member the disk's index in it.
	Disks  string `json:"disks,omitempty"`
	Member int    `json:"member,omitempty"`
	Hook   string `json:"hook,omitempty"`
}

// Kind says what the action is like.
func (a Action) Kind() action.Kind { return action.Of(a.Do) }

// InGuest reports whether agents carry the action out, and not hcilab.
func (a Action) InGuest() bool { return a.Kind().By == action.Guest }

// OnNodes reports whether the action needs the operator's allow_node_actions.
func (a Action) OnNodes() bool { return a.Kind().On == action.Nodes }

// OnVMs reports whether the action is the platform's, on VMs.
func (a Action) OnVMs() bool { return a.Kind().On == action.VMs && !a.InGuest() }

// Targets lists the VMs of an action on VMs or in guests.
func (p *Plan) Targets(a Action) []VM { return p.GroupVMs(a.Group)[:a.Active] }

func (p *Plan) checkActions(actions []Action) error {
	earlier := map[string]bool{}
	outside := func(n int) bool { return n < 0 || n >= len(p.Nodes) }
	for _, a := range actions {
		var fault string
		switch {
		case !safeName.MatchString(a.Name) || earlier[a.Name]:
			fault = "its name is repeated or not plain"
		case a.Kind().Name == "":
			fault = fmt.Sprintf("there is no action %q", a.Do)
		case a.After != "" && !earlier[a.After]:
			fault = "it must come after an earlier action of its step"
		case a.TimeoutS <= 0:
			fault = "it needs a timeout"
		case a.Active < 0 || a.Active > p.Groups[a.Group].Count || (a.Active == 0 && (a.InGuest() || a.OnVMs())):
			fault = fmt.Sprintf("group %q does not have %d VMs", a.Group, a.Active)
		case slices.ContainsFunc(a.Nodes, outside) || (a.To != nil && outside(*a.To)) || (a.OnNodes() && len(a.Nodes) == 0):
			fault = "it needs nodes that the plan lists"
		}
		if fault != "" {
			return fmt.Errorf("action %q: %s", a.Name, fault)
		}
		earlier[a.Name] = true
	}
	return nil
}
