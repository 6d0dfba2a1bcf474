package doctor

import (
	"archive/tar"
	"bytes"
	"net/netip"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/pbm"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/test/vcsim"
)

type vcenter struct {
	*site
	*vcsim.Server
}

func newVCenter(t *testing.T) *vcenter {
	sim := vcsim.Start(t, 3)
	sim.SetVersion("8.0.3")
	for name, value := range sim.Env {
		t.Setenv(name, value)
	}
	v := &vcenter{newSite(t, "vsphere", sim.Hosts...), sim}
	o := &v.Order
	o.Config.Settings["cluster"], o.DRSRules = v.ref("host/"+vcsim.Cluster).Value, true
	for _, node := range sim.Hosts {
		o.Config.Settings["host."+node] = v.host(node).Value
	}
	template, err := sim.Finder.VirtualMachine(t.Context(), vcsim.Template)
	require.NoError(t, err)
	o.Image.Named = platform.Named{ID: template.UUID(t.Context()), Name: vcsim.Template}
	o.Network = platform.Named{ID: v.ref("network/" + vcsim.Network).Value, Name: vcsim.Network}
	o.Storage = map[string]platform.Storage{"default": {Named: platform.Named{ID: v.ref("datastore/" + vcsim.Datastore).Value, Name: vcsim.Datastore}, Bytes: 100 * gib}}
	t.Cleanup(func() {
		for _, call := range sim.Calls() {
			require.Regexp(t, `^(Pbm)?(Retrieve|Query|Find|Has|Check|Current|Log|VsanQuery|Continue|CreateContainerView|DestroyView)`, call, "the doctor changes nothing")
		}
	})
	return v
}

func (v *vcenter) ref(path string) types.ManagedObjectReference {
	found, err := v.Finder.ManagedObjectList(v.t.Context(), "/"+vcsim.Datacenter+"/"+path)
	require.NoError(v.t, err)
	return found[0].Object.Reference()
}

func (v *vcenter) host(name string) types.ManagedObjectReference {
	return v.ref("host/" + vcsim.Cluster + "/" + name)
}

func (v *vcenter) usePolicy(name string, rules map[string]any) {
	of := v.Order.Storage["default"]
	of.Policy = platform.Named{ID: v.AddPolicy(v.t, name, rules), Name: name}
	v.Order.Storage["default"] = of
}

func (v *vcenter) admit(policy types.BaseClusterDasAdmissionControlPolicy) {
	v.Configure(func(c *types.ClusterConfigInfoEx) {
		c.DasConfig = types.ClusterDasConfigInfo{Enabled: new(true), AdmissionControlEnabled: new(true), AdmissionControlPolicy: policy}
	})
}

func (v *vcenter) setDRS(on bool, mode types.DrsBehavior) {
	v.Configure(func(c *types.ClusterConfigInfoEx) { c.DrsConfig.Enabled, c.DrsConfig.DefaultVmBehavior = &on, mode })
}

func ova(t *testing.T, names ...string) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range names {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: 4096}))
		_, err := archive.Write(make([]byte, 4096))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

func TestASoundVSphere(t *testing.T) {
	v := newVCenter(t)
	v.MakeVSAN()
	v.setDRS(true, types.DrsBehaviorFullyAutomated)
	v.usePolicy("mirrored", map[string]any{"hostFailuresToTolerate": 1, "iopsLimit": 0})
	v.admit(&types.ClusterFailoverResourcesAdmissionControlPolicy{MemoryFailoverResourcesPercent: 33})
	v.does(action.VMSnapshot)
	v.does(action.NodeEnterMaintenance, 2)
	v.expectWell("login", "clock", "versions", "privileges", "host-clocks", "network", "datastores", "policies", "iops-limits", "drs", "vmotion", "ha", "image",
		"hosts", "resiliency", "memory", "space", "addresses", "leftovers", "services", "tolerance", "neighbours", "actions")
}

func TestVSphere(t *testing.T) {
	for name, provoke := range map[string]func(*vcenter) []want{
		"a certificate that is not trusted": func(v *vcenter) []want {
			v.t.Setenv("VSPHERE_ALLOW_UNVERIFIED_SSL", "")
			v.Order.NeedsLogin = true
			return []want{{"tls", failed, "SSL_CERT_FILE"}, {"login", failed, "certificate"}, {"drs", unknown, ""}}
		},
		"an old release, and clocks": func(v *vcenter) []want {
			v.SetVersion("7.0.3")
			v.Set(vcsim.State{Ahead: 5 * time.Minute, Late: v.Hosts[1]})
			return []want{{"versions", warning, "vCenter 7.0.3"}, {"clock", warning, "5m0s ahead"}, {"host-clocks", warning, v.Hosts[1] + " is 1h0m0s off"}}
		},
		"privileges": func(v *vcenter) []want {
			lacks := func(names ...string) { v.Set(vcsim.State{Lacks: names}) }
			lacks("Host.Config.Maintenance", "VirtualMachine.State.CreateSnapshot", "VApp.Import", "StorageProfile.Apply")
			v.expect(want{"privileges", ok, ""})
			v.does(action.NodeEnterMaintenance, 2)
			v.does(action.VMSnapshot)
			v.expect(want{"privileges", failed, "Host.Config.Maintenance on " + v.Hosts[2]}, want{"privileges", failed, "CreateSnapshot on the VM folder"})
			lacks("Folder.Delete")
			v.expect(want{"privileges", warning, "Folder.Delete"})
			lacks("Network.Assign", "Datastore.AllocateSpace", "VirtualMachine.Provisioning.DeployTemplate")
			return []want{{"privileges", failed, "Assign on " + vcsim.Network}, {"privileges", failed, "Space on " + vcsim.Datastore}, {"privileges", failed, "DeployTemplate on golden"}}
		},
		"a host without the port group or the datastore": func(v *vcenter) []want {
			cutOff := func(node string) {
				v.ChangeHost(node, func(h *mo.HostSystem) { h.Network = nil })
				host := v.host(node)
				v.ChangeDatastore(vcsim.Datastore, func(d *mo.Datastore) {
					d.Host = slices.DeleteFunc(d.Host, func(m types.DatastoreHostMount) bool { return m.Key == host })
				})
			}
			cutOff(v.Hosts[2])
			v.expect(want{"network", ok, ""}, want{"datastores", ok, ""})
			v.does(action.VMMigrate)
			v.expect(want{"network", warning, v.Hosts[2]}, want{"datastores", warning, v.Hosts[2]})
			cutOff(v.Hosts[1])
			return []want{{"network", failed, v.Hosts[1] + " lacks"}, {"datastores", failed, v.Hosts[1] + " cannot write"}}
		},
		"a policy that does not fit, with a limit": func(v *vcenter) []want {
			v.usePolicy("bronze", map[string]any{"iopsLimit": 500})
			v.Set(vcsim.State{Unfit: vcsim.Datastore})
			return []want{{"policies", warning, "does not match"}, {"iops-limits", warning, `"bronze" holds each disk on "LocalDS_0" to 500 IOPS`}}
		},
		"a limit in a policy's component": func(v *vcenter) []want {
			service, err := pbm.NewClient(v.t.Context(), v.Client.Client)
			require.NoError(v.t, err)
			create := func(name, namespace, id, kind, value string) string {
				spec, err := pbm.CreateCapabilityProfileSpec(pbm.CapabilityProfileCreateSpec{Name: name, Category: "REQUIREMENT", CapabilityList: []pbm.Capability{
					{ID: id, Namespace: namespace, PropertyList: []pbm.Property{{ID: id, Value: value, DataType: kind}}},
				}})
				require.NoError(v.t, err)
				made, err := service.CreateProfile(v.t.Context(), *spec)
				require.NoError(v.t, err)
				return made.UniqueId
			}
			component, of := create("Low IO shares", "spm", "limit", "int", "1000"), v.Order.Storage["default"]
			of.Policy.ID = create("slow", "com.vmware.storageprofile.dataservice", component, "string", component)
			v.Order.Storage["default"] = of
			return []want{{"iops-limits", warning, "1000 IOPS"}}
		},
		"DRS": func(v *vcenter) []want {
			v.setDRS(false, "")
			v.expect(want{"drs", warning, "drs_rules = false if"})
			v.setDRS(true, types.DrsBehaviorFullyAutomated)
			v.Order.DRSRules = false
			v.expect(want{"drs", warning, "may move the VMs"})
			v.setDRS(true, types.DrsBehaviorManual)
			v.does(action.NodeEnterMaintenance, 2)
			return []want{{"drs", warning, "maintenance waits"}}
		},
		"vMotion": func(v *vcenter) []want {
			v.ChangeHost(v.Hosts[2], func(h *mo.HostSystem) { h.Summary.Config.VmotionEnabled, h.Config = false, nil })
			v.does(action.VMMigrate)
			return []want{{"vmotion", warning, "off on " + v.Hosts[2]}}
		},
		"HA": func(v *vcenter) []want {
			v.cuts()
			v.expect(want{"ha", warning, "stay down"})
			v.admit(&types.ClusterFailoverLevelAdmissionControlPolicy{FailoverLevel: 1})
			v.expect(want{"ha", warning, "slots"})
			v.admit(&types.ClusterFailoverResourcesAdmissionControlPolicy{MemoryFailoverResourcesPercent: 100})
			v.expect(want{"ha", warning, "the fleet reserves 2 GiB"})
			v.admit(&types.ClusterFailoverHostAdmissionControlPolicy{FailoverHosts: []types.ManagedObjectReference{v.host(v.Hosts[1])}})
			return []want{{"ha", failed, "HA keeps " + v.Hosts[1]}}
		},
		"a template": func(v *vcenter) []want {
			v.ChangeVM(vcsim.Template, func(vm *mo.VirtualMachine) {
				for i := range vm.LayoutEx.File {
					vm.LayoutEx.File[i].Accessible = new(false)
				}
			})
			v.expect(want{"image", warning, ".vmdk"})
			v.ChangeVM(vcsim.Template, func(vm *mo.VirtualMachine) { vm.Runtime.PowerState = types.VirtualMachinePowerStatePoweredOn })
			v.expect(want{"image", warning, "is running"})
			v.ChangeVM(vcsim.Template, func(vm *mo.VirtualMachine) {
				vm.Runtime.ConnectionState = types.VirtualMachineConnectionStateInaccessible
			})
			return []want{{"image", failed, "inaccessible"}}
		},
		"an OVA": func(v *vcenter) []want {
			whole := ova(v.t, "hcilab.ovf", "hcilab-disk1.vmdk")
			for source, w := range map[string]want{
				file(v.t, "whole.ova", whole):                 {"image", ok, "a descriptor and a disk"},
				file(v.t, "cut.ova", whole[:6000]):            {"image", failed, "unexpected EOF"},
				file(v.t, "bare.ova", ova(v.t, "hcilab.ovf")): {"image", failed, "no .vmdk"},
				serve(v.t, whole, "GET"):                      {"image", ok, "gives this machine an OVA"},
				serve(v.t, whole, ""):                         {"image", warning, "403"},
			} {
				v.Order.Image = platform.Image{Source: source}
				v.expect(w)
			}
			return nil
		},
		"an empty library item": func(v *vcenter) []want {
			client := rest.NewClient(v.Client.Client)
			require.NoError(v.t, client.Login(v.t.Context(), url.UserPassword(v.Env["VSPHERE_USER"], v.Env["VSPHERE_PASSWORD"])))
			manager := library.NewManager(client)
			shelf, err := manager.CreateLibrary(v.t.Context(), library.Library{
				Name: "images", Type: "LOCAL", Storage: []library.StorageBacking{{Type: "DATASTORE", DatastoreID: v.Order.Storage["default"].ID}},
			})
			require.NoError(v.t, err)
			v.Order.Image = platform.Image{Source: "hcilab.ova"}
			v.Order.Image.Item, err = manager.CreateLibraryItem(v.t.Context(), library.Item{Name: "hcilab", Type: "ovf", LibraryID: shelf})
			require.NoError(v.t, err)
			return []want{{"image", failed, "no .ovf file"}}
		},
		"a dead host, and vSAN resyncing": func(v *vcenter) []want {
			v.MakeVSAN()
			v.Set(vcsim.State{Resyncing: 3})
			v.ChangeHost(v.Hosts[0], func(h *mo.HostSystem) { h.Runtime.ConnectionState = types.HostSystemConnectionStateNotResponding })
			v.expect(want{"hosts", failed, "is not responding"}, want{"resiliency", warning, "resyncing 3 objects"}, want{"iops-limits", ok, ""})
			v.Set(vcsim.State{VSANDown: true})
			return []want{{"resiliency", unknown, "does not report"}}
		},
		"other people's VMs": func(v *vcenter) []want {
			v.AddManager(v.t, v.Hosts[2])
			v.AddVM(v.t, "bench-99999999-vm-0", v.Hosts[0], 1)
			network := v.ref("network/" + vcsim.Network)
			v.ChangeVM("bench-99999999-vm-0", func(vm *mo.VirtualMachine) {
				vm.Summary.Config.MemorySizeMB, vm.Guest.IpAddress, vm.Network = vcsim.HostMemory>>20, "192.0.2.21", append(vm.Network, network)
			})
			v.Order.FirstAddress = netip.MustParseAddr("192.0.2.20")
			v.cuts()
			return []want{
				{"services", failed, vcsim.Manager}, {"neighbours", warning, vcsim.Manager}, {"memory", warning, v.Hosts[0]},
				{"addresses", failed, "192.0.2.21"}, {"leftovers", warning, "bench-99999999 has 1 VM"},
			}
		},
		"space that a standing fleet holds": func(v *vcenter) []want {
			name := "bench-" + ownFleet + "-vm-0"
			v.AddVM(v.t, name, v.Hosts[0], 1)
			v.ChangeVM(name, func(vm *mo.VirtualMachine) { vm.Storage.PerDatastoreUsage[0].Committed = 60 * gib })
			v.SetFree(vcsim.Datastore, 50*gib)
			v.expect(want{"space", failed, "50 GiB are free"})
			v.Order.FleetID = ownFleet
			v.expect(want{"space", ok, "110 GiB are free"}, want{"leftovers", ok, ""})
			v.SetFree(vcsim.Datastore, gib)
			v.Order.Stays = true
			return []want{{"space", warning, "61 GiB"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVCenter(t)
			v.expect(provoke(v)...)
		})
	}
}
