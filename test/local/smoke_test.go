package local

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/test/lab"
)

// TestSmoke follows one lab through its life. Only the first fleet boots fully.
func TestSmoke(t *testing.T) {
	t.Parallel()
	s := environment(t, map[string]any{
		"params_file": "../../blueprints/smoke/small.yaml",
		"params":      map[string]string{"mixed_time": busyStep, "sweep_time": busyStep, "depths": "1, 8"},
	})
	out := s.apply()
	id, cfg := s.output("run_id"), s.store()
	first := openRun(t, cfg, id)
	sum := checkFigures(t, first)
	require.Len(t, sum.Results, 3)
	checkProvenance(t, first, sum)

	report := filepath.Join(s.dir, "results", id, "report.html")
	assert.Equal(t, report, s.output("report"))
	assert.NotContains(t, out, "output suppressed")
	for _, want := range []string{"Started vms-1", "Run " + id, sum.Results[0].Name, "Report: " + report} {
		assert.Contains(t, out, want)
	}
	checkFetched(t, first, filepath.Join(s.dir, "results", "latest"), cfg.SecretKey)
	assert.Equal(t, 1, s.checkExposure(cfg.SecretKey), "the store has one port")
	s.requireEmptyPlan()

	t.Log("a changed param gives a new run, in place of the old fleet")
	s.set("wait", false)
	s.set("params", map[string]string{"mixed_time": "1h"})
	s.apply()
	secondID := s.output("run_id")
	require.NotEqual(t, id, secondID)
	second := openRun(t, cfg, secondID)
	assert.Equal(t, "1h", second.Plan.Params["mixed_time"])
	assert.Empty(t, s.pids(first.Plan.FleetID))
	assert.Len(t, s.pids("qemu-system"), 2)
	assert.Contains(t, s.output("next"), "watch "+secondID)

	t.Log("a QEMU that dies fails the run, long before any deadline")
	s.kill("-name hcilab-" + second.Plan.FleetID + "-vms-1")
	var failures []record.Failure
	require.Eventually(t, func() bool {
		failures, _ = second.Failures(t.Context())
		return len(failures) > 0
	}, patience, 200*time.Millisecond)
	assert.Equal(t, "vms-1", failures[0].VM)
	assert.Contains(t, failures[0].Message, filepath.Join("fleet-"+second.Plan.FleetID, "vms-1", "console.log"))

	t.Log("a reboot of the machine breaks neither plan nor destroy")
	storeDir := filepath.Dir(s.output("store_file"))
	s.kill("")
	s.awaitNoProcess()
	s.requireEmptyPlan()
	assert.Contains(t, s.destroy(), "hcilab runs --store "+storeDir)
	for _, pattern := range []string{"*.raw", "*.qcow2", "*.iso"} {
		left, _ := filepath.Glob(filepath.Join(s.dir, ".hcilab", "*", "*", pattern))
		assert.Empty(t, left)
	}

	t.Log("results outlive the lab, both fetched and in the store")
	assert.Equal(t, id, readJSON[summary.Summary](t, filepath.Join(s.dir, "results", "latest", "summary.json")).RunID)
	runs := run(t, s.dir, lab.Hcilab(t), "runs", "--store", filepath.Join(storeDir, "store.json"))
	assert.Contains(t, runs, id)
	assert.Contains(t, runs, secondID)
	assert.Contains(t, run(t, s.dir, lab.Hcilab(t), "report", id, "--store", storeDir), sum.Results[0].Name)
	assert.Empty(t, s.processes())
}

func checkProvenance(t *testing.T, run *record.Run, sum summary.Summary) {
	emulated := lab.Accelerator(t) == "tcg"
	assert.Equal(t, emulated, sum.EmulatedCPU)
	assert.Equal(t, "local", sum.Platform.Name)
	page, err := run.Store.Get(t.Context(), record.ReportKey)
	require.NoError(t, err)
	assert.Equal(t, emulated, strings.Contains(string(page), "Emulated CPUs"), "the report's label")
	for _, vm := range run.Plan.VMs() {
		facts, err := store.GetJSON[record.Facts](t.Context(), run.Store, record.VMKey(record.FactsFolder, vm.Name))
		require.NoError(t, err)
		assert.Equal(t, emulated, facts.EmulatedCPU)
		require.Len(t, facts.Disks, 2)
		assert.Equal(t, "virtio_scsi", facts.Disks[0].Driver)
		manifest, err := store.GetJSON[record.Manifest](t.Context(), run.Store, record.ImageKey(facts.Image))
		require.NoError(t, err)
		assert.Regexp(t, "^[0-9a-f]{40}", manifest.Commit)
		assert.Regexp(t, `^\d`, manifest.Packages["fio"])
	}
}

// checkFetched wants the run's objects in a folder as they are in the bucket, and the key in none.
func checkFetched(t *testing.T, run *record.Run, dir, secret string) {
	objects, err := run.Store.List(t.Context(), "")
	require.NoError(t, err)
	for _, o := range objects {
		stored, err := run.Store.Get(t.Context(), o.Key)
		require.NoError(t, err)
		assert.False(t, strings.Contains(string(stored), secret), "%s holds the secret", o.Key)
		// These two may be written after the report, which is all that a fetch waits for.
		if !strings.HasPrefix(o.Key, record.HeartbeatsFolder) && o.Key != record.PublishedKey {
			assert.True(t, string(stored) == readFile(t, filepath.Join(dir, o.Key)), "the fetched %s differs", o.Key)
		}
	}
}
