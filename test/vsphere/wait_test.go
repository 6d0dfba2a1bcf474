package vsphere

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

var faultsBlueprint = lab.Root("test", "vsphere", "testdata", "faults")

// waiting are the inputs for an apply that waits for its run.
func waiting(t *testing.T, config store.Config) vars {
	return vars{"wait": true, "store": config, "hcilab": lab.Hcilab(t), "results_dir": t.TempDir(), "timeouts": vars{"arrival": "8m"}}
}

// applyWithAgents applies while agent processes stand in for the guests. They
// get their plan and store from userData, which gives "" until the platform has some.
func applyWithAgents(t *testing.T, options *terraform.Options, userData func() string) string {
	var out string
	applied := make(chan error, 1)
	go func() {
		var err error
		out, err = terraform.ApplyE(t, options)
		applied <- err
	}()
	for userData() == "" {
		select {
		case err := <-applied:
			t.Fatalf("apply ended before the run began: %v", err)
		case <-time.After(250 * time.Millisecond):
		}
	}
	startAgents(t, userData())
	require.NoError(t, <-applied)
	var config store.Config
	require.NoError(t, json.Unmarshal(platform.GuestFile(t, userData(), "/etc/hcilab/store.json"), &config))
	require.NotContains(t, out, config.SecretKey)
	return out
}

// startAgents gives each VM's agent the very bytes that user-data would write, until the test ends.
func startAgents(t *testing.T, userData string) {
	build := exec.Command("go", "tool", "-n", "hcilab-agent")
	build.Dir = lab.Root()
	program, err := build.Output()
	require.NoError(t, err)
	p, err := plan.Parse(platform.GuestFile(t, userData, "/etc/hcilab/plan.json"))
	require.NoError(t, err)
	for _, vm := range p.VMs() {
		dir := t.TempDir()
		for _, name := range []string{"plan.json", "store.json"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), platform.GuestFile(t, userData, "/etc/hcilab/"+name), 0o600))
		}
		for _, d := range p.Groups[vm.Group].Disks {
			disk := filepath.Join(dir, fmt.Sprintf("%d-%d", d.Bus, d.Target))
			require.NoError(t, errors.Join(os.WriteFile(disk, nil, 0o600), os.Truncate(disk, d.SizeBytes)))
		}
		agent := exec.CommandContext(t.Context(), strings.TrimSpace(string(program)),
			"--plan", "plan.json", "--store", "store.json", "--name", vm.Name, "--state", "state", "--disk-dir", ".")
		agent.Dir, agent.Stdout, agent.Stderr, agent.WaitDelay = dir, t.Output(), t.Output(), time.Minute
		require.NoError(t, agent.Start())
		t.Cleanup(func() { _ = agent.Wait() }) // a kept fleet's is killed
	}
}

// userData is the fleet's, once a rule shows that a VM is complete.
func (s *site) userData(t *testing.T) string {
	for _, group := range s.clusterConfig(t).Group {
		if vms, ok := group.(*types.ClusterVmGroup); ok {
			var vm mo.VirtualMachine
			require.NoError(t, s.client.RetrieveOne(t.Context(), vms.Vm[0], []string{"name", "parent", "config", "runtime"}, &vm))
			return describe(t, vm, s.names(t)).UserData
		}
	}
	return ""
}

// fetched opens a run that apply has fetched, and requires that it is complete.
func fetched(t *testing.T, outputs platform.Outputs) *record.Run {
	require.FileExists(t, *outputs.Report)
	run, err := record.Open(t.Context(), store.Dir(filepath.Dir(*outputs.Report)))
	require.NoError(t, err)
	require.Equal(t, outputs.RunID, run.Plan.RunID)
	status, err := run.Status(t.Context())
	require.NoError(t, err)
	require.Equal(t, record.Complete, status.State, "%+v", status.Failures)
	return run
}

// taskCounts counts vCenter's tasks by kind.
func (s *site) taskCounts(t *testing.T) map[string]int {
	var manager mo.TaskManager
	require.NoError(t, s.client.RetrieveOne(t.Context(), *s.client.ServiceContent.TaskManager, []string{"recentTask"}, &manager))
	var tasks []mo.Task
	require.NoError(t, s.client.Retrieve(t.Context(), manager.RecentTask, []string{"info"}, &tasks))
	counts := map[string]int{}
	for _, task := range tasks {
		counts[task.Info.DescriptionId]++
	}
	return counts
}

func TestFaultsThroughApply(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 3)
	e := s.experiment(t, "wide", vars{"blueprint": platform.WithPowerCut(t, faultsBlueprint, "restore", 1)})
	before := s.snapshot(t, e)
	config, mark := testenv.Store(t), filepath.Join(t.TempDir(), "mark")
	e.set(waiting(t, config))
	controller, bmcs := platform.BMC(t, e.Options, s.Nodes[1], s.hostIdentity(t, s.Nodes[1]))
	e.set(vars{"allow_node_actions": true, "bmcs": bmcs, "hooks": vars{"mark": []string{"touch", mark}}})

	out := applyWithAgents(t, e.Options, func() string { return s.userData(t) })
	require.Contains(t, out, "IOPS")
	require.NotContains(t, out, s.env["VSPHERE_PASSWORD"])
	outputs := platform.ReadOutputs(t, e.Options)
	require.Equal(t, "s3://"+config.Bucket+"/"+config.Prefix+"/runs/"+outputs.RunID, outputs.ResultsURL)
	require.Equal(t, []string{s.Nodes[1]}, terraform.OutputList(t, e.Options, "affected_nodes"))
	run := fetched(t, outputs)

	// The mobile VM went to node 1, maintenance sent it to the empty node 0 and back, and then it went home.
	vms, _ := s.fleet(t, outputs)
	require.Subset(t, s.taskCounts(t), map[string]int{
		"VirtualMachine.createSnapshotEx": 1, "VirtualMachine.relocateVm": 4, "VirtualMachine.powerOff": 1,
		"HostSystem.enterMaintenanceMode": 1, "HostSystem.exitMaintenanceMode": 1,
	})
	require.FileExists(t, mark)
	require.Equal(t, []string{"off", "on"}, controller.Switches())
	require.Equal(t, []string{"pinned-0 must run on " + s.Nodes[2]}, s.rules(t, outputs.FleetID))
	overrides := s.clusterConfig(t).DrsVmConfig
	require.Len(t, overrides, 1)
	require.Equal(t, vms["mobile-0"].raw.Self, overrides[0].Key)
	require.False(t, *overrides[0].Enabled)

	placements, err := record.All[record.Placement](t.Context(), run, record.PlacementFolder)
	require.NoError(t, err)
	var visited []string
	for _, placement := range placements {
		require.Equal(t, s.Nodes[2], placement.Nodes["pinned-0"])
		visited = append(visited, placement.Nodes["mobile-0"])
	}
	require.Equal(t, []string{s.Nodes[0], s.Nodes[1], s.Nodes[0], s.Nodes[1], s.Nodes[0]}, slices.Compact(visited))
	facts, err := store.GetJSON[record.PlatformFacts](t.Context(), run.Store, record.PlatformFactsKey)
	require.NoError(t, err)
	require.Len(t, facts.Nodes, 3)
	require.Equal(t, vcsim.Datastore, facts.Storage[0].Name)
	platform.RequireEmptyPlan(t, e.Options)

	// The snapshot goes with its VM, and the results stay.
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
	require.FileExists(t, *outputs.Report)
}

func TestKeptFleet(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	blueprint := editedBlueprint(t, "stamp")
	e := s.experiment(t, "stamp", vars{"blueprint": blueprint, "keep_fleet": true})
	e.set(waiting(t, testenv.Store(t)))
	applyWithAgents(t, e.Options, func() string { return s.userData(t) })
	first := platform.ReadOutputs(t, e.Options)
	objects, tasks := s.snapshot(t, e), s.taskCounts(t)

	edit(t, filepath.Join(blueprint, "stamp.fio"), "bs=4k", "bs=8k")
	second := e.apply()
	require.Equal(t, first.FleetID, second.FleetID)
	require.NotEqual(t, first.RunID, second.RunID)
	require.Equal(t, objects, s.snapshot(t, e))
	require.Equal(t, tasks, s.taskCounts(t), "the second run changed something in vCenter")
	require.Contains(t, fetched(t, first).Plan.Files["stamp.fio"], "bs=4k")
	require.Contains(t, fetched(t, second).Plan.Files["stamp.fio"], "bs=8k")
	platform.RequireEmptyPlan(t, e.Options)

	e.set(vars{"disk_provisioning": "eager"})
	require.Contains(t, terraform.Plan(t, e.Options), `vsphere_virtual_machine.this["vm-0"] will be replaced`)
}
