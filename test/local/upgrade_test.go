package local

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
	"hcilab/internal/testenv/must"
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

// fillStore gives a store a real run, and objects that are empty, large, oddly named and more than one listing holds.
// It gives the run's id and all that the store then has.
func fillStore(t *testing.T, config store.Config) (id string, all map[string]object) {
	recorded := store.Dir(lab.Root("internal", "render", "report", "testdata", "format-1"))
	id = must.Get(record.Open(t.Context(), recorded))(t).Plan.RunID
	objects := map[string][]byte{"odd/empty": nil, "odd/a b+é%.txt": []byte("x"), "odd/large": bytes.Repeat([]byte(rand.Text()), 400_000)}
	for i := range 1001 {
		objects[fmt.Sprint("many/", i)] = fmt.Append(nil, i)
	}
	for _, o := range must.Get(recorded.List(t.Context(), ""))(t) {
		objects[record.RunFolder(id)+o.Key] = must.Get(recorded.Get(t.Context(), o.Key))(t)
	}
	bucket := must.Get(store.NewS3(config))(t)
	require.NoError(t, store.Each(t.Context(), slices.Collect(maps.Keys(objects)), func(ctx context.Context, _ int, key string) error {
		return bucket.Put(ctx, key, objects[key])
	}))
	all = contents(t, bucket)
	require.Greater(t, len(all), len(objects))
	return id, all
}

type object struct {
	sum    [sha256.Size]byte
	stored int64
}

func contents(t *testing.T, s store.Store) map[string]object {
	all := map[string]object{}
	for _, o := range must.Get(s.List(t.Context(), ""))(t) {
		all[o.Key] = object{sha256.Sum256(must.Get(s.Get(t.Context(), o.Key))(t)), o.Modified.Unix()}
	}
	return all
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
			outputs, qemu, config := terraform.OutputAll(t, s.options), s.pids("qemu-system"), s.store()
			require.Len(t, qemu, 1)
			require.Len(t, s.pids("weed"), 1)
			id, stored := fillStore(t, config)
			file := s.output("store_file")

			platform.Upgrade(t, s.options)
			check := platform.LeakCheck{T: t, Options: s.options, Secret: config.SecretKey}
			require.Contains(t, check.Plan(), " to add, 0 to change, 0 to destroy.")
			if kept {
				check.Apply()
				assert.Equal(t, outputs, terraform.OutputAll(t, s.options))
				assert.Equal(t, qemu, s.pids("qemu-system"))
				assert.Equal(t, "wait\n", readFile(t, filepath.Join(s.dir, "waits")))
				s.requireEmptyPlan()
				assert.Contains(t, run(t, s.dir, lab.Hcilab(t), "runs", "--store", file), id)

				t.Log("after a reboot hcilab takes SeaweedFS's place, at the address and with the key that the guests have")
				s.kill("")
				s.awaitNoProcess()
				assert.Contains(t, run(t, s.dir, lab.Hcilab(t), "runs", "--store", file), id)
				assert.Equal(t, config, s.store())
				assert.Equal(t, stored, contents(t, must.Get(store.NewS3(config))(t)))
				assert.Equal(t, 1, s.checkExposure(config.SecretKey))
				s.requireEmptyPlan()
			}

			destroyed := check.Destroy()
			assert.Contains(t, destroyed, "Stopped the fleet")
			assert.Contains(t, destroyed, "Stopped the store")
			s.awaitNoProcess()
			checkOldStoreOpens(t, s, file, id, stored)
		})
	}
}

// checkOldStoreOpens wants every object, with its time, from a store that the release made and that has been stopped.
func checkOldStoreOpens(t *testing.T, s *site, file, id string, stored map[string]object) {
	folder := builtin.Folder(filepath.Dir(file))
	if folder.Unmigrated() {
		without := exec.Command(lab.Hcilab(t), "runs", "--store", file)
		without.Env = []string{"PATH=" + t.TempDir()}
		said, err := without.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(said), "put `weed` on PATH")
	}
	assert.Contains(t, run(t, s.dir, lab.Hcilab(t), "report", id, "--store", file), "IOPS")
	assert.Empty(t, s.processes())
	assert.Equal(t, stored, contents(t, store.Dir(folder.Path(builtin.Objects, "hcilab"))))

	t.Log("the release's way to a run that was never fetched still works, and needs nothing of SeaweedFS's")
	require.NoError(t, os.RemoveAll(folder.Path(builtin.SeaweedData)))
	run(t, s.dir, lab.Hcilab(t), "local", "store", "start", string(folder))
	defer run(t, s.dir, lab.Hcilab(t), "local", "store", "stop", string(folder))
	run(t, s.dir, lab.Hcilab(t), "fetch", id, "--store", file)
	assert.FileExists(t, filepath.Join(s.dir, "results", id, record.ReportKey))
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
