package local

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/test/lab"
	"hcilab/test/platform"
)

// unbooted gives the variables of a lab whose store and QEMU are real, and whose guest has nothing to
// boot. Its hcilab is the tree's bin/hcilab, except that a wait only leaves a line in the file `waits`.
func unbooted(t *testing.T) map[string]any {
	dir := writeFiles(t, t.TempDir(), oneVM("memory: 512MiB, disks: {data: {size: 1MiB}}"))
	image, program := filepath.Join(dir, "empty.qcow2"), filepath.Join(dir, "hcilab")
	run(t, dir, "qemu-img", "create", "-f", "qcow2", image, "16M")
	script := "#!/bin/sh\nif [ \"$1\" = wait ]; then echo wait >>waits; else exec ../../bin/hcilab \"$@\"; fi\n"
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	return map[string]any{"blueprint": dir, "image": map[string]string{"source": image}, "accelerator": "tcg", "hcilab": program, "results_dir": "results"}
}

func TestALabOfTheReleaseIsTakenOver(t *testing.T) {
	t.Parallel()
	for name, kept := range map[string]bool{"destroyed at once": false, "kept and applied": true} {
		t.Run(name, func(t *testing.T) {
			vars := unbooted(t)
			vars["keep_fleet"] = kept
			released := platform.ReleasedEnvironment(t, "local")
			platform.ReleasedHcilab(t, released)
			s := newSite(t, released.TerraformDir, vars)
			s.apply()
			outputs, qemu := terraform.OutputAll(t, s.options), s.pids("qemu-system")
			require.Len(t, qemu, 1)

			platform.Upgrade(t, s.options)
			check := platform.LeakCheck{T: t, Options: s.options, Secret: s.store().SecretKey}
			planned := check.Plan()
			require.Contains(t, planned, "Plan: 1 to add, 0 to change, 0 to destroy.")
			require.Contains(t, planned, "local_sensitive_file.fleet[0] will be created")
			if kept {
				check.Apply()
				assert.Equal(t, outputs, terraform.OutputAll(t, s.options))
				assert.Equal(t, qemu, s.pids("qemu-system"))
				assert.Equal(t, "wait\n", readFile(t, filepath.Join(s.dir, "waits")))
				s.requireEmptyPlan()
			}

			destroyed := check.Destroy()
			assert.Contains(t, destroyed, "Stopped the fleet")
			assert.Contains(t, destroyed, "Stopped the store")
			s.awaitNoProcess()
		})
	}
}

func TestTerraformNeverPrintsTheLocalStoresKey(t *testing.T) {
	t.Parallel()
	dir := lab.CopyRoot(t, "environments/local")
	bin := filepath.Join(dir, "..", "..", "bin")
	require.NoError(t, os.Mkdir(bin, 0o755))
	require.NoError(t, os.Symlink(lab.Hcilab(t), filepath.Join(bin, "hcilab")))
	s := newSite(t, dir, unbooted(t))
	s.set("keep_fleet", true)
	s.apply() // the key is made here, so the site checks this output when the test ends

	check := platform.LeakCheck{T: t, Options: s.options, Secret: s.store().SecretKey}
	check.Inspect()
	s.set("name_prefix", "again")
	require.Contains(t, check.Plan(), "terraform_data.fleet must be replaced")
	check.Apply()
	check.Destroy()
}
