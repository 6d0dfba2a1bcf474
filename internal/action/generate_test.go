package action_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

func TestThePlannerHasTheTable(t *testing.T) {
	var planner string
	for _, pattern := range []string{"*.tf", "*/*.tf", "*/*/*.tf"} {
		paths, _ := filepath.Glob(generated.Path("modules/experiment/" + pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			planner += string(text)
		}
	}
	sorted := func(keys []string) []string { return slices.Sorted(slices.Values(keys)) }
	var got, want []string
	for _, m := range regexp.MustCompile(`(\w+) += \{ by = "(\w+)", takes = \["(.*)"\], minutes = (\d+)`).FindAllStringSubmatch(planner, -1) {
		undo := regexp.MustCompile(`undone_by = \{[^}]*\b` + m[1] + ` += "(\w+)"`).FindStringSubmatch(planner)
		got = append(got, fmt.Sprintln(m[1], m[2], sorted(strings.Split(m[3], `", "`)), m[4], append(undo, "", "")[1]))
	}
	for _, k := range action.All() {
		want = append(want, fmt.Sprintln(k.Name, k.By, sorted(takes(k)), k.Timeout.Minutes(), k.UndoneBy))
	}
	if !slices.Equal(got, want) {
		t.Errorf("modules/experiment has\n%s\nand the table\n%s", got, want)
	}
}
