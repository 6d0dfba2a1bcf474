package nutanix

import (
	"encoding/base64"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
	"github.com/stretchr/testify/require"

	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// Mistakes that are reported together share a case, which saves a plan.
func TestMistakesFailThePlan(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 7)
	s.fake.EditHost(host(3), fakeprism.InMaintenance)
	s.fake.EditHost(host(4), fakeprism.StorageOnly)
	s.fake.EditHost(host(5), func(h *cluster.Host) { h.MemorySizeBytes = new(35 * gib) })
	s.fake.EditHost(host(6), func(h *cluster.Host) { h.Hypervisor.Type = cluster.HYPERVISORTYPE_ESX.Ref() })
	for range 2 {
		s.fake.AddCluster("twin", 0)
		s.fake.AddSubnet(s.cluster, "twin", "")
		s.fake.AddContainer(s.cluster, "twin")
		s.fake.AddImage("twin", content.IMAGETYPE_DISK_IMAGE)
	}
	s.fake.AddImage("installer", content.IMAGETYPE_ISO_IMAGE)
	s.fake.AddSubnet(s.cluster, "managed", "10.7.0.0/24")
	old := s.fake.AddCluster("old", 3)
	old.Config.BuildInfo.Version = new("6.10.1")
	s.fake.AddCluster("older", 3).Config.BuildInfo.Version = new("6.5.4")
	s.fake.AddSubnet(old, "elsewhere", "")
	s.fake.AddContainer(old, "elsewhere")
	e := s.experiment(t, "apart", nil)
	valid := maps.Clone(e.vars)

	for _, c := range []struct {
		name string
		vars vars
		says []string
	}{
		{"no cluster or image", vars{"cluster": "o'clock", "image": vars{"name": "gold"}},
			[]string{`no cluster named "o'clock"`, `no image named "gold"`}},
		{"two clusters and images", vars{"cluster": "twin", "image": vars{"name": "twin"}},
			[]string{`2 clusters are named "twin"`, `2 images are named "twin"`}},
		{"the wrong kind of cluster and image", vars{"cluster": "prism-central", "image": vars{"name": "installer"}},
			[]string{"is Prism Central itself", `"installer" is an ISO image`}},
		{"an old cluster", vars{"cluster": "old"}, []string{"runs AOS 6.10.1. It needs 7.0 or later for the policies that keep groups apart"}},
		{"an older cluster", vars{"cluster": "older", "blueprint": faultsBlueprint, "wait": true, "allow_node_actions": true},
			[]string{"runs AOS 6.5.4. It needs 6.8 or later", "7.0 or later for host maintenance"}},
		{"parts of another cluster", vars{"network": "elsewhere", "storage": vars{"default": "elsewhere"}, "nodes": []string{host(0), host(1), "old-000"}},
			[]string{`no subnet named "elsewhere"`, `no storage container named "elsewhere"`, `storage class "hdd_only"`, `no host named "old-000". Its hosts are: lab-000, lab-001`}},
		{"two subnets and containers", vars{"network": "twin", "storage": vars{"default": "fast", "hdd_only": "twin"}},
			[]string{`2 subnets are named "twin"`, `2 storage containers are named "twin"`}},
		{"hosts that cannot take the VMs", vars{"nodes": []string{host(5), host(3), host(4), host(6)}, "bmcs": vars{"lab-9": vars{"protocol": "ipmi", "address": "127.0.0.1"}}},
			[]string{`bmcs names "lab-9"`, "lab-005 need 4096 MiB of memory, and it has 3072 MiB", "lab-003 is in maintenance", "lab-004 is storage-only", "lab-006 is not running AHV"}},
		{"addresses that do not fit", vars{"network": "managed", "addresses": vars{"cidr": "10.8.0.0/24", "first": "10.8.0.253"}},
			[]string{`manages the subnet "managed" as 10.7.0.0/24`, "4 VMs need more addresses"}},
		{"values that can never work", vars{"image": vars{"source": "ftp://127.0.0.1/hcilab.qcow2"}, "name_prefix": "My_Lab", "storage": vars{"hdd_only": "fast"}},
			[]string{"image.source is the path of a qcow2", "name_prefix becomes part of host names", "Map the class default"}},
		{"an image that was never built", vars{"image": nil}, []string{"there is no file", "images/hcilab.qcow2. `make image` builds"}},
		{"one BMC for two nodes", vars{"bmcs": vars{host(0): vars{"protocol": "ipmi", "address": "127.0.0.1"}, host(1): vars{"protocol": "ipmi", "address": "127.0.0.1"}}},
			[]string{"bmcs gives two nodes the same address"}},
		{"a blueprint that needs LSI", vars{"blueprint": editedBlueprint(t, "blueprint.yaml", "requires: [lsi-controller]\n")},
			[]string{"lsi-controller"}},
		{"node actions that nobody allowed", vars{"blueprint": faultsBlueprint, "wait": true}, []string{"allow_node_actions"}},
		{"too much user-data", vars{"blueprint": editedBlueprint(t, "stamp.fio", noise(75000))},
			[]string{"this platform takes 128000"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e.vars = maps.Clone(valid)
			e.set(t, c.vars)
			platform.RequirePlanError(t, e.Options, c.says...)
		})
	}
	require.Zero(t, s.fake.Writes())
}

func TestPrismCentralMustBeNewAndTheClusterNeedNot(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 1)
	s.cluster.Config.BuildInfo.Version = new("6.10.1")
	e := s.experiment(t, "stamp", nil)
	terraform.Plan(t, e.Options)

	s.fake.Forbid("/nutanix/v3/")
	e.set(t, vars{"check_prism_version": false})
	terraform.Plan(t, e.Options)
	s.fake.Heal()

	e.set(t, vars{"check_prism_version": true})
	s.fake.Downgrade("2024.1", "v4.0.b1")
	out, err := terraform.PlanE(t, e.Options)
	require.Error(t, err)
	require.Contains(t, platform.OneLine(out), "Prism Central runs 2024.1, and hcilab needs 2024.3 or later")
	require.Equal(t, 1, strings.Count(out, "Error: "), out)

	s.fake.Downgrade("pc.7.3.1", "v4.1")
	s.fake.EditHost(host(0), func(h *cluster.Host) { h.ControllerVm.IsInMaintenanceMode = new(true) })
	s.leaveSpace(gib)
	e.set(t, vars{"hcilab": lab.Hcilab(t), "reserve_memory": false})
	platform.RequirePlanError(t, e.Options, "Prism Central runs pc.7.3.1, and pinning VMs needs 7.5 or later. Upgrade it, or give `pinned: false` to these groups: vm.",
		"memory overcommit needs 7.5", "lab-000 is in maintenance", `"fast" need 12.0 GiB with their copies, and 1.0 GiB can be spared`)
}

// editedBlueprint is the blueprint stamp with text added to one of its files.
func editedBlueprint(t *testing.T, file, text string) string {
	t.Helper()
	dir := t.TempDir()
	lab.Copy(t, platform.Blueprint("stamp"), dir)
	old, err := os.ReadFile(filepath.Join(dir, file))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), append(old, text...), 0o644))
	return dir
}

// noise is a job file's comments that compress to no less than so many bytes.
func noise(bytes int) (comments string) {
	random := rand.NewChaCha8([32]byte{})
	for line := make([]byte, 60); bytes > 0; bytes -= len(line) {
		_, _ = random.Read(line) // never fails
		comments += "# " + base64.StdEncoding.EncodeToString(line) + "\n"
	}
	return comments
}

// The boot hook counts against Prism's limit too, so the plan must leave room for it.
func TestUserDataLimitAllowsForTheBootHook(t *testing.T) {
	t.Parallel()
	e := fakeSite(t, 1).experiment(t, "stamp", vars{
		"blueprint": editedBlueprint(t, "stamp.fio", noise(75000)),
		"addresses": vars{"cidr": "10.7.0.0/24", "first": "10.7.0.9"},
	})
	platform.RequirePlanError(t, e.Options, "this platform takes 127")
}
