package platform

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// haDelay is how long a dead node's VM takes to boot on another.
const haDelay = 8 * time.Second

// Failover is a simulated cluster of three nodes with HA, for the catalogue's vm-failover. The second node dies, and the first takes its VM.
type Failover struct {
	Options *terraform.Options
	Set     func(inputs map[string]any)
	Nodes   []string
	// Identity and SetPower are the second node's.
	Identity Identity
	SetPower func(on bool)
	Restart  func(fleetID, vm string)
}

// withoutPrefill leaves the disks sparse, since vSphere has none under 1 GiB.
func withoutPrefill(t *testing.T) string {
	dir := t.TempDir()
	lab.Copy(t, lab.Root("blueprints", "vm-failover"), dir)
	path := filepath.Join(dir, "blueprint.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	before, after, found := strings.Cut(string(text), "  - {name: fill, prefill: [db]}\n")
	require.True(t, found)
	require.NoError(t, os.WriteFile(path, []byte(before+after+"accept: [unwritten-blocks]\n"), 0o644))
	return dir
}

// Run applies the blueprint, and holds its report against what the cluster did.
func (f Failover) Run(t *testing.T) {
	bucket := testenv.Store(t)
	controller, bmcs := BMC(t, f.Options, f.Nodes[1], f.Identity)
	f.Set(map[string]any{
		"blueprint": withoutPrefill(t), "store": bucket, "wait": true, "hcilab": lab.Hcilab(t), "results_dir": t.TempDir(), "allow_node_actions": true, "bmcs": bmcs,
		"params": map[string]string{
			"node": "1", "fail_at": "15s", "down_time": "40s", "runtime": "80s", "iops": "50", "log_iops": "5",
			"disk_size": "1GiB", "log_size": "1GiB", "checked_size": "1GiB",
		},
	})
	agents, applied := BeginApply(t, f.Options, bucket)
	switched := func(times int) {
		for len(controller.Switches()) < times {
			select {
			case err := <-applied:
				t.Fatalf("the apply ended with the node switched %v: %v", controller.Switches(), err)
			case <-time.After(100 * time.Millisecond):
			}
		}
	}
	vm := agents.Run.Plan.VMs()[1]
	switched(1)
	agents.Kill(vm.Name)
	f.Restart(agents.Run.Plan.FleetID, vm.Name) // first, since a simulator forgets where a VM without power was
	f.SetPower(false)
	time.Sleep(haDelay)
	agents.Start(vm.Name)
	switched(2)
	f.SetPower(true)
	require.NoError(t, <-applied)

	s := ReadOutputs(t, f.Options).Summary(t)
	require.Len(t, s.Moves, 1)
	assert.Equal(t, summary.Move{VM: vm.Name, From: f.Nodes[1], To: f.Nodes[0], At: s.Moves[0].At, Planned: true}, s.Moves[0])
	assert.True(t, slices.ContainsFunc(s.Findings, func(f summary.Finding) bool { return f.ID == "failed-over" }), "%+v", s.Findings)
	row := func(name string) summary.Row {
		return s.Results[slices.IndexFunc(s.Results, func(r summary.Row) bool { return r.Entry == name })]
	}
	impacts, checked := row("oltp").Impacts, row("checked").Verified
	hit := impacts[slices.IndexFunc(impacts, func(i summary.Impact) bool { return i.Action == "fail" && i.Side == summary.Affected })]
	t.Logf("HA took %s, and the report has the first I/O after %.1f s", haDelay, *hit.FirstIOS)
	assert.GreaterOrEqual(t, *hit.FirstIOS, haDelay.Seconds())
	assert.Equal(t, 1, hit.VMs)
	assert.Equal(t, 1, checked.VMsAfterReboot)
	assert.Zero(t, checked.Mismatched)
	RequireEmptyPlan(t, f.Options)
}
