package vsphere

import (
	"fmt"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/pbm"
	"github.com/vmware/govmomi/pbm/methods"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA test"

// TestHardware applies the defaults, and then every setting's other value.
func TestHardware(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	e := s.experiment(t, "wide", vars{"name_prefix": "hcilab"})

	first := e.apply()
	vms, _ := s.fleet(t, first)
	vm := vms["vm-0"]
	clone, _ := s.sim.CloneSpec(vm.Name)
	require.Empty(t, clone.Location.DiskMoveType)
	require.Nil(t, clone.Customization)
	require.EqualValues(t, vcsim.TemplateGiB<<30, vm.boot.CapacityInBytes)
	require.EqualValues(t, 1024, *vm.raw.Config.MemoryAllocation.Reservation)
	require.True(t, *vm.raw.Config.MemoryReservationLockedToMax)
	require.NotContains(t, vm.metadata, "network")
	require.Empty(t, first.VMs["vm-0"].Address)
	for _, disk := range vm.dataDisks {
		require.True(t, *backing(disk).ThinProvisioned)
		require.False(t, *backing(disk).EagerlyScrub)
	}
	network, err := s.finder.Network(t.Context(), vcsim.Network)
	require.NoError(t, err)
	port := vm.nics[0].GetVirtualDevice().Backing.(*types.VirtualEthernetCardDistributedVirtualPortBackingInfo).Port
	require.Equal(t, network.Reference().Value, port.PortgroupKey)

	parent := s.sim.Folder(t, "labs")
	e.set(vars{
		"blueprint":         editedBlueprint(t, "wide", `data: {count: 2, size: "${disk_size}"}`, "data: {count: 2, size: 1GiB, controller: lsi}\n      log: {count: 1, size: 2GiB, controller: lsi, storage: hdd_only}"),
		"name_prefix":       "lab-7",
		"folder":            "labs",
		"network":           "VM Network",
		"linked_clones":     true,
		"scsi_controllers":  2,
		"disk_provisioning": "eager",
		"reserve_memory":    false,
		"storage_policies":  vars{"default": vcsim.Policy, "hdd_only": vcsim.OtherPolicy},
		"ssh_keys":          []string{sshKey},
		"addresses":         vars{"cidr": "192.0.2.0/23", "first": "192.0.2.255", "gateway": "192.0.2.1", "dns": []string{"192.0.2.2"}},
	})
	second := e.apply()
	require.Empty(t, s.objects(t, first.FleetID))
	vms, p := s.fleet(t, second)
	vm = vms["vm-1"]
	require.Equal(t, "lab-7-"+second.FleetID+"-vm-1", vm.Name)
	children, err := parent.Children(t.Context())
	require.NoError(t, err)
	require.Len(t, children, 1)
	require.Equal(t, *vm.raw.Parent, children[0].Reference())
	require.Equal(t, "VM Network", vm.nics[0].GetVirtualDevice().Backing.(*types.VirtualEthernetCardNetworkBackingInfo).DeviceName)

	clone, _ = s.sim.CloneSpec(vm.Name)
	require.EqualValues(t, types.VirtualMachineRelocateDiskMoveOptionsMoveAllDiskBackingsAndAllowSharing, clone.Location.DiskMoveType)
	require.Equal(t, map[int]string{0: "lsilogic-sas", 1: "lsilogic-sas"}, vm.controllers)
	require.Zero(t, *vm.raw.Config.MemoryAllocation.Reservation)
	require.Len(t, vm.dataDisks, 3)
	for _, disk := range vm.dataDisks {
		require.False(t, *backing(disk).ThinProvisioned)
		require.True(t, *backing(disk).EagerlyScrub)
		want := map[string]string{vcsim.Datastore: vcsim.Policy, vcsim.OtherDatastore: vcsim.OtherPolicy}[datastoreOf(t, disk)]
		require.Equal(t, want, policyOf(t, s, vm, disk))
	}
	require.Contains(t, vm.UserData, sshKey[12:80])
	require.Subset(t, p.Platform.Settings, map[string]string{"clones": "linked", "disk_provisioning": "eager", "storage_policy.hdd_only": vcsim.OtherPolicy})

	for key, address := range map[string]string{"vm-0": "192.0.2.255", "vm-1": "192.0.3.0"} {
		require.Equal(t, address, second.VMs[key].Address)
		require.Equal(t, vars{"version": 1.0, "config": []any{vars{
			"type": "physical", "name": "eth0",
			"subnets": []any{vars{"type": "static", "address": address + "/23", "gateway": "192.0.2.1", "dns_nameservers": []any{"192.0.2.2"}}},
		}}}, vms[key].metadata["network"])
	}
	platform.RequireEmptyPlan(t, e.Options)

	// A setting that the report does not show still gives a new fleet, never an edit to a running one.
	e.set(vars{"addresses": vars{"cidr": "192.0.2.0/24", "first": "192.0.2.10"}})
	out := terraform.Plan(t, e.Options)
	require.Contains(t, out, `vsphere_virtual_machine.this["vm-0"] will be replaced`)
	require.NotContains(t, out, "updated in-place")
	requireNoSecret(t, out)
}

func TestEveryDiskAddress(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.experiment(t, "stamp", vars{"params": vars{"blank_disks": "55"}})
	vms, _ := s.fleet(t, e.apply())
	var want []platform.Disk
	for bus := range 4 {
		for target := range 16 {
			if boot := bus == 0 && target == 0; !boot && target != 7 {
				want = append(want, platform.Disk{Bus: bus, Target: target, SizeBytes: 1 << 30, Storage: vcsim.Datastore})
			}
		}
	}
	require.ElementsMatch(t, want, vms["vm-0"].Disks)
	platform.RequireEmptyPlan(t, e.Options)
}

func policyOf(t *testing.T, s *site, vm machine, disk *types.VirtualDisk) string {
	client, err := pbm.NewClient(t.Context(), s.client.Client)
	require.NoError(t, err)
	response, err := methods.PbmQueryAssociatedProfile(t.Context(), client, &pbmtypes.PbmQueryAssociatedProfile{
		This:   client.ServiceContent.ProfileManager,
		Entity: pbmtypes.PbmServerObjectRef{ObjectType: "virtualDiskId", Key: fmt.Sprintf("%s:%d", vm.raw.Self.Value, disk.Key)},
	})
	require.NoError(t, err)
	require.Len(t, response.Returnval, 1)
	name, err := client.GetProfileNameByID(t.Context(), response.Returnval[0].UniqueId)
	require.NoError(t, err)
	return name
}
