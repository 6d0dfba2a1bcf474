package local

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// The cut has a step of its own, so that a slow migration cannot push it past the load's end.
const faults = `version: 1
name: faults
groups:
  vms: {count: 1, cpus: 1, memory: 768MiB, disks: {data: {size: 16MiB}}}
workloads:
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

// TestFaults snapshots a writing guest, migrates it, and cuts the power of its new node.
func TestFaults(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := environment(t, map[string]any{"blueprint": writeFiles(t, t.TempDir(), map[string]string{"blueprint.yaml": faults})})
	s.refused(s.tryPlan())("allow_node_actions", "mark")
	marker := filepath.Join(t.TempDir(), "marker")
	s.set("allow_node_actions", true)
	s.set("hooks", map[string][]string{"mark": {"touch", marker}})
	s.apply()
	checkFaults(t, openRun(t, s.store(), s.output("run_id")))
	assert.FileExists(t, marker)
	assert.Len(t, s.pids("qemu-system"), 1)

	layers := filepath.Join(s.dir, ".hcilab", "fleet-"+s.output("fleet_id"), "vms-0", "*.1.qcow2")
	snapshot, _ := filepath.Glob(layers)
	assert.Len(t, snapshot, 2, "a layer for each disk")
	s.destroy()
	snapshot, _ = filepath.Glob(layers)
	assert.Empty(t, snapshot)
}

func checkFaults(t *testing.T, run *record.Run) {
	ctx := t.Context()
	sum, err := store.GetJSON[summary.Summary](ctx, run.Store, record.SummaryKey)
	require.NoError(t, err)
	require.Equal(t, record.Complete, sum.Status)
	for i, step := range run.Plan.Steps {
		for _, action := range step.Actions {
			acts, err := run.Acts(ctx, i, action)
			require.NoError(t, err)
			require.Len(t, acts, 1, action.Name)
			assert.Empty(t, acts[0].Error)
			assert.False(t, acts[0].Ended.Before(acts[0].Began), action.Name)
			if action.Kind().CutsNodes() {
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
