package vsphere

import (
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/pbm"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// withLogDisk takes the place of "disks:" in the blueprint `wide`, to give it a disk off the default datastore.
const withLogDisk = "disks:\n      log: {count: 1, size: 2GiB, storage: hdd_only}"

func (e *experiment) requireApplyError(phrases ...string) {
	e.t.Helper()
	out, err := terraform.ApplyE(e.t, e.Options)
	require.Error(e.t, err, "the apply succeeded")
	for _, phrase := range phrases {
		require.Contains(e.t, platform.OneLine(out), phrase)
	}
	requireNoSecret(e.t, out)
}

// TestDRSWithoutHcilab leaves the placing to the provider. TestWholeRun has hcilab do it.
func TestDRSWithoutHcilab(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	s.sim.AutomateDRS()
	e := s.experiment(t, "wide", vars{"nodes": s.Nodes[:1]})
	before := s.snapshot(t, e)
	s.fleet(t, e.apply())
	require.Equal(t, 1, s.taskCounts(t)["VirtualMachine.relocateVm"])

	e.set(vars{"blueprint": editedBlueprint(t, "wide", "disks:", withLogDisk)})
	e.requireApplyError("vm-0 has data disks that are not as planned", "apply with wait = true")
	platform.RequirePlanError(t, e.Options, "vm-0 has data disks that are not as planned")
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestAVMThatWasChangedFailsThePlan(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 4)
	e := s.experiment(t, "wide", vars{"storage_policies": vars{"default": vcsim.Policy}})
	vms, _ := s.fleet(t, e.apply())
	policies, err := pbm.NewClient(t.Context(), s.client.Client)
	require.NoError(t, err)
	other, err := policies.ProfileIDByName(t.Context(), vcsim.OtherPolicy)
	require.NoError(t, err)
	editDisk := func(disk *types.VirtualDisk, profiles ...types.BaseVirtualMachineProfileSpec) types.VirtualMachineConfigSpec {
		return types.VirtualMachineConfigSpec{DeviceChange: []types.BaseVirtualDeviceConfigSpec{
			&types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationEdit, Device: disk, Profile: profiles},
		}}
	}
	grown := vms["vm-1"].dataDisks[0]
	grown.CapacityInBytes, grown.CapacityInKB = 2<<30, 2<<20
	for key, change := range map[string]types.VirtualMachineConfigSpec{
		"vm-0": editDisk(vms["vm-0"].dataDisks[1], &types.VirtualMachineDefinedProfileSpec{ProfileId: other}),
		"vm-1": editDisk(grown),
		"vm-2": {NumCPUs: 2},
	} {
		task, err := object.NewVirtualMachine(s.client.Client, vms[key].raw.Self).Reconfigure(t.Context(), change)
		require.NoError(t, err)
		require.NoError(t, task.Wait(t.Context()))
	}
	out, err := terraform.PlanE(t, e.Options)
	require.Error(t, err)
	for _, phrase := range []string{"vm-0 has data disks that are not", other, "vm-1 has data disks that are not", "vm-2 has 2 vCPUs"} {
		require.Contains(t, platform.OneLine(out), phrase)
	}
	require.NotContains(t, platform.OneLine(out), "vm-3 has")
	requireNoSecret(t, out)

	// They do not stand in the way of a new fleet, whose disks are smaller than one of theirs.
	e.set(vars{"run_label": "again"})
	require.Contains(t, terraform.Plan(t, e.Options), `vsphere_virtual_machine.this["vm-1"] will be replaced`)
}

func TestEagerDisksThatStayThin(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	s.sim.KeepThin(vcsim.Datastore)
	e := s.experiment(t, "wide", vars{"disk_provisioning": "eager"})
	vms, _ := s.fleet(t, e.apply())
	require.True(t, *backing(vms["vm-0"].dataDisks[0]).ThinProvisioned)
	require.Contains(t, terraform.Apply(t, e.Options), "0 added, 0 changed, 0 destroyed")
}

func TestTheFleetMustFit(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	s.sim.SetFree(vcsim.Datastore, 100<<30)
	const refusal = `does not fit on the datastore of the storage class "default"`

	// A VM has a boot disk of 8 GiB and two data disks.
	e := s.experiment(t, "wide", vars{"params": vars{"disk_size": "40GiB"}})
	platform.RequirePlanError(t, e.Options, refusal, "take 176 GiB", "90% of the 100 GiB that are free", "storage_copies")

	// Its own disks then leave 12 GiB, which counts neither against it nor against the fleet that replaces it.
	e.set(vars{"storage_copies": vars{"default": 1}})
	first := e.apply()
	platform.RequireEmptyPlan(t, e.Options)
	e.set(vars{"run_label": "again"})
	require.NotEqual(t, first.FleetID, e.apply().FleetID)

	// Others have taken 10 GiB, which shows only when the old fleet has gone. No VM is made.
	s.sim.SetFree(vcsim.Datastore, 2<<30)
	e.set(vars{"run_label": "once more"})
	e.requireApplyError(refusal, "of the 90 GiB that are free")
	require.Empty(t, s.objects(t, "VirtualMachine "+e.prefix))
	e.destroy()
}
