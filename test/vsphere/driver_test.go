package vsphere

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/vsphere"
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

func newBench(t *testing.T) *bench {
	b := &bench{Server: vcsim.Start(t, 3), t: t, vms: map[string]*object.VirtualMachine{}}
	for name, value := range b.Env {
		t.Setenv(name, value)
	}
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
	require.NoError(t, d.Ready(ctx))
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
	require.NoError(t, b.driver().ExitMaintenance(ctx, b.Hosts[2]))
	require.Zero(t, running())
	require.False(t, b.inMaintenance(2))
	host, err := stranger.HostSystem(ctx)
	require.NoError(t, err)
	require.Equal(t, b.hosts[2].Reference(), host.Reference())
}

func TestDriverReady(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.MakeVSAN()
	d := b.driver()
	rebuilding := vcsim.State{VSANHealth: map[string]int32{"healthy": 9, "reducedavailabilitywithactiverebuild": 4}}
	for reason, state := range map[string]vcsim.State{
		"ServerFaultCode":                              {Down: true},
		b.Hosts[1] + " does not answer":                {Dead: b.Hosts[1]},
		"2 vSAN objects are in the state inaccessible": {VSANHealth: map[string]int32{"inaccessible": 2}},
		"4 vSAN objects are in the state reduced":      rebuilding,
	} {
		b.Set(state)
		require.ErrorContains(t, d.Ready(ctx), reason)
		b.Set(vcsim.State{VSANHealth: map[string]int32{"healthy": 9, "inaccessible": 0}})
		require.NoError(t, d.Ready(ctx))
		b.Restart(t)
		require.NoError(t, d.Ready(ctx), "after vCenter has forgotten the session")
	}

	b.Set(rebuilding)
	require.NoError(t, d.EnterMaintenance(ctx, b.Hosts[2]))
	require.NoError(t, d.Ready(ctx), "reduced redundancy is what maintenance means")
	b.wait(b.hosts[0].Disconnect(ctx))
	require.ErrorContains(t, d.Ready(ctx), b.Hosts[0]+" is disconnected")
}

func TestDriverCredentials(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	t.Setenv("VSPHERE_PASSWORD", "")
	require.ErrorContains(t, b.driver().Ready(ctx), "needs VSPHERE_SERVER, VSPHERE_USER and VSPHERE_PASSWORD")

	t.Setenv("VSPHERE_PASSWORD", "mistyped")
	d := b.driver()
	err := d.Ready(ctx)
	require.ErrorContains(t, err, "check VSPHERE_USER and VSPHERE_PASSWORD")
	require.NotContains(t, err.Error(), "mistyped")
	t.Setenv("VSPHERE_PASSWORD", b.Env["VSPHERE_PASSWORD"])
	require.Equal(t, err, d.Ready(ctx), "a refused login was tried again")

	t.Setenv("VSPHERE_ALLOW_UNVERIFIED_SSL", "")
	require.ErrorContains(t, b.driver().Ready(ctx), "certificate")
}

func TestObserverFacts(t *testing.T) {
	b := newBench(t)
	d := b.driver()
	facts, err := d.Facts(t.Context())
	require.NoError(t, err)
	require.Contains(t, facts.Version, "vCenter "+b.Client.ServiceContent.About.Version)
	require.Len(t, facts.Nodes, 3)
	var host mo.HostSystem
	require.NoError(t, b.Client.RetrieveOne(t.Context(), b.hosts[1].Reference(), []string{"summary"}, &host))
	node := facts.Nodes[1]
	require.Equal(t, b.Hosts[1], node.Name)
	require.Contains(t, node.Hypervisor, "ESXi")
	require.Contains(t, node.Model, host.Summary.Hardware.Model)
	require.Contains(t, node.CPUModel, "Intel")
	require.EqualValues(t, host.Summary.Hardware.NumCpuCores, node.Cores)
	require.Equal(t, host.Summary.Hardware.MemorySize, node.MemoryBytes)
	require.Equal(t, []record.StorageFacts{{Name: vcsim.Datastore, Type: "OTHER", Policy: vcsim.Policy}}, facts.Storage)
	require.Contains(t, facts.Unavailable, "compression of "+vcsim.Datastore)

	b.MakeVSAN()
	facts, err = d.Facts(t.Context())
	require.NoError(t, err)
	require.Equal(t, []record.StorageFacts{{
		Name: vcsim.Datastore, Type: "vsan", Policy: vcsim.Policy, Replication: "FTT 1", Compression: "on", Deduplication: "off",
	}}, facts.Storage)
	require.Len(t, facts.Unavailable, 1)
	require.Contains(t, facts.Unavailable, record.ControllerCPU)
}

func TestObserverSamples(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.Set(vcsim.State{Ahead: -time.Hour - 7*time.Second})
	d := b.driver()

	// Two windows that meet hold every interval once, whatever vCenter's clock says.
	end := time.Now().Add(-time.Minute)
	var samples []record.PlatformSample
	for _, to := range []time.Time{end.Add(-30 * time.Second), end} {
		from := to.Add(-30 * time.Second)
		got, err := d.Samples(ctx, from, to)
		require.NoError(t, err)
		for _, s := range got {
			require.True(t, s.At.After(from) && !s.At.After(to), "%v is not in (%v, %v]", s.At, from, to)
		}
		samples = append(samples, got...)
	}
	values := map[string][]float64{}
	for _, s := range samples {
		require.Equal(t, 20.0, s.Seconds)
		values[s.Metric+" "+s.Of] = append(values[s.Metric+" "+s.Of], s.Value)
	}
	thrice := func(v float64) []float64 { return []float64{v, v, v} }
	want := map[string][]float64{
		// Three VMs, with two data disks each. Boot disks do not count.
		record.StorageIOPS + " " + vcsim.Datastore:    thrice(6 * vcsim.DiskIOPS),
		record.StorageLatency + " " + vcsim.Datastore: thrice(vcsim.DiskLatencyMs),
	}
	for _, node := range b.Hosts {
		want[record.NodeCPU+" "+node] = thrice(vcsim.HostCPUPercent)
	}
	require.Equal(t, want, values)

	// A VM's statistics go with its power. Its share of the past is then unknown, and of the future none.
	require.NoError(t, d.PowerOff(ctx, "vm-2"))
	cut := time.Now()
	b.Set(vcsim.State{Ahead: -time.Hour + 5*time.Minute})
	samples, err := d.Samples(ctx, cut.Add(-time.Minute), cut.Add(time.Minute))
	require.NoError(t, err)
	samples = slices.DeleteFunc(samples, func(s record.PlatformSample) bool { return s.Metric != record.StorageIOPS })
	require.NotEmpty(t, samples)
	for _, s := range samples {
		require.True(t, s.At.After(cut))
		require.EqualValues(t, 4*vcsim.DiskIOPS, s.Value)
	}
}
