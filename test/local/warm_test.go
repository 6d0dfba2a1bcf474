package local

import (
	"maps"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

const tuning = `version: 1
name: warm
params: {block: 4k}
groups:
  vms: {count: 1, cpus: 1, memory: 768MiB, disks: {data: {size: 16MiB}}}
workloads:
  mixed: {tool: fio, file: mixed.fio}
phases:
  - {name: fill, prefill: [vms]}
  - {name: mixed, duration: ` + busyStep + `, run: [{group: vms, workload: mixed}]}
`

// warmSite has done one run of the tuning blueprint on a kept fleet, with further variables.
func warmSite(t *testing.T, more map[string]any) (s *site, first *record.Run) {
	blueprint := writeFiles(t, t.TempDir(), map[string]string{
		"blueprint.yaml": tuning, "mixed.fio": strings.Replace(mixedJob, "bs=4k", "bs=${block}", 1),
	})
	vars := map[string]any{"blueprint": blueprint, "keep_fleet": true}
	maps.Copy(vars, more)
	s = environment(t, vars)
	s.apply()
	return s, openRun(t, s.store(), s.output("run_id"))
}

// TestKeptFleet changes the block size, and runs again on the same VM.
func TestKeptFleet(t *testing.T) {
	t.Parallel()
	s, first := warmSite(t, nil)
	qemu := s.pids("qemu-system")
	require.Len(t, qemu, 1)
	assert.Equal(t, 4096, blockSize(checkFigures(t, first)))

	s.set("params", map[string]string{"block": "16k"})
	out := s.apply()
	assert.NotContains(t, out, "module.local.terraform_data.fleet must be replaced")
	second := openRun(t, s.store(), s.output("run_id"))
	require.NotEqual(t, first.Plan.RunID, second.Plan.RunID)
	assert.Equal(t, first.Plan.FleetID, second.Plan.FleetID)
	assert.Equal(t, qemu, s.pids("qemu-system"))
	assert.False(t, result(t, first, 0, 1).Skipped)
	assert.True(t, result(t, second, 0, 1).Skipped, "the second prefill")
	assert.Equal(t, 16384, blockSize(checkFigures(t, second)))
	for _, run := range []*record.Run{first, second} {
		checkFetched(t, run, filepath.Join(s.dir, "results", run.Plan.RunID), s.store().SecretKey)
	}
	s.requireEmptyPlan()
}

// TestKeptFleetOutlivesAReboot ends every process, as a reboot of the machine does.
func TestKeptFleetOutlivesAReboot(t *testing.T) {
	testenv.OnlyInFull(t)
	s, first := warmSite(t, nil)
	s.kill("")
	s.awaitNoProcess()
	s.set("run_label", "the next morning")
	assert.Contains(t, s.apply(), "Starting vms-0 again")
	second := openRun(t, s.store(), s.output("run_id"))
	assert.Equal(t, first.Plan.FleetID, second.Plan.FleetID)
	assert.True(t, result(t, second, 0, 1).Skipped, "the second prefill")
	checkFigures(t, second)
}

// TestKeptFleetOnCeph runs again on the same cluster, and once more after a reboot of the machine.
func TestKeptFleetOnCeph(t *testing.T) {
	testenv.OnlyInFull(t)
	s, first := warmSite(t, map[string]any{"cluster": "ceph", "nodes": []string{"a", "b", "c"}})
	pids := func() []int { return append(s.pids("qemu-system"), s.pids("ceph-osd")...) }
	before := pids()
	require.Len(t, before, 1+3)
	again := func(label string) {
		s.set("run_label", label)
		s.apply()
		next := openRun(t, s.store(), s.output("run_id"))
		require.NotEqual(t, first.Plan.RunID, next.Plan.RunID)
		assert.Equal(t, first.Plan.FleetID, next.Plan.FleetID)
		assert.True(t, result(t, next, 0, 1).Skipped, "the prefill of %s", label)
		sum := checkFigures(t, next)
		assert.True(t, sum.Passed(), "%+v", sum.Findings)
		row := &sum.Results[0]
		assert.InEpsilon(t, *row.IOPS, *poolIOPS(t, sum.StepOf(row)).Mean, 0.15, "the storage side of %s", label)
	}
	again("the second")
	assert.Equal(t, before, pids())

	s.kill("")
	s.awaitNoProcess()
	again("the next morning")
	assert.Len(t, pids(), len(before))
}

// result is the one entry of the first VM in an attempt at a step.
func result(t *testing.T, run *record.Run, step, attempt int) record.EntryResult {
	r, err := store.GetJSON[record.Result](t.Context(), run.Store, record.AttemptFolder(step, "vms-0", attempt)+record.ResultName)
	require.NoError(t, err)
	require.Len(t, r.Entries, 1)
	return r.Entries[0]
}

func blockSize(sum summary.Summary) int {
	return int(math.Round(*sum.Results[0].BytesPerS / *sum.Results[0].IOPS))
}
