package vsphere

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

func TestValidate(t *testing.T) {
	t.Parallel()
	platform.Validate(t, "vsphere")
}

// editedBlueprint copies a shared blueprint, with each old text replaced by the new one after it.
func editedBlueprint(t *testing.T, name string, oldNew ...string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(platform.Blueprint(name))))
	edit(t, filepath.Join(dir, "blueprint.yaml"), oldNew...)
	return dir
}

func edit(t *testing.T, path string, oldNew ...string) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(t, string(data), oldNew[i])
	}
	require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(oldNew...).Replace(string(data))), 0o644))
}

func TestLifecycle(t *testing.T) {
	s := anySite(t, 3)
	blueprint := editedBlueprint(t, "apart")
	e := s.experiment(t, "apart", vars{"blueprint": blueprint, "drs_rules": true, "scsi_controllers": 4})
	before := s.snapshot(t, e)
	rules := []string{
		"db-0 db-1 must run on " + s.Nodes[0],
		"scan-0 must run on " + s.Nodes[1],
		"scan-1 must run on " + s.Nodes[2],
		"scan-0 scan-1 must not run on " + s.Nodes[0],
		"scan-0 scan-1 apart",
	}

	first := e.apply()
	require.Nil(t, first.Report)
	require.Contains(t, first.Next, "watch "+first.ResultsURL)
	vms, _ := s.fleet(t, first)
	for key, node := range map[string]int{"db-0": 0, "db-1": 0, "scan-0": 1, "scan-1": 2} {
		require.Equal(t, s.Nodes[node], vms[key].Node, key)
	}
	require.ElementsMatch(t, rules, s.rules(t, first.FleetID))

	db := vms["db-0"]
	require.Equal(t, e.prefix+"-"+first.FleetID+"-db-0", db.Name)
	require.Equal(t, []int{4, 2048}, []int{db.CPUs, db.MemoryMiB})
	require.Equal(t, map[int]string{0: "pvscsi", 1: "pvscsi", 2: "pvscsi", 3: "pvscsi"}, db.controllers)
	perBus, beyondSeven, logs := map[int]int{}, 0, 0
	for _, disk := range db.Disks {
		require.NotEqual(t, 7, disk.Target)
		perBus[disk.Bus]++
		if disk.Target > 7 {
			beyondSeven++
		}
		if disk.SizeBytes == 1<<30 {
			require.Equal(t, s.Storage["hdd_only"], disk.Storage)
			logs++
		}
	}
	require.Len(t, db.Disks, 34)
	require.Equal(t, 2, logs)
	require.Positive(t, beyondSeven)
	for bus := range 4 {
		require.Contains(t, []int{8, 9}, perBus[bus], "disks on bus %d", bus)
	}
	platform.RequireEmptyPlan(t, e.Options)

	// A job file is only user-data to vSphere, and new user-data would only reboot a VM.
	edit(t, filepath.Join(blueprint, "read.fio"), "bs=4k", "bs=8k")
	second := e.apply()
	require.NotEqual(t, first.FleetID, second.FleetID)
	replaced, p := s.fleet(t, second)
	require.Contains(t, p.Files["read.fio"], "bs=8k")
	for key, vm := range replaced {
		require.NotEqual(t, vms[key].raw.Self, vm.raw.Self, "%s is the same VM", key)
	}
	require.Empty(t, s.objects(t, first.FleetID))
	require.ElementsMatch(t, rules, s.rules(t, second.FleetID))

	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestTwoExperimentsShareACluster(t *testing.T) {
	s := anySite(t, 2)
	one := s.experiment(t, "wide", vars{"drs_rules": true})
	two := s.experiment(t, "wide", vars{"drs_rules": true, "name_prefix": one.prefix})
	if s.sim == nil && s.vars["addresses"] != nil {
		t.Skip("two fleets cannot share one range of static addresses")
	}
	before := s.snapshot(t, one)

	first := one.apply()
	onlyFirst := s.snapshot(t, one)
	second := two.apply()
	require.NotEqual(t, first.FleetID, second.FleetID)
	s.fleet(t, second)
	require.Len(t, s.rules(t, second.FleetID), 2)

	two.destroy()
	require.Equal(t, onlyFirst, s.snapshot(t, one))
	s.fleet(t, first)
	require.ElementsMatch(t, []string{"vm-0 must run on " + s.Nodes[0], "vm-1 must run on " + s.Nodes[1]}, s.rules(t, first.FleetID))
	platform.RequireEmptyPlan(t, one.Options)

	one.destroy()
	require.Equal(t, before, s.snapshot(t, one))
}

func TestFortyVMsOnFourHosts(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 4)
	e := s.experiment(t, "wide", vars{"params": vars{"per_node": "10"}})
	before := s.snapshot(t, e)

	outputs := e.apply()
	vms, _ := s.fleet(t, outputs)
	require.Len(t, vms, 40)
	for i := range 40 {
		vm := vms[fmt.Sprint("vm-", i)]
		require.Equal(t, s.Nodes[i%4], vm.Node)
		require.Len(t, vm.Disks, 2)
	}
	rules := s.rules(t, outputs.FleetID)
	require.Len(t, rules, 4)
	for _, rule := range rules {
		members, host, _ := strings.Cut(rule, " must run on ")
		require.Len(t, strings.Fields(members), 10)
		for key := range strings.FieldsSeq(members) {
			require.Equal(t, host, vms[key].Node)
		}
	}
	platform.RequireEmptyPlan(t, e.Options)
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestSixtyHosts(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 60)
	outputs := s.experiment(t, "wide", nil).apply()
	vms, _ := s.fleet(t, outputs)
	var rules []string
	for i, node := range s.Nodes {
		require.Equal(t, node, vms[fmt.Sprint("vm-", i)].Node)
		rules = append(rules, fmt.Sprintf("vm-%d must run on %s", i, node))
	}
	require.Len(t, rules, 60)
	require.ElementsMatch(t, rules, s.rules(t, outputs.FleetID))
}

// failThreeVMs leaves one VM never made, one rolled back, one made but off, and three running.
func failThreeVMs(t *testing.T, s *site, e *experiment) {
	s.sim.FailOnce(vcsim.Clone, "-vm-0")
	s.sim.FailOnce(vcsim.Reconfigure, "-vm-2")
	s.sim.FailOnce(vcsim.PowerOn, "-vm-4")
	out, err := terraform.ApplyE(t, e.Options)
	require.Error(t, err)
	for _, phrase := range []string{"error cloning", "error reconfiguring", "error powering on", "InsufficientResourcesFault"} {
		require.Contains(t, platform.OneLine(out), phrase)
	}
	requireNoSecret(t, out)
	require.Len(t, s.objects(t, "VirtualMachine "+e.prefix), 4)
}

func TestFailedTasks(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	e := s.experiment(t, "wide", vars{"params": vars{"per_node": "3"}})
	before := s.snapshot(t, e)

	failThreeVMs(t, s, e)
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))

	// Another apply completes the same fleet.
	failThreeVMs(t, s, e)
	outputs := e.apply()
	vms, _ := s.fleet(t, outputs)
	require.Len(t, vms, 6)
	require.Len(t, s.objects(t, "VirtualMachine "+e.prefix), 6)
	require.Len(t, s.rules(t, outputs.FleetID), 2)
}

func TestALostUpdateEndsTheApply(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.experiment(t, "wide", vars{"api_timeout_minutes": 1})
	before := s.snapshot(t, e)
	s.sim.LoseUpdate("-vm-0")
	e.requireApplyError("error reconfiguring virtual machine", "context deadline exceeded")
	s.fleet(t, e.apply())
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestChangesMadeInVCenter(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	e := s.experiment(t, "wide", vars{"drs_rules": false})
	before := s.snapshot(t, e)
	outputs := e.apply()
	require.Empty(t, s.clusterConfig(t).Rule)
	require.Empty(t, s.clusterConfig(t).Group)
	vms, _ := s.fleet(t, outputs)
	vm := object.NewVirtualMachine(s.client.Client, vms["vm-0"].raw.Self)
	wait := func(task *object.Task, err error) {
		require.NoError(t, err)
		require.NoError(t, task.Wait(t.Context()))
	}

	// A harmless edit is left alone, and a VM that has moved stays where it is, with a warning.
	wait(vm.Reconfigure(t.Context(), types.VirtualMachineConfigSpec{Annotation: "edited"}))
	wait(vm.Relocate(t.Context(), types.VirtualMachineRelocateSpec{Host: vms["vm-1"].raw.Runtime.Host}, types.VirtualMachineMovePriorityDefaultPriority))
	out := platform.OneLine(terraform.Apply(t, e.Options))
	require.Contains(t, out, "0 added, 0 changed, 0 destroyed")
	require.Contains(t, out, "VMs have left the hosts that the plan gives for them: vm-0.")
	host, err := vm.HostSystem(t.Context())
	require.NoError(t, err)
	require.Equal(t, *vms["vm-1"].raw.Runtime.Host, host.Reference())

	// A VM that someone deleted does not stop the destroy.
	wait(vm.PowerOff(t.Context()))
	wait(vm.Destroy(t.Context()))
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestDestroyAfterTheTemplateIsGone(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.experiment(t, "wide", vars{"image": vars{"name": "passing"}})
	before := s.snapshot(t, e)
	template := s.sim.AddTemplate(t, s.sim.Folder(t, ""), "passing", 1)
	e.apply()

	task, err := template.Destroy(t.Context())
	require.NoError(t, err)
	require.NoError(t, task.Wait(t.Context()))
	terraform.RunTerraformCommand(t, e.Options, "destroy", "-auto-approve", "-no-color", "-refresh=false")
	require.Equal(t, before, s.snapshot(t, e))
}
