package local

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"hcilab/internal/checkup"
	"hcilab/test/lab"
)

const mixedJob = `[mixed]
filename=${data}
ioengine=libaio
direct=1
rw=randrw
bs=4k
iodepth=2
`

// busyStep is the length of a step whose figures are checked while other tests run.
// A guest that is starved of CPU begins its load seconds late, and a short step then has no I/O.
const busyStep = "30s"

// oneVM is the files of a blueprint with one VM, which has further keys.
func oneVM(keys string) map[string]string {
	return map[string]string{"mixed.fio": mixedJob, "blueprint.yaml": fmt.Sprintf(`version: 1
name: one
groups:
  vms: {count: 1, cpus: 1, %s}
workloads:
  mixed: {tool: fio, file: mixed.fio}
phases:
  - {name: fill, prefill: [vms]}
  - {name: mixed, duration: %s, run: [{group: vms, workload: mixed}]}
`, keys, busyStep)}
}

// TestRefusals boots no guest.
func TestRefusals(t *testing.T) {
	t.Parallel()
	blueprint := writeFiles(t, t.TempDir(), oneVM("memory: 2TiB, disks: {data: {count: 9, size: 1MiB, controller: lsi, storage: fast}}"))
	s := environment(t, map[string]any{"blueprint": blueprint})
	image, program := s.vars["image"], s.vars["hcilab"]

	s.refused(s.tryPlan())("Set scsi_controllers = 2")
	s.set("scsi_controllers", 2)
	s.set("image", map[string]string{"source": "missing.qcow2"})
	s.refused(s.tryPlan())("There is no image at", "make image", `{ fast = "/mnt/fast" }`)
	s.set("image", image)
	s.set("store", map[string]string{
		"endpoint": "http://127.0.0.1:9", "bucket": "b", "access_key": "a", "secret_key": "s", "proxy": "http://127.0.0.1:9", "session_token": "t",
	})
	s.refused(s.tryPlan())("this is a temporary key")
	delete(s.vars["store"].(map[string]string), "session_token")
	lab.SetVars(t, s.dir, s.vars)
	s.refused(s.tryPlan())("store.proxy is for guests on a cluster")
	s.set("store", nil)
	s.set("storage", map[string]string{"fast": "fast"})

	t.Log("the doctor foresees what follows, and starts nothing")
	checks := lab.Doctor(t, s.options, 1)
	checks.Require(t, checkup.OK, "plan", "jobs", "hcilab", "image")
	checks.Require(t, checkup.Failed, "room")
	checks.Require(t, checkup.Unknown, "store")
	lab.Doctor(t, s.options, 1, "--var", `image={source="main.tf"}`).Require(t, checkup.Failed, "image")
	assert.NoDirExists(t, filepath.Join(s.dir, ".hcilab"))

	t.Log("an apply that failed for want of hcilab can be destroyed")
	s.set("hcilab", "./missing")
	s.refused(s.tryApply())("./missing")
	s.destroy()
	s.set("hcilab", program)

	t.Log("so can one that failed with the store running")
	s.refused(s.tryApply())("the fleet needs 2.0 TiB of memory", "small.yaml")
	assert.Len(t, s.pids("store serve"), 1)
	assert.Empty(t, s.pids("qemu-system"))
	assert.NoDirExists(t, filepath.Join(s.dir, "fast"))

	t.Log("a wrong key of the user's own store shows before any guest boots")
	cfg := s.store()
	const wrong = "not-the-secret-key"
	own := environment(t, map[string]any{
		"store": map[string]string{"endpoint": cfg.Endpoint, "bucket": cfg.Bucket, "access_key": cfg.AccessKey, "secret_key": wrong, "ca_pem": cfg.CAPEM},
	})
	own.secrets = []string{wrong}
	own.refused(own.tryApply())("the store cannot be used", "check the access key")
	assert.Empty(t, own.processes())
}
