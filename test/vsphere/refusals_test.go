package vsphere

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// TestPlanRefuses puts mistakes that Terraform reports together into one plan.
func TestPlanRefuses(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 3)
	s.sim.AddTemplate(t, s.sim.Folder(t, "old"), "twin", 1)
	s.sim.AddTemplate(t, s.sim.Folder(t, "new"), "twin", 1)
	s.sim.AddTemplate(t, s.sim.Folder(t, ""), "two-disks", 2)
	e := s.experiment(t, "wide", nil)
	base, before := maps.Clone(e.vars), s.snapshot(t, e)
	missingOVA := filepath.Join(t.TempDir(), "missing.ova")

	for _, c := range []struct {
		name    string
		vars    vars
		phrases []string
	}{
		{"no such datacenter", vars{"datacenter": "nowhere"}, []string{"datacenter 'nowhere' not found"}},
		{
			"names that match nothing",
			vars{
				"cluster": "no-cluster", "network": "no-network", "folder": "no-folder", "image": vars{"name": "no-image"},
				"storage": vars{"default": "no-datastore"}, "storage_policies": vars{"default": "no-policy"},
			},
			[]string{"'no-cluster' not found", "no-network not found", "no-folder' not found", "'no-image' not found", "'no-datastore' not found", `"no-policy"`},
		},
		{
			"names that match several things",
			vars{"network": "*", "image": vars{"name": "twin"}, "storage": vars{"default": "LocalDS_*"}, "nodes": []string{"DC0_C0_H*"}},
			[]string{"multiple networks found with the name '*'", "'twin' resolves to multiple", "'LocalDS_*' resolves to multiple", "'DC0_C0_H*' resolves to multiple"},
		},
		{
			"hosts and template that do not fit",
			vars{"nodes": []string{"no-host", vcsim.OtherHost}, "image": vars{"name": "two-disks"}, "boot_disk_gib": 2},
			[]string{"'no-host' not found", `The host "DC0_H0" is not in the cluster "DC0_C0"`, `"two-disks" has 2 disks`, "boot_disk_gib cannot shrink"},
		},
		{
			"malformed inputs",
			vars{
				"nodes": []string{""}, "storage": vars{"fast": vcsim.Datastore}, "image": vars{}, "name_prefix": "My_Lab", "scsi_controllers": 5,
				"disk_provisioning": "lazy", "boot_disk_gib": 1.5, "addresses": vars{"cidr": "192.0.2.0", "first": "192.0.2.010"},
			},
			[]string{
				"nodes must list", `storage must map "default"`, "exactly one of name", "name_prefix becomes part", "scsi_controllers must be",
				"disk_provisioning must be", "boot_disk_gib must be", "addresses.cidr as an IPv4 network", "plain IPv4 addresses",
			},
		},
		{
			"settings that contradict each other",
			vars{"image": vars{"source": missingOVA}, "linked_clones": true, "storage_policies": vars{"gold": vcsim.Policy}, "storage_copies": vars{"tin": 0}},
			[]string{"cannot give linked clones", "storage does not map: gold", "storage does not map: tin", "a number above 0"},
		},
		{
			"controllers that cannot be right",
			vars{"bmcs": vars{"stranger": vars{"protocol": "ipmi", "address": "bmc.invalid"}, s.Nodes[0]: vars{"protocol": "ssh", "address": "bmc.invalid"}}},
			[]string{`needs the protocol "ipmi" or "redfish"`, "two nodes the same address"},
		},
		{
			"actions that nobody may or will carry out",
			vars{"blueprint": faultsBlueprint},
			[]string{"allow_node_actions", "wait", "mark"},
		},
		{"a controller of no node", vars{"bmcs": vars{"stranger": vars{"protocol": "ipmi", "address": "bmc.invalid"}}}, []string{"not in nodes: stranger"}},
		{"an image that is no OVA", vars{"image": vars{"source": "hcilab.qcow2"}}, []string{"must end in .ova"}},
		{"an OVA that was never built", vars{"image": nil}, []string{"there is no file", "images/hcilab.ova"}},
		{
			"a fleet that vSphere cannot build",
			vars{
				"blueprint": editedBlueprint(t, "apart", "storage: hdd_only", "storage: tape"),
				"nodes":     []string{s.Nodes[0], s.Nodes[1], "/DC0/host/DC0_C0/" + s.Nodes[1]},
			},
			[]string{"does not map to a datastore: tape", "names one host twice"},
		},
		{
			"memory that vSphere cannot give",
			vars{"blueprint": editedBlueprint(t, "apart", "memory: 2GiB", "memory: 2050MiB")},
			[]string{"groups.db.memory", "Write 2052MiB"},
		},
		{
			"two kinds of controller in one VM",
			vars{"blueprint": editedBlueprint(t, "apart", "storage: hdd_only", "controller: lsi", "count: 32,", "count: 32, controller: paravirtual,")},
			[]string{"groups.db.disks: its roles differ in `controller`"},
		},
		{"a disk of part of a GiB", vars{"params": vars{"disk_size": "1500MiB"}}, []string{"groups.vm.disks.data.size", "Write 2048MiB"}},
		{
			"more disks than the controllers hold",
			vars{"blueprint": platform.Blueprint("apart"), "scsi_controllers": 2},
			[]string{"34 disks do not fit", "takes 29"},
		},
		{
			"too few addresses",
			vars{"addresses": vars{"cidr": "192.0.2.0/24", "first": "192.0.2.253", "gateway": "192.0.2.254"}},
			[]string{"3 VMs need more addresses", "include the gateway"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			e.vars = maps.Clone(base)
			e.set(c.vars)
			platform.RequirePlanError(t, e.Options, c.phrases...)
		})
	}
	require.Equal(t, before, s.snapshot(t, e))
}
