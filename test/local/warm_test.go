package local

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

const warmFleet = `version: 1
name: warm
params: {block: 4k}
groups:
  vms: {count: 1, cpus: 1, memory: 768MiB, disks: {data: {size: 16MiB}}}
`

const tuning = warmFleet + `workloads:
  mixed: {tool: fio, file: mixed.fio}
phases:
  - {name: fill, prefill: [vms]}
  - {name: mixed, duration: 5s, run: [{group: vms, workload: mixed}]}
`

// The cut has a step of its own, so that a slow migration cannot push it past the load's end.
const faults = warmFleet + `workloads:
  checked: {tool: verify}
phases:
  - name: move
    duration: 15s
    run: [{group: vms, workload: checked}]
    actions:
      - {do: vm_snapshot, group: vms, at: 2s}
      - {do: vm_migrate, group: vms, after: vm_snapshot}
      - {do: hook, hook: mark, after: vm_migrate}
  - name: outage
    duration: 40s
    run: [{group: vms, workload: checked}]
    actions:
      - {do: node_power_off, nodes: [1], at: 15s}
      - {do: node_power_on, nodes: [1], after: node_power_off, delay: 3s, wait_for: cluster_ready}
`

// warmSite has done one run of the tuning blueprint on a kept fleet.
func warmSite(t *testing.T) (s *site, blueprint string, first *record.Run) {
	blueprint = writeFiles(t, t.TempDir(), map[string]string{
		"blueprint.yaml": tuning, "mixed.fio": strings.Replace(mixedJob, "bs=4k", "bs=${block}", 1),
	})
	s = environment(t, map[string]any{"blueprint": blueprint, "keep_fleet": true})
	s.apply()
	return s, blueprint, openRun(t, s.store(), s.output("run_id"))
}

// TestKeptFleetAndFaults does three runs on one VM: two with different block sizes, then faults.
func TestKeptFleetAndFaults(t *testing.T) {
	t.Parallel()
	s, blueprint, first := warmSite(t)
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

	t.Log("faults need the operator's leave")
	writeFiles(t, blueprint, map[string]string{"blueprint.yaml": faults})
	s.refused(s.tryPlan())("allow_node_actions", "mark")
	marker := filepath.Join(t.TempDir(), "marker")
	s.set("allow_node_actions", true)
	s.set("hooks", map[string][]string{"mark": {"touch", marker}})
	s.apply()
	checkFaults(t, openRun(t, s.store(), s.output("run_id")))
	assert.FileExists(t, marker)
	assert.Len(t, s.pids("qemu-system"), 1)
	assert.NotEqual(t, qemu, s.pids("qemu-system"))

	layers := filepath.Join(s.dir, ".hcilab", "fleet-"+s.output("fleet_id"), "vms-0", "*.1.qcow2")
	snapshot, _ := filepath.Glob(layers)
	assert.Len(t, snapshot, 2, "a layer for each disk")
	s.destroy()
	snapshot, _ = filepath.Glob(layers)
	assert.Empty(t, snapshot)
}

func checkFaults(t *testing.T, run *record.Run) {
	ctx := t.Context()
	summary, err := store.GetJSON[analysis.Summary](ctx, run.Store, record.SummaryKey)
	require.NoError(t, err)
	require.Equal(t, record.Complete, summary.Status)
	for i, step := range run.Plan.Steps {
		for _, action := range step.Actions {
			acts, err := run.Acts(ctx, i, action)
			require.NoError(t, err)
			require.Len(t, acts, 1, action.Name)
			assert.Empty(t, acts[0].Error)
			assert.False(t, acts[0].Ended.Before(acts[0].Began), action.Name)
			if action.Do == plan.NodePowerOff {
				assert.Equal(t, []string{"vms-0"}, acts[0].VMs, "the VM that had moved to that node")
			}
		}
	}
	placements, err := record.All[record.Placement](ctx, run, record.PlacementFolder)
	require.NoError(t, err)
	require.NotEmpty(t, placements)
	assert.Equal(t, "node-a", placements[0].Nodes["vms-0"])
	assert.Equal(t, "node-b", placements[len(placements)-1].Nodes["vms-0"])

	// The guest ran on through the migration, and booted again after the cut.
	for step, attempt := range []int{1, 2} {
		attempts, err := run.Attempts(ctx, step, "vms-0")
		require.NoError(t, err)
		require.Len(t, attempts, attempt)
		verified := result(t, run, step, attempt).Verified
		require.NotNil(t, verified)
		assert.NotZero(t, verified.Blocks)
		assert.Zero(t, verified.Mismatched)
		assert.Equal(t, attempt > 1, verified.AfterReboot)
	}
}

// TestKeptFleetOutlivesAReboot ends every process, as a reboot of the machine does.
func TestKeptFleetOutlivesAReboot(t *testing.T) {
	testenv.OnlyInFull(t)
	s, _, first := warmSite(t)
	s.kill("")
	s.awaitNoProcess()
	s.set("run_label", "the next morning")
	assert.Contains(t, s.apply(), "Starting vms-0 again")
	second := openRun(t, s.store(), s.output("run_id"))
	assert.Equal(t, first.Plan.FleetID, second.Plan.FleetID)
	assert.True(t, result(t, second, 0, 1).Skipped, "the second prefill")
	checkFigures(t, second)
}

// result is the one entry of the first VM in an attempt at a step.
func result(t *testing.T, run *record.Run, step, attempt int) record.EntryResult {
	r, err := store.GetJSON[record.Result](t.Context(), run.Store, record.AttemptFolder(step, "vms-0", attempt)+record.ResultName)
	require.NoError(t, err)
	require.Len(t, r.Entries, 1)
	return r.Entries[0]
}

func blockSize(summary analysis.Summary) int {
	return int(math.Round(*summary.Results[0].BytesPerS / *summary.Results[0].IOPS))
}
