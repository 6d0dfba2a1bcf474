package vsphere

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

const wrongServer = "is VSPHERE_SERVER the vCenter that Terraform used?"

// findVM goes by UUID. Unlike a managed object id, that cannot stand for someone else's VM on another vCenter.
func (d *Driver) findVM(ctx context.Context, s *session, name string) (ref, error) {
	uuid := d.uuids[name]
	if uuid == "" {
		return ref{}, fmt.Errorf("the run has no VM %q", name)
	}
	if known, ok := s.vms.Load(uuid); ok {
		return known.(ref), nil
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	found, err := object.NewSearchIndex(s.Client.Client).FindAllByUuid(ctx, nil, uuid, true, nil)
	switch {
	case err != nil:
		return ref{}, err
	case len(found) == 0:
		return ref{}, fmt.Errorf("vCenter has no VM with the UUID of %s (%s); %s", name, uuid, wrongServer)
	case len(found) > 1:
		return ref{}, fmt.Errorf("vCenter has %d VMs with the UUID of %s (%s); remove the copy", len(found), name, uuid)
	}
	s.vms.Store(uuid, found[0].Reference())
	return found[0].Reference(), nil
}

// readVMs gives properties of the named VMs, by name.
func (d *Driver) readVMs(ctx context.Context, s *session, names []string, properties ...string) (map[string]mo.VirtualMachine, error) {
	refs := map[string]ref{}
	for _, name := range names {
		vm, err := d.findVM(ctx, s, name)
		if err != nil {
			return nil, err
		}
		refs[name] = vm
	}
	return read[mo.VirtualMachine](ctx, s, refs, properties)
}

func (d *Driver) readFleet(ctx context.Context, s *session, properties ...string) (map[string]mo.VirtualMachine, error) {
	if err := d.index(ctx, s); err != nil {
		return nil, err
	}
	return d.readVMs(ctx, s, slices.Sorted(maps.Keys(d.uuids)), properties...)
}

// index finds all of the cluster's VMs at once, since a call for each would take minutes for a large fleet.
// What it does not find, or finds twice, is left to findVM.
func (d *Driver) index(ctx context.Context, s *session) error {
	if s.indexed.Load() {
		return nil
	}
	vms, err := d.readClusterVMs(ctx, s, "config.uuid")
	if err != nil {
		return err
	}
	holders := map[string][]ref{}
	for _, vm := range vms {
		if vm.Config != nil {
			holders[vm.Config.Uuid] = append(holders[vm.Config.Uuid], vm.Self)
		}
	}
	for _, uuid := range d.uuids {
		if len(holders[uuid]) == 1 {
			s.vms.LoadOrStore(uuid, holders[uuid][0])
		}
	}
	s.indexed.Store(true)
	return nil
}

// readClusterVMs gives properties of every VM on the cluster that the user may see.
func (d *Driver) readClusterVMs(ctx context.Context, s *session, properties ...string) (vms []mo.VirtualMachine, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	kind := []string{"VirtualMachine"}
	all, err := view.NewManager(s.Client.Client).CreateContainerView(ctx, d.cluster, kind, true)
	if isGone(err) {
		return nil, fmt.Errorf("vCenter has no cluster %s; %s", d.cluster.Value, wrongServer)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = all.Destroy(ctx) }() // or it goes with the session
	err = all.Retrieve(ctx, kind, properties, &vms)
	return vms, err
}

// readHosts gives properties of the named nodes' hosts, having made sure that each is the host that Terraform meant.
func (d *Driver) readHosts(ctx context.Context, s *session, nodes []string, properties ...string) (map[string]mo.HostSystem, error) {
	refs := map[string]ref{}
	for _, node := range nodes {
		host, ok := d.hosts[node]
		if !ok {
			return nil, fmt.Errorf("the run has no node %q", node)
		}
		refs[node] = host
	}
	hosts, err := read[mo.HostSystem](ctx, s, refs, slices.Concat(properties, []string{"name", "parent"}))
	for node, host := range hosts {
		// The provider takes an inventory path or a pattern for a name.
		if named, _ := path.Match(path.Base(node), host.Name); !named || host.Parent == nil || *host.Parent != d.cluster {
			return nil, fmt.Errorf("%s is not the cluster's host %s; %s", host.Self.Value, node, wrongServer)
		}
	}
	return hosts, err
}

// byID makes references into what read takes.
func byID(refs []ref) map[string]ref {
	named := map[string]ref{}
	for _, r := range refs {
		named[r.Value] = r
	}
	return named
}

func isGone(err error) bool { return fault.Is(err, &types.ManagedObjectNotFound{}) }

func readOne[T mo.Reference](ctx context.Context, s *session, name string, r ref, properties ...string) (T, error) {
	found, err := read[T](ctx, s, map[string]ref{name: r}, properties)
	return found[name], err
}

// read fetches properties of several objects in one call.
func read[T mo.Reference](ctx context.Context, s *session, refs map[string]ref, properties []string) (map[string]T, error) {
	if len(refs) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var objects []T
	if err := s.Retrieve(ctx, slices.Collect(maps.Values(refs)), properties, &objects); err != nil {
		return nil, err
	}
	byRef := map[ref]T{}
	for _, o := range objects {
		byRef[o.Reference()] = o
	}
	byName := map[string]T{}
	for name, r := range refs {
		o, ok := byRef[r]
		if !ok {
			return nil, fmt.Errorf("vCenter says nothing of %s; the user may lack the right to see it", name)
		}
		byName[name] = o
	}
	return byName, nil
}

// dataDisk is any disk of a VM but its boot disk.
type dataDisk struct {
	key       int32
	instance  string // as performance counters name it: "scsi1:0"
	datastore ref
	format    string
}

// dataDisks needs the property config.hardware.device.
func dataDisks(vm mo.VirtualMachine) []dataDisk {
	if vm.Config == nil {
		return nil
	}
	var disks []dataDisk
	devices := object.VirtualDeviceList(vm.Config.Hardware.Device)
	for _, device := range devices.SelectByType((*types.VirtualDisk)(nil)) {
		disk := device.GetVirtualDevice()
		controller, onSCSI := devices.FindByKey(disk.ControllerKey).(types.BaseVirtualSCSIController)
		file, inFile := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo)
		if !onSCSI || !inFile || disk.UnitNumber == nil {
			continue
		}
		instance := fmt.Sprintf("scsi%d:%d", controller.GetVirtualSCSIController().BusNumber, *disk.UnitNumber)
		if datastore := file.GetVirtualDeviceFileBackingInfo().Datastore; datastore != nil && instance != "scsi0:0" {
			disks = append(disks, dataDisk{disk.Key, instance, *datastore, diskFormat(disk.Backing)})
		}
	}
	return disks
}

// diskFormat is what the datastore made, which need not be what was asked for.
func diskFormat(backing types.BaseVirtualDeviceBackingInfo) string {
	switch b := backing.(type) {
	case *types.VirtualDiskSeSparseBackingInfo:
		return "sparse"
	case *types.VirtualDiskFlatVer2BackingInfo:
		base := b
		for base.Parent != nil {
			base = base.Parent
		}
		switch {
		case base != b:
			return "snapshot delta over " + diskFormat(base)
		case isTrue(b.ThinProvisioned):
			return "thin"
		case isTrue(b.EagerlyScrub):
			return "eager"
		}
		return "lazy-zeroed thick"
	}
	return ""
}

// readDatastores gives those that hold the VMs' data disks, by managed object id.
func readDatastores(ctx context.Context, s *session, vms map[string]mo.VirtualMachine, properties ...string) (map[string]mo.Datastore, error) {
	refs := map[string]ref{}
	for _, vm := range vms {
		for _, disk := range dataDisks(vm) {
			refs[disk.datastore.Value] = disk.datastore
		}
	}
	return read[mo.Datastore](ctx, s, refs, properties)
}

// Locate gives each VM's node, or its host's name in vCenter if that is none of the run's nodes.
func (d *Driver) Locate(ctx context.Context) (placement map[string]string, err error) {
	err = d.do(ctx, func(s *session) error {
		vms, err := d.readFleet(ctx, s, "runtime.host")
		if err != nil {
			return err
		}
		names := map[ref]string{}
		for node, host := range d.hosts {
			names[host] = node
		}
		placement = map[string]string{}
		for name, vm := range vms {
			host := vm.Runtime.Host
			if host == nil {
				continue
			}
			if names[*host] == "" {
				if names[*host], err = object.NewHostSystem(s.Client.Client, *host).ObjectName(ctx); err != nil {
					return err
				}
			}
			placement[name] = names[*host]
		}
		return nil
	})
	return placement, err
}
