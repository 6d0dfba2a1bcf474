package vsphere

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/vsphere"
	"hcilab/test/vcsim"
)

func health(t *testing.T, d *vsphere.Driver) hypervisor.Health {
	t.Helper()
	found, err := d.Health(t.Context())
	require.NoError(t, err)
	return found
}

func TestHealthPassesOnlyKnownGoodVSAN(t *testing.T) {
	b := newBench(t)
	b.MakeVSAN()
	d := b.driver()
	some := func(state string) vcsim.State {
		return vcsim.State{VSANHealth: map[string]int32{"healthy": 9, state: 4}}
	}
	for _, c := range []struct {
		state            vcsim.State
		reason           string
		unknown, useless bool
	}{
		{state: some("inaccessible"), reason: "4 vSAN objects are in the state inaccessible", useless: true},
		{state: some("reducedavailabilitywithactiverebuild"), reason: "state reducedavailability"},
		{state: some("reduced-availability-with-no-rebuild-delay-timer"), reason: "state reduced-availability"},
		{state: some("nonavailabilityrelatedreconfig"), reason: "state nonavailability"},
		{state: some("datamove"), reason: "state datamove"},
		{state: vcsim.State{Resyncing: 3}, reason: "resyncing 3 objects, with 3072 MiB to go"},
		{state: some("VsanObjectHealthState_Unknown"), reason: "state VsanObjectHealthState_Unknown", unknown: true},
		{state: some(""), reason: "state unknown", unknown: true},
		{state: vcsim.State{VSANHealth: map[string]int32{}}, reason: "health of no object", unknown: true},
		{state: vcsim.State{VSANHealth: map[string]int32{"healthy": 0}}, reason: "health of no object", unknown: true},
		{state: vcsim.State{VSANDown: true}, reason: "service is starting", unknown: true},
	} {
		b.Set(c.state)
		h := health(t, d)
		require.ErrorContains(t, h.Ready(), c.reason)
		require.Equal(t, c.unknown, h.Unknown != "", c.reason)
		require.Equal(t, c.useless, h.Ready(b.Hosts[0]) != nil, "%s, with a node away", c.reason)
	}
	b.Set(vcsim.State{})
	b.Restart(t)
	require.Equal(t, hypervisor.Health{Hosts: []hypervisor.HostHealth{{Name: b.Hosts[0]}, {Name: b.Hosts[1]}, {Name: b.Hosts[2]}}, Tolerates: 1}, health(t, d))
}

func TestHealthAsksVSANThoughTheRunIsElsewhere(t *testing.T) {
	b := newBench(t)
	b.Configure(func(c *types.ClusterConfigInfoEx) {
		c.VsanConfigInfo = &types.VsanClusterConfigInfo{Enabled: new(true)}
	})
	b.Set(vcsim.State{VSANHealth: map[string]int32{}})
	require.NoError(t, health(t, b.driver()).Ready())
	b.Set(vcsim.State{Resyncing: 1})
	require.ErrorContains(t, health(t, b.driver()).Ready(), "resyncing")
}

func TestHealthCoversEveryHost(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	outsider := b.Hosts[2]
	delete(b.config.Settings, "host."+outsider)
	d := b.driver()
	require.NoError(t, health(t, d).Ready())

	b.Set(vcsim.State{Dead: outsider})
	require.ErrorContains(t, health(t, d).Ready(), outsider+" does not answer")
	b.Set(vcsim.State{})
	b.wait(b.hosts[2].EnterMaintenanceMode(ctx, 0, false, nil))
	require.ErrorContains(t, health(t, d).Ready(), outsider+" is in maintenance")
	end := b.Begin(t, b.hosts[2], "HostSystem.exitMaintenanceMode")
	require.ErrorContains(t, health(t, d).Ready(), outsider+" is leaving maintenance")
	end()
	b.wait(b.hosts[2].ExitMaintenanceMode(ctx, 0))

	// A VM that went with its node is excused with it, and one that is lost on a good node is not.
	b.ChangeVM("fleet-vm-2", func(vm *mo.VirtualMachine) {
		vm.Runtime.ConnectionState = types.VirtualMachineConnectionStateDisconnected
	})
	require.ErrorContains(t, health(t, d).Ready(b.Hosts[1]), "vm-2 is disconnected")
	b.wait(b.hosts[1].Disconnect(ctx))
	require.ErrorContains(t, health(t, d).Ready(), b.Hosts[1]+" is disconnected")
	require.NoError(t, health(t, d).Ready(b.Hosts[1]))

	b.Set(vcsim.State{Down: true})
	_, err := d.Health(ctx)
	require.Error(t, err)
}

func TestTheClusterToleratesWhatItsWeakestPartDoes(t *testing.T) {
	b := newBench(t)
	tolerates := func(policies ...string) int {
		b.Set(vcsim.State{VSANPolicies: policies})
		return health(t, b.driver()).Tolerates
	}
	reserve := func(hosts int32) {
		b.Configure(func(c *types.ClusterConfigInfoEx) {
			c.DasConfig = types.ClusterDasConfigInfo{
				Enabled: new(true), AdmissionControlEnabled: new(hosts > 0), AdmissionControlPolicy: &types.ClusterFailoverLevelAdmissionControlPolicy{FailoverLevel: hosts},
			}
		})
	}
	require.Equal(t, 1, tolerates())
	reserve(4)
	require.Equal(t, 2, tolerates(), "one of three hosts must stay")

	b.MakeVSAN()
	var ftt [3]string
	for i, name := range []string{"none", "one", "two"} {
		ftt[i] = b.AddPolicy(t, name, map[string]any{"hostFailuresToTolerate": i})
	}
	reserve(0)
	require.Equal(t, 2, tolerates(ftt[2], ftt[0]))
	require.Equal(t, 1, tolerates(ftt[2], ftt[1]), "somebody's object has fewer copies")
	require.Equal(t, 1, tolerates(ftt[2], ""), "an object's policy is not known")
	require.Equal(t, 1, tolerates(ftt[2], "deleted"))
	reserve(1)
	require.Equal(t, 1, tolerates(ftt[2]))
}

func TestAnotherMakersStorageHasUnknownRedundancy(t *testing.T) {
	b := newBench(t)
	require.Empty(t, health(t, b.driver()).Unknown)
	for _, host := range b.Hosts {
		b.AddController(t, "controller-"+host, host)
	}
	h := health(t, b.driver())
	require.Contains(t, h.Unknown, "3 hosts have a VM on their own disks, such as controller-"+b.Hosts[0])
	require.NoError(t, h.Ready())
}

func TestSurvey(t *testing.T) {
	b := newBench(t)
	outsider := b.Hosts[2]
	delete(b.config.Settings, "host."+outsider)
	tag := func(kind, value string) types.HostSystemIdentificationInfo {
		return types.HostSystemIdentificationInfo{IdentifierValue: value, IdentifierType: &types.ElementDescription{Key: kind}}
	}
	// A blade that lists its enclosure too, and two boards of one chassis with the maker's UUID.
	for i, info := range []types.HostSystemInfo{
		{Uuid: "4C4C4544-0042-3510-8052-B4C04F4D3732", SerialNumber: "Default string", OtherIdentifyingInfo: []types.HostSystemIdentificationInfo{
			tag("AssetTag", "rack 4"), tag("ServiceTag", "ENCL001"), tag("ServiceTag", " 4B5RM72"), tag("EnclosureSerialNumberTag", "ENCL001"),
		}},
		{Uuid: "03000200-0400-0500-0006-000700080009", SerialNumber: "BOARD-A", OtherIdentifyingInfo: []types.HostSystemIdentificationInfo{tag("ServiceTag", "TWIN")}},
		{Uuid: "03000200-0400-0500-0006-000700080009", SerialNumber: "BOARD-B", OtherIdentifyingInfo: []types.HostSystemIdentificationInfo{tag("ServiceTag", "TWIN")}},
	} {
		b.ChangeHost(b.Hosts[i], func(host *mo.HostSystem) { host.Hardware.SystemInfo = info })
	}
	b.ChangeHost(b.Hosts[0], func(host *mo.HostSystem) {
		host.Config = new(*host.Config)
		host.Config.Ipmi = &types.HostIpmiInfo{BmcIpAddress: "192.0.2.100"}
	})
	b.AddManager(t, b.Hosts[1])
	for name, change := range map[string]func(*mo.VirtualMachine){
		"dns": func(vm *mo.VirtualMachine) {
			vm.Guest.IpAddress, vm.Guest.Net = "192.0.2.53", []types.GuestNicInfo{{IpAddress: []string{"192.0.2.53", "2001:db8::53"}}}
		},
		"other vCenter": func(vm *mo.VirtualMachine) {
			vm.Summary.Config.Product = &types.VAppProductInfo{Name: "VMware vCenter Server Appliance"}
		},
		"off": func(vm *mo.VirtualMachine) { vm.Runtime.PowerState = types.VirtualMachinePowerStatePoweredOff },
		"vCLS-1": func(vm *mo.VirtualMachine) {
			vm.Summary.Config.ManagedBy = &types.ManagedByInfo{ExtensionKey: "com.vmware.vim.eam"}
		},
	} {
		b.AddVM(t, name, outsider, 1)
		b.ChangeVM(name, change)
	}

	d := b.driver()
	survey, err := d.Survey(t.Context())
	require.NoError(t, err)
	ip := netip.MustParseAddr
	require.Equal(t, hypervisor.Survey{
		Manager: "127.0.0.1",
		Hosts: map[string]hypervisor.Identity{
			b.Hosts[0]: {UUID: "4c4c4544-0042-3510-8052-b4c04f4d3732", Serials: []string{"4B5RM72"}, BMCs: []netip.Addr{ip("192.0.2.100")}},
			b.Hosts[1]: {Serials: []string{"BOARD-A"}},
		},
		Guests: []hypervisor.Guest{
			{Name: "dns", Node: outsider, Addresses: []netip.Addr{ip("192.0.2.53"), ip("2001:db8::53")}},
			{Name: "other vCenter", Node: outsider, Manager: true},
			{Name: vcsim.Manager, Node: b.Hosts[1], Addresses: []netip.Addr{ip("192.0.2.10")}, Manager: true},
		},
	}, survey)

	b.Set(vcsim.State{Dead: b.Hosts[1]})
	_, err = d.Health(t.Context())
	require.Error(t, err, "vCenter outlived its host")
}
