package vsphere

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/plan"
	"hcilab/test/platform"
)

// machine is a VM as vCenter describes it.
type machine struct {
	platform.VM
	raw       mo.VirtualMachine
	folder    string
	guestinfo map[string]string
	metadata  map[string]any
	// controllers are by bus, as "pvscsi" or "lsilogic-sas".
	controllers map[int]string
	boot        *types.VirtualDisk
	dataDisks   []*types.VirtualDisk
	nics        object.VirtualDeviceList
}

func retrieve[T any](t *testing.T, s *site, kind string, properties ...string) []T {
	v, err := view.NewManager(s.client.Client).CreateContainerView(t.Context(), s.client.ServiceContent.RootFolder, []string{kind}, true)
	require.NoError(t, err)
	var objects []T
	require.NoError(t, v.Retrieve(t.Context(), []string{kind}, properties, &objects))
	require.NoError(t, v.Destroy(t.Context()))
	return objects
}

// names gives the name of every object in the inventory.
func (s *site) names(t *testing.T) map[types.ManagedObjectReference]string {
	names := map[types.ManagedObjectReference]string{}
	for _, entity := range retrieve[mo.ManagedEntity](t, s, "ManagedEntity", "name") {
		names[entity.Self] = entity.Name
	}
	return names
}

// fleet reads an applied fleet's VMs, by the keys of the output `vms`, and checks them against their own plan.
func (s *site) fleet(t *testing.T, outputs platform.Outputs) (map[string]machine, *plan.Plan) {
	t.Helper()
	names := s.names(t)
	machines := map[string]machine{}
	var vms []platform.VM
	for _, raw := range retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name", "parent", "config", "runtime") {
		_, key, ours := strings.Cut(raw.Name, "-"+outputs.FleetID+"-")
		if !ours {
			continue
		}
		m := describe(t, raw, names)
		require.Equal(t, types.VirtualMachinePowerStatePoweredOn, raw.Runtime.PowerState, raw.Name)
		require.Equal(t, outputs.VMs[key].Name, raw.Name)
		require.Equal(t, outputs.VMs[key].ID, raw.Config.Uuid)
		require.Equal(t, raw.Name, m.metadata["instance-id"])
		require.Equal(t, raw.Name, m.folder+"-"+key)
		require.Equal(t, s.Storage["default"], datastoreOf(t, m.boot))
		require.Len(t, m.nics, 1)
		require.IsType(t, &types.VirtualVmxnet3{}, m.nics[0])
		machines[key], vms = m, append(vms, m.VM)
	}
	p := platform.CheckFleet(t, vms, s.Storage)
	require.Equal(t, outputs.FleetID, p.FleetID)
	require.Equal(t, "vsphere", p.Platform.Name)
	return machines, p
}

func describe(t *testing.T, raw mo.VirtualMachine, names map[types.ManagedObjectReference]string) machine {
	m := machine{raw: raw, folder: names[*raw.Parent], guestinfo: map[string]string{}, controllers: map[int]string{}}
	m.Name, m.Node = raw.Name, names[*raw.Runtime.Host]
	m.CPUs, m.MemoryMiB = int(raw.Config.Hardware.NumCPU), int(raw.Config.Hardware.MemoryMB)

	for key, value := range object.OptionValueList(raw.Config.ExtraConfig).StringMap() {
		if name, ok := strings.CutPrefix(key, "guestinfo."); ok {
			m.guestinfo[name] = value
		}
	}
	decode := func(name string) []byte {
		require.Equal(t, "base64", m.guestinfo[name+".encoding"])
		require.LessOrEqual(t, len(m.guestinfo[name]), 64<<10)
		data, err := base64.StdEncoding.DecodeString(m.guestinfo[name])
		require.NoError(t, err)
		return data
	}
	m.UserData = string(decode("userdata"))
	require.NoError(t, json.Unmarshal(decode("metadata"), &m.metadata))
	m.Hostname = fmt.Sprint(m.metadata["local-hostname"])

	devices := object.VirtualDeviceList(raw.Config.Hardware.Device)
	m.nics = devices.SelectByType((*types.VirtualEthernetCard)(nil))
	for _, device := range devices {
		switch d := device.(type) {
		case types.BaseVirtualSCSIController:
			m.controllers[int(d.GetVirtualSCSIController().BusNumber)] = devices.Type(device)
		case *types.VirtualDisk:
			bus := int(devices.FindByKey(d.ControllerKey).(types.BaseVirtualSCSIController).GetVirtualSCSIController().BusNumber)
			if bus == 0 && *d.UnitNumber == 0 {
				m.boot = d
				continue
			}
			m.dataDisks = append(m.dataDisks, d)
			m.Disks = append(m.Disks, platform.Disk{Bus: bus, Target: int(*d.UnitNumber), SizeBytes: d.CapacityInBytes, Storage: datastoreOf(t, d)})
		}
	}
	require.NotNil(t, m.boot, "%s has no disk at bus 0, target 0", raw.Name)
	return m
}

func backing(disk *types.VirtualDisk) *types.VirtualDiskFlatVer2BackingInfo {
	return disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
}

func datastoreOf(t *testing.T, disk *types.VirtualDisk) string {
	var path object.DatastorePath
	require.True(t, path.FromString(backing(disk).FileName))
	return path.Datastore
}

func (s *site) clusterConfig(t *testing.T) *types.ClusterConfigInfoEx {
	cluster, err := s.finder.ClusterComputeResource(t.Context(), s.Cluster)
	require.NoError(t, err)
	config, err := cluster.Configuration(t.Context())
	require.NoError(t, err)
	return config
}

// rules spells out a fleet's DRS rules, as "db-0 db-1 must run on esx1".
func (s *site) rules(t *testing.T, fleetID string) []string {
	names, config := s.names(t), s.clusterConfig(t)
	list := func(refs []types.ManagedObjectReference) string {
		var members []string
		for _, ref := range refs {
			name := names[ref]
			if _, key, ours := strings.Cut(name, "-"+fleetID+"-"); ours {
				name = key
			}
			members = append(members, name)
		}
		slices.Sort(members)
		return strings.Join(members, " ")
	}
	groups := map[string]string{}
	for _, group := range config.Group {
		switch g := group.(type) {
		case *types.ClusterVmGroup:
			groups[g.Name] = list(g.Vm)
		case *types.ClusterHostGroup:
			groups[g.Name] = list(g.Host)
		}
	}
	var rules []string
	for _, rule := range config.Rule {
		info := rule.GetClusterRuleInfo()
		if !strings.Contains(info.Name, fleetID) {
			continue
		}
		require.True(t, *info.Enabled, info.Name)
		switch r := rule.(type) {
		case *types.ClusterAntiAffinityRuleSpec:
			rules = append(rules, list(r.Vm)+" apart")
		case *types.ClusterVmHostRuleInfo:
			require.True(t, *info.Mandatory, info.Name)
			if r.AffineHostGroupName != "" {
				rules = append(rules, groups[r.VmGroupName]+" must run on "+groups[r.AffineHostGroupName])
			} else {
				rules = append(rules, groups[r.VmGroupName]+" must not run on "+groups[r.AntiAffineHostGroupName])
			}
		default:
			t.Fatalf("unexpected rule %#v", rule)
		}
	}
	return rules
}

func (s *site) libraries(t *testing.T) (*library.Manager, []library.Library) {
	client := rest.NewClient(s.client.Client)
	require.NoError(t, client.Login(t.Context(), s.user))
	manager := library.NewManager(client)
	libraries, err := manager.GetLibraries(t.Context())
	require.NoError(t, err)
	return manager, libraries
}

// objects lists everything whose name has this part: inventory, DRS groups and rules, and libraries.
func (s *site) objects(t *testing.T, part string) []string {
	var all []string
	for ref, name := range s.names(t) {
		all = append(all, fmt.Sprintf("%s %s (%s)", ref.Type, name, ref.Value))
	}
	config := s.clusterConfig(t)
	for _, group := range config.Group {
		all = append(all, "group "+group.GetClusterGroupInfo().Name)
	}
	for _, rule := range config.Rule {
		all = append(all, "rule "+rule.GetClusterRuleInfo().Name)
	}
	for _, override := range config.DrsVmConfig {
		all = append(all, "DRS override of "+override.Key.Value)
	}
	_, libraries := s.libraries(t)
	for _, l := range libraries {
		all = append(all, fmt.Sprintf("library %s (%s)", l.Name, l.ID))
	}
	slices.Sort(all)
	return slices.DeleteFunc(all, func(o string) bool { return !strings.Contains(o, part) })
}

// snapshot lists what a destroy must restore. Others may be at work on a real vCenter, so there it is only the experiment's own.
func (s *site) snapshot(t *testing.T, e *experiment) []string {
	if s.sim == nil {
		return s.objects(t, e.prefix)
	}
	return s.objects(t, "")
}
