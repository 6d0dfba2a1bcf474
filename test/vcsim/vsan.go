package vcsim

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vsan"
	vsanmethods "github.com/vmware/govmomi/vsan/methods"
	vsantypes "github.com/vmware/govmomi/vsan/types"
)

// vsanUUID has to be part of the datastore's URL, which in the simulator is its folder.
const vsanUUID = Datacenter + "-" + Datastore

// MakeVSAN makes Datastore pass for the cluster's vSAN, with compression and without deduplication.
func (s *Server) MakeVSAN() {
	for _, entity := range s.registry.All("Datastore") {
		if datastore := entity.(*simulator.Datastore); datastore.Name == Datastore {
			s.registry.WithLock(new(simulator.Context), datastore, func() { datastore.Summary.Type = "vsan" })
		}
	}
}

// vsanService answers for the cluster's vSAN settings and for the health of its objects.
func (s *Server) vsanService() *simulator.Registry {
	registry := simulator.NewRegistry()
	registry.Namespace, registry.Path = vsan.Namespace, vsan.Path
	registry.Put(&vsanSystem{vsan.VsanVcClusterConfigSystemInstance, s})
	registry.Put(&vsanSystem{vsan.VsanQueryObjectIdentitiesInstance, s})
	return registry
}

type vsanSystem struct {
	types.ManagedObjectReference
	server *Server
}

func (*vsanSystem) VsanClusterGetConfig(*vsantypes.VsanClusterGetConfig) soap.HasFault {
	config := vsantypes.VsanConfigInfoEx{DataEfficiencyConfig: &vsantypes.VsanDataEfficiencyConfig{CompressionEnabled: new(true)}}
	config.DefaultConfig = &types.VsanClusterConfigInfoHostDefaultInfo{Uuid: vsanUUID}
	return &vsanmethods.VsanClusterGetConfigBody{Res: &vsantypes.VsanClusterGetConfigResponse{Returnval: config}}
}

func (v *vsanSystem) VsanQueryObjectIdentities(request *vsantypes.VsanQueryObjectIdentities) soap.HasFault {
	answer := &vsantypes.VsanObjectIdentityAndHealth{}
	if request.IncludeHealth != nil && *request.IncludeHealth {
		answer.Health = &vsantypes.VsanObjectOverallHealth{}
		state, _ := v.server.now()
		for health, count := range state.VSANHealth {
			answer.Health.ObjectHealthDetail = append(answer.Health.ObjectHealthDetail, vsantypes.VsanObjectHealth{Health: health, NumObjects: count})
		}
	}
	return &vsanmethods.VsanQueryObjectIdentitiesBody{Res: &vsantypes.VsanQueryObjectIdentitiesResponse{Returnval: answer}}
}
