package planner

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

// installed runs `hcilab check` as on a machine that has one engine, no checkout, and settings for the user's own roots.
func installed(t *testing.T, engine, dir string, args ...string) (code int, said string) {
	t.Helper()
	program, err := exec.LookPath(engine)
	require.NoError(t, err)
	path, scratch := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(program, filepath.Join(path, engine)))
	cmd := exec.CommandContext(t.Context(), lab.Hcilab(t), append([]string{"check"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + path, "TMPDIR=" + scratch, "TF_DATA_DIR=" + filepath.Join(scratch, "theirs"), `TF_VAR_params={theirs="1"}`}
	out, _ := cmd.CombinedOutput() // the exit code tells
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
	require.NotContains(t, string(out), scratch)
	return cmd.ProcessState.ExitCode(), string(out)
}

func TestCheckNeedsNoCheckoutAndKnowsEachPlatformsLimits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// It has the name of one in the catalogue, which must not be checked in its place.
	own := filepath.Join(dir, "oltp")
	require.NoError(t, os.Mkdir(own, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(own, "blueprint.yaml"), []byte(`version: 1
name: own
params: {size: 1GiB, memory: 1GiB, disks: 1}
groups:
  vms:
    memory: "${memory}"
    disks: {data: {count: "${disks}", size: "${size}", controller: lsi}}
phases: [{name: fill, prefill: [vms]}]
`), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "odd.yaml"), []byte("size: 1500MiB\nmemory: 1025MiB\n"), 0o644))
	for _, c := range []struct {
		engine, args string
		code         int
		says         []string
	}{
		{"terraform", "oltp --params-file odd.yaml --nodes 2", 0, []string{own, "in all: 2 VMs", "2.93 GiB of data disks"}},
		{"terraform", "oltp --params-file odd.yaml --platform vsphere", 2, []string{"data.size: this platform makes disks in steps of 1024MiB. Write 2048MiB", "vms.memory: this platform gives memory in steps of 4MiB. Write 1028MiB."}},
		{"tofu", "oltp/blueprint.yaml --platform vsphere --param disks=59 --json", 0, []string{`"name": "own"`, `"vms": 4`}},
		{"terraform", "oltp --platform vsphere --param disks=15 --scsi-controllers 1", 2, []string{"15 disks do not fit: a VM on this platform takes 14"}},
		{"tofu", "oltp --platform vsphere --scsi-controllers 5", 2, []string{"1 to 4 SCSI controllers"}},
		{"terraform", "oltp --platform local --param disks=7", 0, []string{"in all: 4 VMs"}},
		{"terraform", "oltp --platform local --param disks=8", 2, []string{"Set scsi_controllers = 2"}},
		{"tofu", "scsi-controller --platform nutanix", 2, []string{`hcilab: scsi-controller/blueprint.yaml: requires: the platform "nutanix" lacks lsi-controller`}},
		{"terraform", "oltp --platform ahv", 2, []string{"choose from: local, nutanix, vsphere"}},
		{"terraform", "oltp --nodes 0", 2, []string{"give 1 to 1024"}},
		{"terraform", "oltp --param size", 2, []string{"write NAME=VALUE"}},
		{"terraform", "olpt", 2, []string{"one of: backup-streams"}},
		{"sh", "oltp", 2, []string{"neither terraform nor tofu is on PATH"}},
	} {
		code, said := installed(t, c.engine, dir, strings.Fields(c.args)...)
		assert.Equal(t, c.code, code, "%s:\n%s", c.args, said)
		for _, words := range c.says {
			assert.Contains(t, said, words, c.args)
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
