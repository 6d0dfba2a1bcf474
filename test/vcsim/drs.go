package vcsim

import (
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// AutomateDRS has DRS place VMs at power-on, as it does when it is partially or fully automated. It
// does its worst: each VM starts on the cluster's next host, unless a rule or an override keeps it.
func (s *Server) AutomateDRS() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.automated = true
}

// place is DRS's part in a power-on.
func (m *machine) place(ctx *simulator.Context) {
	m.server.mu.Lock()
	automated := m.server.automated
	m.server.mu.Unlock()
	host := ctx.Map.Get(*m.Runtime.Host).(*simulator.HostSystem)
	cluster, ok := ctx.Map.Get(*host.Parent).(*simulator.ClusterComputeResource)
	if !automated || !ok || m.Runtime.PowerState != types.VirtualMachinePowerStatePoweredOff {
		return
	}
	var next types.ManagedObjectReference
	kept := false
	ctx.WithLock(cluster, func() {
		next = cluster.Host[(slices.Index(cluster.Host, host.Self)+1)%len(cluster.Host)]
		overridden := slices.ContainsFunc(cluster.ConfigurationEx.(*types.ClusterConfigInfoEx).DrsVmConfig, func(o types.ClusterDrsVmConfigInfo) bool {
			return o.Key == m.Self && o.Enabled != nil && !*o.Enabled
		})
		kept = overridden || refusal(ctx, m.Self, ctx.Map.Get(next).(*simulator.HostSystem)) != nil
	})
	if !kept {
		ctx.Update(m.VirtualMachine, []types.PropertyChange{{Name: "runtime.host", Val: &next}, {Name: "summary.runtime.host", Val: &next}})
	}
}

// relocate moves the disks too, which the simulator leaves: each to the datastore of its
// locator, or else to the request's. A disk that moves takes the new datastore's default policy.
func (m *machine) relocate(ctx *simulator.Context, request *types.RelocateVM_Task) soap.HasFault {
	spec := request.Spec
	for _, device := range object.VirtualDeviceList(m.Config.Hardware.Device).SelectByType((*types.VirtualDisk)(nil)) {
		disk, to := device.(*types.VirtualDisk), spec.Datastore
		for _, locator := range spec.Disk {
			if locator.DiskId == disk.Key {
				to = &locator.Datastore
			}
		}
		file := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo).GetVirtualDeviceFileBackingInfo()
		var path object.DatastorePath
		if to == nil || *to == *file.Datastore || !path.FromString(file.FileName) {
			continue
		}
		path.Datastore = ctx.Map.Get(*to).(*simulator.Datastore).Name
		file.FileName, file.Datastore = path.String(), to
		m.server.mu.Lock()
		delete(m.server.policies, diskAddress(m.Self.Value, disk))
		m.server.mu.Unlock()
	}
	return m.VirtualMachine.RelocateVMTask(ctx, request)
}
