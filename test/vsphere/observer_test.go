package vsphere

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform/vsphere"
	"hcilab/internal/record"
	"hcilab/test/vcsim"
)

func facts(t *testing.T, d *vsphere.Driver) record.PlatformFacts {
	t.Helper()
	found, err := d.Facts(t.Context())
	require.NoError(t, err)
	return found
}

// changeDisk edits the last of a VM's disks.
func (b *bench) changeDisk(vm string, change func(*types.VirtualDiskFlatVer2BackingInfo)) {
	b.ChangeVM("fleet-"+vm, func(vm *mo.VirtualMachine) {
		disks := object.VirtualDeviceList(vm.Config.Hardware.Device).SelectByType((*types.VirtualDisk)(nil))
		change(disks[len(disks)-1].GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo))
	})
}

func (b *bench) moveDisk(vm, to string) {
	datastore, err := b.Finder.Datastore(b.t.Context(), to)
	require.NoError(b.t, err)
	b.changeDisk(vm, func(file *types.VirtualDiskFlatVer2BackingInfo) {
		file.FileName, file.Datastore = datastore.Path(vm+".vmdk"), new(datastore.Reference())
	})
}

func TestFactsHaveEachDisksRealFormatAndPlace(t *testing.T) {
	b := newBench(t)
	b.moveDisk("vm-2", vcsim.OtherDatastore)
	b.changeDisk("vm-2", func(file *types.VirtualDiskFlatVer2BackingInfo) {
		file.ThinProvisioned, file.EagerlyScrub = new(false), new(true)
	})
	b.changeDisk("vm-1", func(file *types.VirtualDiskFlatVer2BackingInfo) {
		file.Parent = &types.VirtualDiskFlatVer2BackingInfo{}
	})
	require.Equal(t, []record.StorageFacts{
		{Name: vcsim.Datastore, Type: "OTHER", Policy: vcsim.Policy, DiskFormat: "snapshot delta over lazy-zeroed thick; thin"},
		{Name: vcsim.OtherDatastore, Type: "OTHER", Policy: vcsim.Policy, DiskFormat: "eager"},
	}, facts(t, b.driver()).Storage)
}

func TestFactsHaveTheDefaultPolicyAndESAsCompression(t *testing.T) {
	b := newBench(t)
	b.MakeVSAN()
	b.Configure(func(c *types.ClusterConfigInfoEx) { c.VsanConfigInfo.VsanEsaEnabled = new(true) })
	d := b.driver()
	b.SetPolicies(b.AddPolicy(t, "plain", map[string]any{
		"hostFailuresToTolerate": 2, "replicaPreference": "RAID-5/6 (Erasure Coding) - Capacity", "dataService.datastoreSpaceEfficiency": "NoSpaceEfficiency",
	}))
	want := record.StorageFacts{
		Name: vcsim.Datastore, Type: "vsan ESA", Policy: "plain", Replication: "FTT 2, RAID-5/6 (Erasure Coding) - Capacity",
		Compression: "off", Deduplication: "off", DiskFormat: "thin",
	}
	require.Equal(t, []record.StorageFacts{want}, facts(t, d).Storage)

	release := func(version string) {
		for _, name := range b.Hosts {
			b.ChangeHost(name, func(host *mo.HostSystem) { host.Summary.Config.Product = &types.AboutInfo{Version: version} })
		}
	}
	release("9.1.0")
	want.Compression, want.Deduplication = "on", ""
	require.Equal(t, []record.StorageFacts{want}, facts(t, d).Storage)
	require.Contains(t, facts(t, d).Unavailable, "deduplication of "+vcsim.Datastore)

	release("8.0.3")
	b.SetPolicies("")
	want.Policy, want.Replication, want.Deduplication = vcsim.Policy, "FTT 1", "off"
	require.Equal(t, []record.StorageFacts{want}, facts(t, d).Storage)
}

func TestFactsHaveHA(t *testing.T) {
	b := newBench(t)
	d, on := b.driver(), new(true)
	for want, ha := range map[string]types.ClusterDasConfigInfo{
		"vSphere HA off":                       {AdmissionControlEnabled: on},
		"vSphere HA on; admission control off": {Enabled: on},
		"vSphere HA on, but without host monitoring, so it restarts no VM; admission control off": {Enabled: on, HostMonitoring: "disabled"},
		"vSphere HA on; admission control for 1 of the hosts failing, with 33% of CPU and 25% of memory reserved": {
			Enabled: on, AdmissionControlEnabled: on,
			AdmissionControlPolicy: &types.ClusterFailoverResourcesAdmissionControlPolicy{CpuFailoverResourcesPercent: 33, MemoryFailoverResourcesPercent: 25},
		},
	} {
		b.Configure(func(c *types.ClusterConfigInfoEx) { c.DasConfig = ha })
		require.Equal(t, want, facts(t, d).HA)
	}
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
	require.Equal(t, []record.StorageFacts{{Name: vcsim.Datastore, Type: "OTHER", Policy: vcsim.Policy, DiskFormat: "thin"}}, facts.Storage)
	require.Contains(t, facts.Unavailable, "compression of "+vcsim.Datastore)

	b.MakeVSAN()
	facts, err = d.Facts(t.Context())
	require.NoError(t, err)
	require.Equal(t, []record.StorageFacts{{
		Name: vcsim.Datastore, Type: "vsan", Policy: vcsim.Policy, Replication: "FTT 1", Compression: "on", Deduplication: "off", DiskFormat: "thin",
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
