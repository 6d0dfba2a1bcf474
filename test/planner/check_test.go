package planner

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckSaysWhatABlueprintTakesOrWhatIsWrong(t *testing.T) {
	t.Parallel()
	mistaken := t.TempDir()
	for name, text := range blueprint(group("pernode: 2")) {
		if err := os.WriteFile(filepath.Join(mistaken, name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]struct {
		code int
		says string
	}{
		"data-integrity": {0, "node-3: 1 VM, 2 vCPUs, 2.00 GiB of memory, 32.00 GiB of data disks\nin all: 4 VMs"},
		mistaken:         {2, `blueprint.yaml: groups.vms.pernode: unknown key. Did you mean "per_node"?`},
		"no-such":        {2, "one of: backup-streams"},
	} {
		cmd := exec.CommandContext(t.Context(), repo+"/scripts/check", name)
		out, _ := cmd.CombinedOutput() // the exit code tells
		if cmd.ProcessState.ExitCode() != want.code || !strings.Contains(string(out), want.says) || strings.Contains(string(out), "terraform_data") {
			t.Errorf("%s: exit code %d, and it said:\n%s", name, cmd.ProcessState.ExitCode(), out)
		}
	}
}
