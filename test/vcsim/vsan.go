package vcsim

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/pbm"
	pbmmethods "github.com/vmware/govmomi/pbm/methods"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vsan"
	vsanmethods "github.com/vmware/govmomi/vsan/methods"
	vsantypes "github.com/vmware/govmomi/vsan/types"
)

// vsanUUID has to be part of the datastore's URL, which in the simulator is its folder.
const vsanUUID = Datacenter + "-" + Datastore

// MakeVSAN turns vSAN on, with compression and without deduplication, and makes Datastore pass for its datastore.
func (s *Server) MakeVSAN() {
	for _, entity := range s.registry.All("Datastore") {
		if datastore := entity.(*simulator.Datastore); datastore.Name == Datastore {
			s.registry.WithLock(new(simulator.Context), datastore, func() { datastore.Summary.Type = "vsan" })
		}
	}
	s.Configure(func(config *types.ClusterConfigInfoEx) {
		config.VsanConfigInfo = &types.VsanClusterConfigInfo{Enabled: new(true)}
	})
}

// Configure changes the cluster's settings, also those that the simulator would drop from a request.
func (s *Server) Configure(change func(*types.ClusterConfigInfoEx)) {
	cluster := s.registry.Any("ClusterComputeResource").(*simulator.ClusterComputeResource)
	s.registry.WithLock(new(simulator.Context), cluster, func() { change(cluster.ConfigurationEx.(*types.ClusterConfigInfoEx)) })
}

// AddPolicy makes a storage policy with these rules for vSAN, each a number or a text, and gives its id.
func (s *Server) AddPolicy(t testing.TB, name string, rules map[string]any) string {
	t.Helper()
	policy := pbm.CapabilityProfileCreateSpec{Name: name, Category: string(pbmtypes.PbmProfileCategoryEnumREQUIREMENT)}
	for id, value := range rules {
		// A rule is named as in PowerCLI: by its capability, and then by its property if that has several.
		capability, property, _ := strings.Cut(id, ".")
		policy.CapabilityList = append(policy.CapabilityList, pbm.Capability{ID: capability, Namespace: "VSAN", PropertyList: []pbm.Property{
			{ID: cmp.Or(property, capability), Value: fmt.Sprint(value), DataType: fmt.Sprintf("%T", value)},
		}})
	}
	spec, err := pbm.CreateCapabilityProfileSpec(policy)
	require.NoError(t, err)
	client, err := pbm.NewClient(t.Context(), s.Client.Client)
	require.NoError(t, err)
	id, err := client.CreateProfile(t.Context(), *spec)
	require.NoError(t, err)
	return id.UniqueId
}

// SetPolicies gives the policy with this id to everything that has one. With "" all are left to their datastore's default.
func (s *Server) SetPolicies(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner := range s.policies {
		s.policies[owner] = id
	}
	if id == "" {
		clear(s.policies)
	}
}

// PbmQueryDefaultRequirementProfile gives Policy.
func (*associations) PbmQueryDefaultRequirementProfile(*pbmtypes.PbmQueryDefaultRequirementProfile) soap.HasFault {
	answer := &pbmtypes.PbmQueryDefaultRequirementProfileResponse{Returnval: &pbmtypes.PbmProfileId{UniqueId: policyID}}
	return &pbmmethods.PbmQueryDefaultRequirementProfileBody{Res: answer}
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

func (v *vsanSystem) VsanClusterGetConfig(*vsantypes.VsanClusterGetConfig) soap.HasFault {
	config := vsantypes.VsanConfigInfoEx{DataEfficiencyConfig: &vsantypes.VsanDataEfficiencyConfig{CompressionEnabled: new(true)}}
	v.server.Configure(func(cluster *types.ClusterConfigInfoEx) {
		if esa := cluster.VsanConfigInfo; esa != nil && esa.VsanEsaEnabled != nil && *esa.VsanEsaEnabled {
			config.DataEfficiencyConfig = nil
		}
	})
	config.DefaultConfig = &types.VsanClusterConfigInfoHostDefaultInfo{Uuid: vsanUUID}
	return &vsanmethods.VsanClusterGetConfigBody{Res: &vsantypes.VsanClusterGetConfigResponse{Returnval: config}}
}

func (v *vsanSystem) VsanQueryObjectIdentities(request *vsantypes.VsanQueryObjectIdentities) soap.HasFault {
	state, _ := v.server.now()
	if state.VSANDown {
		return &vsanmethods.VsanQueryObjectIdentitiesBody{Fault_: simulator.Fault("the vSAN health service is starting", &types.SystemError{})}
	}
	answer := &vsantypes.VsanObjectIdentityAndHealth{}
	if request.IncludeHealth != nil && *request.IncludeHealth {
		answer.Health = &vsantypes.VsanObjectOverallHealth{}
		if state.VSANHealth == nil {
			state.VSANHealth = map[string]int32{"healthy": 9, "inaccessible": 0}
		}
		for health, count := range state.VSANHealth {
			answer.Health.ObjectHealthDetail = append(answer.Health.ObjectHealthDetail, vsantypes.VsanObjectHealth{Health: health, NumObjects: count})
		}
	}
	if request.IncludeObjIdentity != nil && *request.IncludeObjIdentity {
		for _, id := range state.VSANPolicies {
			answer.Identities = append(answer.Identities, vsantypes.VsanObjectIdentity{Type: "vdisk", SpbmProfileUuid: id})
		}
	}
	return &vsanmethods.VsanQueryObjectIdentitiesBody{Res: &vsantypes.VsanQueryObjectIdentitiesResponse{Returnval: answer}}
}

func (v *vsanSystem) QuerySyncingVsanObjectsSummary(*vsantypes.QuerySyncingVsanObjectsSummary) soap.HasFault {
	state, _ := v.server.now()
	left := vsantypes.VsanHostVsanObjectSyncQueryResult{TotalObjectsToSync: state.Resyncing, TotalBytesToSync: state.Resyncing << 30}
	return &vsanmethods.QuerySyncingVsanObjectsSummaryBody{Res: &vsantypes.QuerySyncingVsanObjectsSummaryResponse{Returnval: left}}
}
