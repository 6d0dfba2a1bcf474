// Package action is the one table of what can be done during a step. The plan, the
// operator, the agent and the analysis ask it what an action is like, and compare no names.
//
// To add an action, give it an entry in table.go and a function in whatever carries
// it out (a driver's Actions, or the agent's layouts), and run make generate.
package action

import (
	"slices"
	"time"
)

// Kind is one thing that an action can do.
type Kind struct {
	// Name is a blueprint's do.
	Name string
	// Meaning is its line in the docs. Doing comes before its targets in a sentence.
	Meaning, Doing string
	// Told is a clause in the past tense, with %s for its targets.
	Told string

	On Target
	By Party
	// Keys are those that a blueprint may give it beside its targets and its timing.
	Keys []string
	// Timeout is the default.
	Timeout time.Duration
	// UndoneBy names the action that must follow it in its step, and that hcilab carries out unasked if the step does not.
	UndoneBy string
	Effect   Effect
}

// Target is what an action is done to.
type Target int

// The zero Target is none that hcilab knows.
const (
	// VMs are the first of a group.
	VMs Target = iota + 1
	// Disks are one role's, in each of a group's first VMs. They need a layout with redundancy or checksums.
	Disks
	// Nodes need the operator's allow_node_actions, since they carry other people's VMs too.
	Nodes
)

// Party is who carries an action out.
type Party string

const (
	// Platform is hcilab, through the platform's driver or a node's BMC.
	Platform Party = "platform"
	// Operator is hcilab, through the command that the operator has given the action's hook.
	Operator Party = "operator"
	// Guest is the agent in each VM.
	Guest Party = "guest"
)

// Effect is a set of things that happen to the VMs that an action reaches.
type Effect int

const (
	// CutsPower stops them with no shutdown.
	CutsPower Effect = 1 << iota
	// PowersOn lets them boot.
	PowersOn
	// Moves may leave them on other nodes.
	Moves
	// BringsBack returns them to its nodes, so they are there only once it has ended.
	BringsBack
	// Anything may happen, to any VM.
	Anything
)

// All lists the table.
func All() []Kind { return slices.Clone(table) }

// Of gives the kind of that name, or else the zero Kind, which has no trait.
func Of(name string) Kind { return find(func(k Kind) bool { return k.Name == name }) }

func find(fits func(Kind) bool) Kind {
	if i := slices.IndexFunc(table, fits); i >= 0 {
		return table[i]
	}
	return Kind{}
}

// Has reports whether it has any of some effects.
func (k Kind) Has(some Effect) bool { return k.Effect&some != 0 }

// Undoes gives the kind that this one undoes, or else the zero Kind.
func (k Kind) Undoes() Kind {
	return find(func(other Kind) bool { return other.UndoneBy != "" && other.UndoneBy == k.Name })
}

// PutsBack reports whether it ends a disturbance that another action began.
func (k Kind) PutsBack() bool { return k.Undoes().Name != "" }

// TakesNodes reports whether it takes nodes away from the cluster, which must then be able to spare them.
func (k Kind) TakesNodes() bool { return k.On == Nodes && k.UndoneBy != "" }

// SwitchesNodes reports whether it changes nodes' power, which needs a BMC or a platform with a switch of its own.
func (k Kind) SwitchesNodes() bool { return k.On == Nodes && k.Has(CutsPower|PowersOn) }

// CutsNodes reports whether it switches nodes off.
func (k Kind) CutsNodes() bool { return k.On == Nodes && k.Has(CutsPower) }
