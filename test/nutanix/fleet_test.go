package nutanix

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA debug"

func TestValidate(t *testing.T) {
	t.Parallel()
	platform.Validate(t, "nutanix")
}

func TestLifecycle(t *testing.T) {
	s := anySite(t, 3)
	before := s.inventory(t)
	blueprint := t.TempDir()
	lab.Copy(t, platform.Blueprint("apart"), blueprint)
	e := s.experiment(t, "apart", vars{"blueprint": blueprint, "ssh_keys": []string{sshKey}})

	first := e.apply(t)
	p := e.check(t, first)
	require.Len(t, first.VMs, 4)
	require.Equal(t, "nutanix", p.Platform.Name)
	require.Contains(t, p.Platform.Settings["storage.default"], "(RF")
	require.Equal(t, [][]string{{"db-0", "scan-0", "scan-1"}}, s.keptApart(t, first.FleetID))
	for _, vm := range s.fleetVMs(t, first.FleetID) {
		require.False(t, vm.IsMemoryOvercommitEnabled != nil && *vm.IsMemoryOvercommitEnabled)
		_, userData := e.guestData(t, *vm.Name)
		require.Contains(t, platform.OneLine(userData), sshKey)
	}
	platform.RequireEmptyPlan(t, e.Options)

	// This edit changes the user-data alone, which the VM's resource ignores.
	job := filepath.Join(blueprint, "read.fio")
	text, err := os.ReadFile(job)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(job, append(text, "iodepth=7\n"...), 0o644))
	second := e.apply(t)
	require.NotEqual(t, first.FleetID, second.FleetID)
	require.Contains(t, e.check(t, second).Files["read.fio"], "iodepth=7")
	require.Len(t, s.keptApart(t, second.FleetID), 1)
	for key, vm := range second.VMs {
		require.NotEqual(t, first.VMs[key].ID, vm.ID)
	}
	for _, thing := range s.inventory(t) {
		require.NotContains(t, thing, first.FleetID)
	}

	e.destroy(t, before)
}

func TestTwoExperimentsShareACluster(t *testing.T) {
	s := anySite(t, 1)
	before := s.inventory(t)
	a, b := s.experiment(t, "stamp", nil), s.experiment(t, "stamp", nil)
	outA := a.apply(t)
	withA := s.inventory(t)
	b.check(t, b.apply(t))
	b.destroy(t, withA)
	a.check(t, outA)
	a.destroy(t, before)
}

func TestFortyVMsUnderARateLimit(t *testing.T) {
	s := anySite(t, 4)
	before := s.inventory(t)
	e := s.experiment(t, "wide", vars{"params": vars{"per_node": "10"}})
	e.Parallelism = 10 // Terraform's default, which must stay within the smallest Prism Central's limit
	if s.fake != nil {
		s.fake.Limit(30)
		s.fake.LimitOperations()
	}
	out := e.apply(t)
	p := e.check(t, out)
	require.Len(t, out.VMs, 10*len(p.Nodes))
	platform.RequireEmptyPlan(t, e.Options)
	e.destroy(t, before)
	if s.fake != nil {
		require.Len(t, out.VMs, 40)
		require.Positive(t, s.fake.Throttled())
	}
}

// A list's default page has 50.
func TestSixtyHosts(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 60)
	s.fake.EditHost(host(3), fakeprism.StorageOnly)
	s.fake.EditHost(host(57), fakeprism.InMaintenance)
	var want []string
	for i := range 60 {
		if i != 3 && i != 57 {
			want = append(want, host(i))
		}
	}
	before := s.inventory(t)
	e := s.experiment(t, "wide", nil)
	e.Parallelism = 60
	e.withoutPauses(t)
	out := e.apply(t)
	require.Equal(t, want, e.check(t, out).Nodes)
	require.Len(t, out.VMs, 58)
	e.destroy(t, before)
}

// Its largest page has 100.
func TestEveryPageOfHostsIsRead(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 200)
	e := s.experiment(t, "stamp", nil)
	out := terraform.Plan(t, e.Options)
	for i := range 200 {
		require.Contains(t, out, fmt.Sprintf("+ %q,", host(i)))
	}
	require.NotContains(t, out, `"other-000"`)

	s.cluster.Nodes.NumberOfNodes = new(150)
	platform.RequirePlanError(t, e.Options, `lists more hosts than it counts for "lab"`)
}

// A VM obeys one anti-affinity policy, and the policy wants a host for each of its VMs.
func TestOverlappingRulesAreAllSatisfied(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 4)
	order := []string{host(3), host(1), host(0), host(2)}
	e := s.experiment(t, "stamp", vars{
		"blueprint": lab.Root("test", "nutanix", "testdata", "rules"), "nodes": order, "name_prefix": "team-a", "reserve_memory": false,
	})
	out := e.apply(t)
	require.Equal(t, order, e.check(t, out).Nodes)
	require.ElementsMatch(t, [][]string{{"a-0", "b-0", "b-1"}, {"spread-0", "spread-1"}}, s.keptApart(t, out.FleetID))
	vm := s.fleetVMs(t, out.FleetID)["a-1"]
	require.Equal(t, "team-a-"+out.FleetID+"-a-1", *vm.Name)
	require.True(t, *vm.IsMemoryOvercommitEnabled)
}

func TestStaticAddresses(t *testing.T) {
	t.Parallel()
	for name, cidr := range map[string]string{"unmanaged": "", "managed": "10.7.0.0/23"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := fakeSite(t, 2)
			s.fake.AddSubnet(s.cluster, name, cidr)
			e := s.experiment(t, "wide", vars{
				"network":   name,
				"addresses": vars{"cidr": "10.7.0.0/23", "first": "10.7.0.255", "gateway": "10.7.0.1", "dns": []string{"10.0.0.53", "10.0.1.53"}},
			})
			out := e.apply(t)
			e.check(t, out)
			vms := s.fleetVMs(t, out.FleetID)
			for key, address := range map[string]string{"vm-0": "10.7.0.255", "vm-1": "10.7.1.0"} {
				require.Equal(t, address, out.VMs[key].Address)
				received, _ := s.fake.Received(out.VMs[key].Name)
				hook, _ := splitStatic(t, received.UserData)
				require.Contains(t, hook, "\nAddress="+address+"/23\nGateway=10.7.0.1\nDNS=10.0.0.53\nDNS=10.0.1.53\n")
				if reserved := network(vms[key]).Ipv4Config; cidr == "" {
					require.Nil(t, reserved)
				} else {
					require.Equal(t, address, *reserved.IpAddress.Value)
				}
			}
			platform.RequireEmptyPlan(t, e.Options)
		})
	}
}

// The provider waits five minutes for an address that Prism never learns.
func TestApplyEndsWithoutAnAddress(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := fakeSite(t, 1)
	s.fake.HideAddresses()
	e := s.experiment(t, "stamp", nil)
	e.check(t, e.apply(t))
	platform.RequireEmptyPlan(t, e.Options)
}
