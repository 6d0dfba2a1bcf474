package vsphere

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/vsphere"
	"hcilab/test/vcsim"
)

// bench is a simulator with a fleet made by hand: vm-0 and vm-1 on the first of three hosts, and vm-2 on the second.
type bench struct {
	*vcsim.Server
	t      *testing.T
	config hypervisor.Config
	vms    map[string]*object.VirtualMachine
	hosts  []*object.HostSystem
}

// newBench also gives this process the login, for drivers.
func newBench(t *testing.T) *bench {
	b := startBench(t)
	for name, value := range b.Env {
		t.Setenv(name, value)
	}
	return b
}

func startBench(t *testing.T) *bench {
	b := &bench{Server: vcsim.Start(t, 3), t: t, vms: map[string]*object.VirtualMachine{}}
	cluster, err := b.Finder.ClusterComputeResource(t.Context(), vcsim.Cluster)
	require.NoError(t, err)
	b.config = hypervisor.Config{Kind: "vsphere", VMs: map[string]string{}, Settings: map[string]string{"cluster": cluster.Reference().Value}}
	for _, node := range b.Hosts {
		host, err := b.Finder.HostSystem(t.Context(), node)
		require.NoError(t, err)
		b.hosts, b.config.Settings["host."+node] = append(b.hosts, host), host.Reference().Value
	}
	for i := range 3 {
		name := fmt.Sprint("vm-", i)
		b.vms[name] = b.AddVM(t, "fleet-"+name, b.Hosts[i/2], 3)
		b.config.VMs[name] = b.vms[name].UUID(t.Context())
	}
	return b
}

func (b *bench) driver() *vsphere.Driver {
	d, err := vsphere.NewDriver(b.config)
	require.NoError(b.t, err)
	b.t.Cleanup(func() { assert.NoError(b.t, d.Close()) })
	return d.(*vsphere.Driver)
}

func (b *bench) vm(name string) (vm mo.VirtualMachine) {
	require.NoError(b.t, b.Client.RetrieveOne(b.t.Context(), b.vms[name].Reference(), []string{"runtime", "snapshot"}, &vm))
	return vm
}

func (b *bench) inMaintenance(i int) bool {
	var host mo.HostSystem
	require.NoError(b.t, b.Client.RetrieveOne(b.t.Context(), b.hosts[i].Reference(), []string{"runtime"}, &host))
	return host.Runtime.InMaintenanceMode
}

func (b *bench) wait(task *object.Task, err error) {
	require.NoError(b.t, err)
	require.NoError(b.t, task.Wait(b.t.Context()))
}

func TestDriverActsOnVMs(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	d := b.driver()
	// Everything is asked for twice, and done once.
	for range 2 {
		require.NoError(t, d.PowerOff(ctx, "vm-0"))
		require.NoError(t, d.Migrate(ctx, "vm-1", b.Hosts[2]))
		require.NoError(t, d.Snapshot(ctx, "vm-2", "first"))
		require.NoError(t, d.Snapshot(ctx, "vm-2", "second"))
	}
	require.Equal(t, types.VirtualMachinePowerStatePoweredOff, b.vm("vm-0").Runtime.PowerState)
	require.Equal(t, types.VirtualMachinePowerStatePoweredOn, b.vm("vm-1").Runtime.PowerState)
	require.Equal(t, b.hosts[2].Reference(), *b.vm("vm-1").Runtime.Host)
	roots := b.vm("vm-2").Snapshot.RootSnapshotList
	require.Len(t, roots, 1)
	require.Len(t, roots[0].ChildSnapshotList, 1)
	require.Empty(t, roots[0].ChildSnapshotList[0].ChildSnapshotList)

	b.FailOnce(vcsim.PowerOn, "vm-0")
	require.ErrorContains(t, d.PowerOn(ctx, "vm-0"), "InsufficientResourcesFault")
	for range 2 {
		require.NoError(t, d.PowerOn(ctx, "vm-0"))
	}
	require.Equal(t, types.VirtualMachinePowerStatePoweredOn, b.vm("vm-0").Runtime.PowerState)

	// A host that is none of the run's nodes goes by its own name.
	other, err := b.Finder.HostSystem(ctx, vcsim.OtherHost)
	require.NoError(t, err)
	b.wait(b.vms["vm-2"].Relocate(ctx, types.VirtualMachineRelocateSpec{Host: new(other.Reference())}, types.VirtualMachineMovePriorityDefaultPriority))
	placement, err := d.Locate(ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"vm-0": b.Hosts[0], "vm-1": b.Hosts[2], "vm-2": vcsim.OtherHost}, placement)
}

func TestDriverTouchesOnlyTheRun(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.config.VMs["gone-0"] = "00000000-0000-0000-0000-000000000000"
	// As on another vCenter, where the same id means another host.
	b.config.Settings["host."+b.Hosts[0]] = b.hosts[2].Reference().Value
	d := b.driver()
	require.ErrorContains(t, d.PowerOff(ctx, vcsim.Template), "the run has no VM")
	require.ErrorContains(t, d.PowerOff(ctx, "gone-0"), "is VSPHERE_SERVER the vCenter that Terraform used?")
	require.ErrorContains(t, d.EnterMaintenance(ctx, vcsim.OtherHost), "the run has no node")
	require.ErrorContains(t, d.EnterMaintenance(ctx, b.Hosts[0]), "is not the cluster's host")
	require.False(t, b.inMaintenance(2))
}

func TestDriverMaintenance(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	d := b.driver()
	require.NoError(t, d.PowerOff(ctx, "vm-1")) // it must go too, or it could not be started
	var both sync.WaitGroup
	for _, node := range b.Hosts[:2] {
		both.Go(func() { assert.NoError(t, d.EnterMaintenance(ctx, node)) })
	}
	both.Wait()
	require.NoError(t, d.EnterMaintenance(ctx, b.Hosts[0]))
	require.True(t, b.inMaintenance(0) && b.inMaintenance(1))
	for name := range b.vms {
		require.Equal(t, b.hosts[2].Reference(), *b.vm(name).Runtime.Host)
	}
	require.NoError(t, health(t, d).Ready(b.Hosts[:2]...))
	require.ErrorContains(t, health(t, d).Ready(b.Hosts[0]), b.Hosts[1]+" is in maintenance")
	require.ErrorContains(t, d.EnterMaintenance(ctx, b.Hosts[2]), "none of the run's other nodes can take the VMs")

	for _, node := range b.Hosts {
		require.NoError(t, d.ExitMaintenance(ctx, node))
	}
	require.False(t, b.inMaintenance(0) || b.inMaintenance(1) || b.inMaintenance(2))
}

func TestDriverCallsOffAnUnfinishedMaintenance(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	d := b.driver()
	stranger := b.AddVM(t, "stranger", b.Hosts[2], 1)
	running := func() (n int) {
		var host mo.HostSystem
		require.NoError(t, b.Client.RetrieveOne(ctx, b.hosts[2].Reference(), []string{"recentTask"}, &host))
		for _, ref := range host.RecentTask {
			var task mo.Task
			require.NoError(t, b.Client.RetrieveOne(ctx, ref, []string{"info"}, &task))
			if task.Info.State == types.TaskInfoStateRunning {
				n++
			}
		}
		return n
	}

	interruptible, interrupt := context.WithCancel(ctx)
	defer interrupt()
	ended := make(chan error, 1)
	go func() { ended <- d.EnterMaintenance(interruptible, b.Hosts[2]) }()
	for running() == 0 {
		require.Empty(t, ended)
		time.Sleep(10 * time.Millisecond)
	}
	interrupt()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.Zero(t, running())

	// What an hcilab that was killed leaves behind.
	_, err := b.hosts[2].EnterMaintenanceMode(ctx, 0, false, nil)
	require.NoError(t, err)
	require.ErrorContains(t, health(t, d).Ready(), b.Hosts[2]+" is entering maintenance")
	require.NoError(t, b.driver().ExitMaintenance(ctx, b.Hosts[2]))
	require.Zero(t, running())
	require.False(t, b.inMaintenance(2))
	host, err := stranger.HostSystem(ctx)
	require.NoError(t, err)
	require.Equal(t, b.hosts[2].Reference(), host.Reference())
}

func TestMigrateKeepsDisksPoliciesAndRules(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.moveDisk("vm-0", vcsim.OtherDatastore)
	storage := facts(t, b.driver()).Storage
	require.Len(t, storage, 2)
	cluster, err := b.Finder.ClusterComputeResource(ctx, vcsim.Cluster)
	require.NoError(t, err)
	add := types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationAdd}
	// The rule came too late: DRS had started vm-0 on the first host.
	b.wait(cluster.Reconfigure(ctx, &types.ClusterConfigSpecEx{
		GroupSpec: []types.ClusterGroupSpec{
			{ArrayUpdateSpec: add, Info: &types.ClusterVmGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: "vms"}, Vm: []types.ManagedObjectReference{b.vms["vm-0"].Reference()}}},
			{ArrayUpdateSpec: add, Info: &types.ClusterHostGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: "host"}, Host: []types.ManagedObjectReference{b.hosts[2].Reference()}}},
		},
		RulesSpec: []types.ClusterRuleSpec{{ArrayUpdateSpec: add, Info: &types.ClusterVmHostRuleInfo{
			ClusterRuleInfo: types.ClusterRuleInfo{Name: "pin", Mandatory: new(true)}, VmGroupName: "vms", AffineHostGroupName: "host",
		}}},
		DrsVmConfigSpec: []types.ClusterDrsVmConfigSpec{{ArrayUpdateSpec: add, Info: &types.ClusterDrsVmConfigInfo{Key: b.vms["vm-1"].Reference(), Enabled: new(false)}}},
	}, true))
	b.AutomateDRS()

	// Each call comes from a new process.
	require.NoError(t, b.driver().PowerOff(ctx, "vm-1"))
	for range 2 {
		require.NoError(t, b.driver().Migrate(ctx, "vm-0", b.Hosts[2]))
		require.NoError(t, b.driver().Migrate(ctx, "vm-1", b.Hosts[1]))
	}
	require.NoError(t, b.driver().PowerOn(ctx, "vm-1"))
	require.ErrorContains(t, b.driver().Migrate(ctx, "vm-0", b.Hosts[1]), "VmHostAffinityRuleViolation")
	placement, err := b.driver().Locate(ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"vm-0": b.Hosts[2], "vm-1": b.Hosts[1], "vm-2": b.Hosts[1]}, placement)
	require.Equal(t, storage, facts(t, b.driver()).Storage)
}

// A VM that a killed hcilab sent off still shows on its old host, which must not pass for being home.
func TestMigrateOutlastsAMoveThatIsUnderWay(t *testing.T) {
	b := newBench(t)
	d, end := b.driver(), b.Begin(t, b.vms["vm-0"], "VirtualMachine.relocate")
	require.NoError(t, d.Migrate(t.Context(), "vm-1", b.Hosts[0]))
	migrated := make(chan error, 1)
	go func() { migrated <- d.Migrate(t.Context(), "vm-0", b.Hosts[0]) }()
	require.Never(t, func() bool { return len(migrated) > 0 }, 300*time.Millisecond, 20*time.Millisecond)
	b.ChangeVM("fleet-vm-0", func(vm *mo.VirtualMachine) { vm.Runtime.Host = new(b.hosts[1].Reference()) })
	end()
	require.NoError(t, <-migrated)
	require.Equal(t, b.hosts[0].Reference(), *b.vm("vm-0").Runtime.Host)
}

func TestLocateTakesNoCallForEachVM(t *testing.T) {
	b := newBench(t)
	placement, err := b.driver().Locate(t.Context())
	require.NoError(t, err)
	require.Len(t, placement, 3)
	require.NotContains(t, b.Calls(), "FindAllByUuid")

	b.AddVM(t, "copy", b.Hosts[2], 1)
	b.ChangeVM("copy", func(vm *mo.VirtualMachine) { vm.Config.Uuid = b.config.VMs["vm-0"] })
	_, err = b.driver().Locate(t.Context())
	require.ErrorContains(t, err, "2 VMs with the UUID of vm-0")
}
