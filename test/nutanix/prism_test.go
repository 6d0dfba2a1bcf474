package nutanix

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/policies"
	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/platform/nutanix"
	"hcilab/test/platform"
)

// Here the tests ask Prism's API, not Terraform's state, what exists.

const (
	hostsPath          = "clustermgmt/v4.2/config/hosts"
	containersPath     = "clustermgmt/v4.2/config/storage-containers"
	subnetsPath        = "networking/v4.2/config/subnets"
	categoriesPath     = "prism/v4.2/config/categories"
	imagesPath         = "vmm/v4.2/content/images"
	recoveryPointsPath = "dataprotection/v4.2/config/recovery-points"
	vmsPath            = "vmm/v4.2/ahv/config/vms"
	pinsPath           = "vmm/v4.2/ahv/policies/vm-host-affinity-policies"
	spreadsPath        = "vmm/v4.2/ahv/policies/vm-anti-affinity-policies"
)

func all[T any](t *testing.T, s *site, path string) []T {
	t.Helper()
	entities, err := nutanix.List[T](t.Context(), s.api, path, nil)
	require.NoError(t, err)
	return entities
}

// named is the part of any entity that says which it is.
type named struct{ ExtID, ContainerExtID, Name, HostName, Key, Value string }

// names gives a collection's names by id.
func names(t *testing.T, s *site, path string) map[string]string {
	t.Helper()
	byID := map[string]string{}
	for _, e := range all[named](t, s, path) {
		byID[cmp.Or(e.ContainerExtID, e.ExtID)] = cmp.Or(e.Name, e.HostName, e.Key+":"+e.Value)
	}
	return byID
}

// inventory is everything of the kinds that the module makes. Others may be at work on a real cluster.
func (s *site) inventory(t *testing.T) []string {
	t.Helper()
	var things []string
	for _, path := range []string{vmsPath, pinsPath, spreadsPath, categoriesPath, imagesPath, recoveryPointsPath} {
		for id, name := range names(t, s, path) {
			if s.fake != nil || strings.Contains(name, testPrefix) {
				things = append(things, path+" "+name+" "+id)
			}
		}
	}
	slices.Sort(things)
	return things
}

// fleetVMs gives a fleet's VMs by their key, <group>-<index>.
func (s *site) fleetVMs(t *testing.T, fleetID string) map[string]config.Vm {
	t.Helper()
	vms := map[string]config.Vm{}
	for _, vm := range all[config.Vm](t, s, vmsPath) {
		if _, key, ok := strings.Cut(*vm.Name, "-"+fleetID+"-"); ok {
			vms[key] = vm
		}
	}
	return vms
}

// check requires that Prism has exactly the fleet that the guests are told of, pinned, and gives its plan.
func (e *experiment) check(t *testing.T, out platform.Outputs) *plan.Plan {
	t.Helper()
	hosts, containers, subnets := names(t, e.site, hostsPath), names(t, e.site, containersPath), names(t, e.site, subnetsPath)
	pinnedTo := sync.OnceValue(func() func(config.Vm) []string { return e.site.pinnedTo(t, out.FleetID) })
	var fleet []platform.VM
	for key, vm := range e.site.fleetVMs(t, out.FleetID) {
		require.Equal(t, out.VMs[key].ID, *vm.ExtId)
		require.Equal(t, out.VMs[key].Name, *vm.Name)
		require.Equal(t, config.POWERSTATE_ON, *vm.PowerState)
		if e.vars["blueprint"] == freeBlueprint { // an older Prism Central has no policies to ask for
			require.Empty(t, vm.Categories)
		} else {
			require.Equal(t, []string{nutanix.HostKey + ":" + *vm.Host.ExtId}, pinnedTo()(vm), "the policy of %s", key)
		}
		require.Len(t, vm.SerialPorts, 1)
		require.True(t, *vm.SerialPorts[0].IsConnected)
		require.Len(t, vm.Nics, 1)
		require.True(t, *vm.Nics[0].NicBackingInfo.GetValue().(config.VirtualEthernetNic).IsConnected)
		require.Equal(t, e.vars["network"], subnets[*network(vm).Subnet.ExtId])

		v := platform.VM{Name: *vm.Name, Node: hosts[*vm.Host.ExtId], CPUs: *vm.NumSockets * *vm.NumCoresPerSocket, MemoryMiB: int(*vm.MemorySizeBytes >> 20)}
		for _, disk := range vm.Disks {
			require.Equal(t, config.DISKBUSTYPE_SCSI, *disk.DiskAddress.BusType)
			if backing := disk.GetBackingInfo().(config.VmDisk); *disk.DiskAddress.Index != 0 {
				v.Disks = append(v.Disks, platform.Disk{Target: *disk.DiskAddress.Index, SizeBytes: *backing.DiskSizeBytes, Storage: containers[*backing.StorageContainer.ExtId]})
			}
		}
		require.Len(t, vm.Disks, 1+len(v.Disks), "the boot disk")
		v.Hostname, v.UserData = e.guestData(t, *vm.Name)
		fleet = append(fleet, v)
	}
	storage := map[string]string{}
	for class, name := range e.vars["storage"].(vars) {
		storage[class] = name.(string)
	}
	p := platform.CheckFleet(t, fleet, storage)
	require.Equal(t, out.RunID, p.RunID)
	return p
}

func network(vm config.Vm) config.VirtualEthernetNicNetworkInfo {
	return vm.Nics[0].GetNicNetworkInfo().(config.VirtualEthernetNicNetworkInfo)
}

func has(vm config.Vm, categories []policies.CategoryReference) bool {
	return slices.ContainsFunc(vm.Categories, func(c config.CategoryReference) bool {
		return slices.ContainsFunc(categories, func(d policies.CategoryReference) bool { return *c.ExtId == *d.ExtId })
	})
}

// pinnedTo gives the host categories to which a fleet's policies tie a VM.
func (s *site) pinnedTo(t *testing.T, fleetID string) func(config.Vm) []string {
	t.Helper()
	categories := names(t, s, categoriesPath)
	pins := slices.DeleteFunc(all[policies.VmHostAffinityPolicy](t, s, pinsPath), func(p policies.VmHostAffinityPolicy) bool {
		return !strings.Contains(*p.Name, fleetID)
	})
	return func(vm config.Vm) (hosts []string) {
		for _, p := range pins {
			if has(vm, p.VmCategories) {
				require.EqualValues(t, 1, *p.NumHosts)
				require.Zero(t, *p.NumNonCompliantVms)
				for _, c := range p.HostCategories {
					hosts = append(hosts, categories[*c.ExtId])
				}
			}
		}
		return hosts
	}
}

// keptApart gives the VMs of each of a fleet's anti-affinity policies, which must all be satisfied.
func (s *site) keptApart(t *testing.T, fleetID string) [][]string {
	t.Helper()
	var rules [][]string
	vms := s.fleetVMs(t, fleetID)
	for _, p := range all[policies.VmAntiAffinityPolicy](t, s, spreadsPath) {
		if !strings.Contains(*p.Name, fleetID) {
			continue
		}
		require.Zero(t, *p.NumNonCompliantVms, *p.Name)
		var members []string
		for key, vm := range vms {
			if has(vm, p.Categories) {
				members = append(members, key)
			}
		}
		slices.Sort(members)
		rules = append(rules, members)
	}
	return rules
}

// guestData gives the host name and the fleet's user-data from a VM's config drive. A real Prism
// never shows those again, so there they are what Terraform rendered.
func (e *experiment) guestData(t *testing.T, name string) (hostname, userData string) {
	t.Helper()
	if e.site.fake == nil {
		return name, e.rendered(t)
	}
	received, ok := e.site.fake.Received(name)
	require.True(t, ok)
	var metadata struct{ Hostname string }
	require.NoError(t, json.Unmarshal(received.Metadata, &metadata))
	if e.vars["addresses"] == nil {
		return metadata.Hostname, string(received.UserData)
	}
	_, userData = splitStatic(t, received.UserData)
	return metadata.Hostname, userData
}

// rendered asks Terraform's console, through an output that only this copy of the module has. The state lacks the document.
func (e *experiment) rendered(t *testing.T) string {
	t.Helper()
	const output = "output \"user_data\" {\n  value     = module.experiment.user_data\n  sensitive = true\n}\n"
	require.NoError(t, os.WriteFile(filepath.Join(e.TerraformDir, "..", "..", "modules", "nutanix", "rendered.tf"), []byte(output), 0o644))
	cmd := exec.Command(e.TerraformBinary, "console")
	cmd.Dir, cmd.Stdin = e.TerraformDir, strings.NewReader("base64encode(nonsensitive(module.nutanix.user_data))")
	out, err := cmd.Output()
	require.NoError(t, err)
	text, err := base64.StdEncoding.DecodeString(strings.Trim(string(out), "\"\n"))
	require.NoError(t, err)
	return string(text)
}

// splitStatic takes apart the user-data of a VM with a static address.
func splitStatic(t *testing.T, userData []byte) (hook, fleet string) {
	t.Helper()
	message, err := mail.ReadMessage(bytes.NewReader(userData))
	require.NoError(t, err)
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	parts := multipart.NewReader(message.Body, params["boundary"])
	next := func() (kind, body string) {
		part, err := parts.NextPart()
		require.NoError(t, err)
		data, err := io.ReadAll(part)
		require.NoError(t, err)
		return part.Header.Get("Content-Type"), string(data)
	}
	kind, hook := next()
	require.Equal(t, "text/cloud-boothook", kind)
	kind, fleet = next()
	return hook, "Content-Type: " + kind + "\n\n" + fleet
}
