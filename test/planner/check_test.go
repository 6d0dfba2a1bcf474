package planner

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/test/lab"
)

func TestCheckSaysWhatABlueprintTakesOrWhatIsWrong(t *testing.T) {
	t.Parallel()
	mistaken := t.TempDir()
	for name, text := range blueprint(group("pernode: 2")) {
		if err := os.WriteFile(filepath.Join(mistaken, name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	refused := t.TempDir()
	for name, text := range misspelt() {
		if err := os.WriteFile(filepath.Join(refused, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]struct {
		code int
		says string
	}{
		"data-integrity": {0, "node-3: 1 VM, 2 vCPUs, 2.00 GiB of memory, 32.00 GiB of data disks\nin all: 4 VMs"},
		mistaken:         {2, `blueprint.yaml: groups.vms.pernode: unknown key. Did you mean "per_node"?`},
		refused:          {2, "did you mean iodepth?"},
		"no-such":        {2, "one of: backup-streams"},
	} {
		cmd := exec.CommandContext(t.Context(), repo+"/scripts/check", name)
		out, _ := cmd.CombinedOutput() // the exit code tells
		if cmd.ProcessState.ExitCode() != want.code || !strings.Contains(string(out), want.says) || strings.Contains(string(out), "terraform_data") {
			t.Errorf("%s: exit code %d, and it said:\n%s", name, cmd.ProcessState.ExitCode(), out)
		}
	}
}

// misspelt is a blueprint whose mistake only the tool's own check can see.
func misspelt() files {
	return with(blueprint(tool("tool: fio, file: own.fio")), "own.fio", "[j]\nfilename=${data}\niodepht=4\n")
}

func TestNoFleetOrRunGetsAnIDForAJobThatTheAgentWouldRefuse(t *testing.T) {
	program := lab.Hcilab(t)
	eachEngine(t, func(t *testing.T, r *root) {
		// Not in the root itself, which the release's module must also take.
		r.write("main_override.tf", "module \"call\" {\n  hcilab = local.calls[each.key].hcilab\n}\n")
		kept := object{"hcilab": program, "keep_fleet": true}
		calls := map[string]call{"kept": {blueprint(), kept}, "without": {misspelt(), object{"hcilab": "no-such-hcilab"}}}
		before := r.apply(calls)

		for name, c := range map[string]struct {
			inputs   object
			resource string
		}{"kept": {kept, "run[0]"}, "new": {object{"hcilab": program}, "fleet"}} {
			changed := maps.Clone(calls)
			changed[name] = call{misspelt(), c.inputs}
			r.set(changed)
			out, err := r.run("apply", "-auto-approve")
			resource := `["` + name + `"].terraform_data.` + c.resource
			if err == nil || !strings.Contains(out, resource+" (local-exec): hcilab: w, in step") || strings.Contains(out, resource+": Creation complete") {
				t.Errorf("%s was not refused:\n%s", resource, out)
			}
		}
		equal(t, "the kept fleet", r.apply(calls)["kept"].FleetID, before["kept"].FleetID)
	})
}
