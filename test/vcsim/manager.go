package vcsim

import (
	"testing"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// Manager is the name of vCenter's own VM, once AddManager has made it.
const Manager = "vcsa"

// AddManager has vCenter live on a host of the cluster. Like one behind NAT or a balancer, it has another address than clients use.
func (s *Server) AddManager(t testing.TB, host string) {
	t.Helper()
	s.AddVM(t, Manager, host, 1)
	s.ChangeVM(Manager, func(vm *mo.VirtualMachine) {
		vm.Tag = []types.Tag{{Key: "SYSTEM/COM.VMWARE.VIM.VC"}}
		vm.Guest.IpAddress = "192.0.2.10"
	})
}

// outage is the fault that a call gets while vCenter is down or starting.
func (s *Server) outage(method *simulator.Method) types.BaseMethodFault {
	state, _ := s.now()
	if state.Down || state.Dead != "" && state.Dead == s.managerHost() {
		return &types.SystemError{Reason: "vCenter is down"}
	}
	if state.Starting && method.Name == "Login" {
		return &types.InvalidLogin{}
	}
	return nil
}

func (s *Server) managerHost() string {
	vm, ok := s.named("VirtualMachine", Manager).(*simulator.VirtualMachine)
	if !ok {
		return ""
	}
	return s.registry.Get(*vm.Runtime.Host).(*simulator.HostSystem).Name
}
