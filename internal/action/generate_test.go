package action_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/testenv/generated"
)

func quoted(words []string) string { return `"` + strings.Join(words, `", "`) + `"` }

func code(words ...string) string {
	return strings.ReplaceAll("`"+strings.Join(words, "`, `")+"`", "``", "")
}

// takes lists the keys that a blueprint may give an action beside its timing.
func takes(k action.Kind) []string {
	targets := map[action.Target][]string{action.VMs: {"group", "active"}, action.Disks: {"group", "active", "disks"}, action.Nodes: {"nodes"}}
	keys := slices.Concat(targets[k.On], k.Keys)
	if k.By != action.Guest {
		keys = append(keys, "wait_for")
	}
	return keys
}

func TestGeneratedSchema(t *testing.T) {
	var names []string
	for _, k := range action.All() {
		names = append(names, k.Name)
	}
	generated.Part(t, "blueprints/schema.json", `\n    "deed": \{.*?"enum": \[`, `\]`, quoted(names))
}

func doneBy(k action.Kind) string {
	switch {
	case k.By == action.Guest:
		return "The agents, with [the guest's own tools](layouts.md#actions-on-a-layout)"
	case k.By == action.Operator:
		return "hcilab"
	case k.SwitchesNodes():
		return "hcilab, through the node's BMC"
	}
	return "hcilab, through the platform"
}

func TestGeneratedDocs(t *testing.T) {
	lines := []string{"| `do` | What it does | Takes | Default `timeout` | Undone by | Done by |", "|---|---|---|---|---|---|"}
	for _, k := range action.All() {
		timeout := fmt.Sprintf("%.0fm", k.Timeout.Minutes())
		if k.Timeout%time.Hour == 0 {
			timeout = fmt.Sprintf("%.0fh", k.Timeout.Hours())
		}
		lines = append(lines, "| "+strings.Join([]string{code(k.Name), k.Meaning, code(takes(k)...), timeout, code(k.UndoneBy), doneBy(k)}, " | ")+" |")
	}
	lines = append(lines, "",
		"The platform is the Nutanix v4 API, vCenter's, or QEMU's QMP, and hcilab acts on 64 VMs at a time. [Locally](local.md#faults),",
		"a node's power is that of its VMs.")
	generated.Block(t, "docs/faults.md", "actions", strings.Join(lines, "\n"))
}

func TestGeneratedPlanner(t *testing.T) {
	width := 0
	for _, k := range action.All() {
		width = max(width, len(k.Name))
	}
	var deeds strings.Builder
	var undoings []string
	for _, k := range action.All() {
		fmt.Fprintf(&deeds, "    %-*s = { by = %q, takes = [%s], minutes = %g }\n", width, k.Name, k.By, quoted(takes(k)), k.Timeout.Minutes())
		if k.UndoneBy != "" {
			undoings = append(undoings, fmt.Sprintf("%s = %q", k.Name, k.UndoneBy))
		}
	}
	generated.Part(t, "modules/experiment/steps/actions.tf", `\n  deeds = \{\n`, `(?m:^  \}$)`, deeds.String())
	generated.Part(t, "modules/experiment/steps/safety.tf", `\n  undone_by = \{ `, ` \}`, strings.Join(undoings, ", "))
}
