package vcsim

import (
	"slices"

	pbmmethods "github.com/vmware/govmomi/pbm/methods"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// HostMemory is each host's, in bytes.
const HostMemory = 512 << 30

// equip makes a host like one of a real cluster: it has memory for a fleet, vMotion, and each datastore's record of its mount.
func (s *Server) equip(h *simulator.HostSystem) {
	hardware := *h.Summary.Hardware
	if cluster, ok := s.registry.Get(*h.Parent).(*simulator.ClusterComputeResource); ok {
		cluster.Summary.GetComputeResourceSummary().TotalMemory += HostMemory - hardware.MemorySize
	}
	hardware.MemorySize = HostMemory
	h.Summary.Hardware, h.Summary.Config.VmotionEnabled = &hardware, true
	for _, name := range []string{Datastore, OtherDatastore} {
		s.ChangeDatastore(name, func(d *mo.Datastore) {
			d.Host = append(slices.DeleteFunc(d.Host, func(m types.DatastoreHostMount) bool { return m.Key == h.Self }), types.DatastoreHostMount{
				Key: h.Self, MountInfo: types.HostMountInfo{AccessMode: string(types.HostMountModeReadWrite), Mounted: new(true), Accessible: new(true)},
			})
		})
	}
}

// ChangeDatastore edits what vCenter knows of a datastore.
func (s *Server) ChangeDatastore(name string, change func(*mo.Datastore)) {
	d := s.named("Datastore", name).(*simulator.Datastore)
	s.registry.WithLock(new(simulator.Context), d, func() { change(&d.Datastore) })
}

// SetVersion gives vCenter and its hosts a release.
func (s *Server) SetVersion(version string) {
	s.registry.Get(vim25.ServiceInstance).(*simulator.ServiceInstance).Content.About.Version = version
	for _, name := range s.Hosts {
		s.ChangeHost(name, func(h *mo.HostSystem) { h.Summary.Config.Product = &types.AboutInfo{Version: version, Build: "1"} })
	}
}

// authority answers for the user's privileges, which nothing enforces.
type authority struct{ server *Server }

func (*authority) Reference() types.ManagedObjectReference { return unregistered }

func (a *authority) HasPrivilegeOnEntities(ctx *simulator.Context, request *types.HasPrivilegeOnEntities) soap.HasFault {
	if ctx.Map.Get(request.Entity[0]) == nil || request.SessionId != ctx.Session.Key {
		return &methods.HasPrivilegeOnEntitiesBody{Fault_: simulator.Fault("no such entity or session", &types.InvalidArgument{})}
	}
	state, _ := a.server.now()
	answer := types.EntityPrivilege{Entity: request.Entity[0]}
	for _, name := range request.PrivId {
		answer.PrivAvailability = append(answer.PrivAvailability, types.PrivilegeAvailability{PrivId: name, IsGranted: !slices.Contains(state.Lacks, name)})
	}
	return &methods.HasPrivilegeOnEntitiesBody{Res: &types.HasPrivilegeOnEntitiesResponse{Returnval: []types.EntityPrivilege{answer}}}
}

// PbmCheckRequirements finds every datastore fit, but for State.Unfit.
func (a *associations) PbmCheckRequirements(request *pbmtypes.PbmCheckRequirements) soap.HasFault {
	state, _ := a.server.now()
	answer := &pbmtypes.PbmCheckRequirementsResponse{}
	for _, hub := range request.HubsToSearch {
		result := pbmtypes.PbmPlacementCompatibilityResult{Hub: hub}
		if unfit := a.server.named("Datastore", state.Unfit); unfit != nil && unfit.Reference().Value == hub.HubId {
			result.Error = []types.LocalizedMethodFault{{Fault: &pbmtypes.PbmCompatibilityCheckFault{Hub: hub}, LocalizedMessage: "Datastore does not match current VM policy."}}
		}
		answer.Returnval = append(answer.Returnval, result)
	}
	return &pbmmethods.PbmCheckRequirementsBody{Res: answer}
}
