package action_test

import (
	"slices"
	"strings"
	"testing"

	"hcilab/internal/action"
)

func TestTraits(t *testing.T) {
	has := func(e action.Effect) func(action.Kind) bool { return func(k action.Kind) bool { return k.Has(e) } }
	for name, c := range map[string]struct {
		trait     func(action.Kind) bool
		with, not []string
	}{
		"puts back":      {action.Kind.PutsBack, []string{"vm_power_on", "node_power_on", "node_exit_maintenance"}, []string{"vm_power_off", "hook", "member_replace"}},
		"takes nodes":    {action.Kind.TakesNodes, []string{"node_power_off", "node_enter_maintenance"}, []string{"vm_power_off", "node_power_on", "node_exit_maintenance"}},
		"switches nodes": {action.Kind.SwitchesNodes, []string{"node_power_off", "node_power_on"}, []string{"vm_power_on", "node_enter_maintenance"}},
		"cuts nodes":     {action.Kind.CutsNodes, []string{"node_power_off"}, []string{"vm_power_off", "node_power_on"}},
		"cuts power":     {has(action.CutsPower), []string{"vm_power_off", "node_power_off"}, []string{"vm_power_on", "hook"}},
		"moves":          {has(action.Moves), []string{"vm_migrate", "node_enter_maintenance", "node_power_off"}, []string{"vm_power_off", "node_exit_maintenance"}},
	} {
		for _, do := range slices.Concat(c.with, c.not, []string{"", "unheard_of"}) {
			if got := c.trait(action.Of(do)); got != slices.Contains(c.with, do) {
				t.Errorf("%q %s: %v", do, name, got)
			}
		}
	}
}

func TestEveryEntryIsWhole(t *testing.T) {
	seen := map[string]bool{}
	for _, k := range action.All() {
		if seen[k.Name] || k.Name == "" || k.Meaning == "" || k.By == "" || k.Timeout <= 0 {
			t.Errorf("%+v is repeated, or lacks its name, meaning, party or timeout", k)
		}
		seen[k.Name] = true
		if undo := action.Of(k.UndoneBy); k.UndoneBy != "" && (undo.On != k.On || undo.By != k.By || undo.Doing == "" || undo.Undoes().Name != k.Name) {
			t.Errorf("%s is undone by %+v, which must have its targets and party, and words for restoring", k.Name, undo)
		}
		if k.Has(action.CutsPower) && !action.Of(k.UndoneBy).Has(action.PowersOn) {
			t.Errorf("nothing powers on what %s cuts", k.Name)
		}
		if (k.On == action.Nodes) != strings.HasPrefix(k.Name, "node_") || k.SwitchesNodes() != strings.HasPrefix(k.Name, "node_power_") {
			t.Errorf("the planner knows an action on nodes by node_, and one on their power by node_power_; rename %s", k.Name)
		}
		if k.On == action.Nodes && !k.TakesNodes() && !k.PutsBack() {
			t.Errorf("%s acts on nodes with no way back, and would pass no check of the cluster's health", k.Name)
		}
	}
}
