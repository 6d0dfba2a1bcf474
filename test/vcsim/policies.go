package vcsim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/object"
	pbmmethods "github.com/vmware/govmomi/pbm/methods"
	pbmsimulator "github.com/vmware/govmomi/pbm/simulator"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Storage policies that the simulator comes with.
const (
	Policy      = "vSAN Default Storage Policy"
	OtherPolicy = "VVol No Requirements Policy"

	policyID = "aa6d5a82-1c88-45da-85d3-3d74b91a5bad" // of Policy
)

// policyService is the simulator's storage policy service, made to remember which policy was given to what.
func (s *Server) policyService() *simulator.Registry {
	registry := pbmsimulator.New()
	registry.Handler = func(_ *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
		if !slices.Contains([]string{"PbmQueryAssociatedProfile", "PbmQueryDefaultRequirementProfile", "PbmCheckRequirements"}, method.Name) {
			return nil, nil
		}
		method.This = unregistered
		return &associations{server: s}, nil
	}
	return registry
}

// storePolicies notes the policies in a reconfiguration. A new disk has no key yet, so disks go by their address.
func (s *Server) storePolicies(vm *simulator.VirtualMachine, spec types.VirtualMachineConfigSpec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	store := func(owner string, profiles []types.BaseVirtualMachineProfileSpec) {
		for _, profile := range profiles {
			if defined, ok := profile.(*types.VirtualMachineDefinedProfileSpec); ok {
				s.policies[owner] = defined.ProfileId
			}
		}
	}
	store(vm.Self.Value, spec.VmProfile)
	for _, change := range spec.DeviceChange {
		if disk, ok := change.GetVirtualDeviceConfigSpec().Device.(*types.VirtualDisk); ok {
			store(diskAddress(vm.Self.Value, disk), change.GetVirtualDeviceConfigSpec().Profile)
		}
	}
}

func diskAddress(vm string, disk *types.VirtualDisk) string {
	return fmt.Sprintf("%s/%d/%d", vm, disk.ControllerKey, *disk.UnitNumber)
}

type associations struct{ server *Server }

func (*associations) Reference() types.ManagedObjectReference { return unregistered }

// PbmQueryAssociatedProfile answers for "<vm>" or "<vm>:<disk key>".
func (a *associations) PbmQueryAssociatedProfile(ctx *simulator.Context, request *pbmtypes.PbmQueryAssociatedProfile) soap.HasFault {
	owner, diskKey, _ := strings.Cut(request.Entity.Key, ":")
	ctx = ctx.For("/sdk")
	vm, found := ctx.Map.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: owner}).(*simulator.VirtualMachine)
	if key, err := strconv.ParseInt(diskKey, 10, 32); found && err == nil {
		ctx.WithLock(vm, func() {
			if disk, ok := object.VirtualDeviceList(vm.Config.Hardware.Device).FindByKey(int32(key)).(*types.VirtualDisk); ok {
				owner = diskAddress(owner, disk)
			}
		})
	}
	a.server.mu.Lock()
	defer a.server.mu.Unlock()
	response := &pbmtypes.PbmQueryAssociatedProfileResponse{}
	if id, ok := a.server.policies[owner]; ok {
		response.Returnval = []pbmtypes.PbmProfileId{{UniqueId: id}}
	}
	return &pbmmethods.PbmQueryAssociatedProfileBody{Res: response}
}
