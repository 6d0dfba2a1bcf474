package vcsim

import (
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// unregistered replaces a call's receiver. The simulator prefers any object in
// its registry to the one that the hook returns.
var unregistered = types.ManagedObjectReference{Type: "Override", Value: "override"}

// intercept sees every call before the simulator does.
func (s *Server) intercept(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	if fault := s.outage(method); fault != nil {
		return nil, fault
	}
	var handler mo.Reference
	switch request := method.Body.(type) {
	case *types.RetrievePropertiesEx:
		retypeClusters(ctx, request.SpecSet)
	case *types.RetrieveProperties:
		retypeClusters(ctx, request.SpecSet)
	case *types.CreateFilter, *types.WaitForUpdatesEx:
		if method.This == defaultCollector {
			handler = &collector{server: s}
		}
	case *types.DestroyPropertyFilter:
		if method.This.Type == filterType {
			handler = &collector{server: s}
		}
	case *types.CloneVM_Task, *types.ReconfigVM_Task, *types.UpgradeVM_Task, *types.PowerOnVM_Task, *types.RelocateVM_Task:
		if vm, ok := ctx.Map.Get(method.This).(*simulator.VirtualMachine); ok {
			handler = &machine{VirtualMachine: vm, server: s}
		}
	case *types.EnterMaintenanceMode_Task:
		if h, ok := ctx.Map.Get(method.This).(*simulator.HostSystem); ok {
			handler = &host{h}
		}
	case *types.CurrentTime, *types.QueryDateTime:
		handler = &clocks{server: s}
	case *types.HasPrivilegeOnEntities:
		handler = &authority{server: s}
	case *types.QueryPerf:
		handler = &counters{server: s}
	}
	if handler != nil {
		method.This = unregistered
	}
	return handler, nil
}

// retypeClusters lets a cluster be read as its base type, ComputeResource, as vCenter does.
func retypeClusters(ctx *simulator.Context, specs []types.PropertyFilterSpec) {
	for _, spec := range specs {
		for i, object := range spec.ObjectSet {
			cluster := types.ManagedObjectReference{Type: "ClusterComputeResource", Value: object.Obj.Value}
			if object.Obj.Type == "ComputeResource" && ctx.Map.Get(cluster) != nil {
				spec.ObjectSet[i].Obj = cluster
			}
		}
	}
}

// machine overrides some of a VM's methods.
type machine struct {
	*simulator.VirtualMachine
	server *Server
}

// CloneVMTask keeps the request, since the simulator makes every clone a full one.
func (m *machine) CloneVMTask(ctx *simulator.Context, request *types.CloneVM_Task) soap.HasFault {
	if task, failed := m.fail(ctx, Clone, request.Name); failed {
		return &methods.CloneVM_TaskBody{Res: &types.CloneVM_TaskResponse{Returnval: task}}
	}
	m.server.mu.Lock()
	m.server.clones[request.Name] = request.Spec
	m.server.mu.Unlock()
	return m.VirtualMachine.CloneVMTask(ctx, request)
}

// ReconfigVMTask stores the swap placement and storage policies, which the simulator drops.
func (m *machine) ReconfigVMTask(ctx *simulator.Context, request *types.ReconfigVM_Task) soap.HasFault {
	if task, failed := m.fail(ctx, Reconfigure, m.Name); failed {
		return &methods.ReconfigVM_TaskBody{Res: &types.ReconfigVM_TaskResponse{Returnval: task}}
	}
	if request.Spec.SwapPlacement != "" {
		m.Config.SwapPlacement = request.Spec.SwapPlacement
	}
	m.server.storePolicies(m.VirtualMachine, request.Spec)
	m.server.chooseFormats(request.Spec)
	response := m.VirtualMachine.ReconfigVMTask(ctx, request)
	if m.server.takeFailure(lostUpdate, m.Name) {
		m.server.lose(response.(*methods.ReconfigVM_TaskBody).Res.Returnval)
	}
	return response
}

// UpgradeVMTask accepts the version that the VM has. The provider asks for it
// on every update, because the simulator reports the current version as 0.
func (m *machine) UpgradeVMTask(ctx *simulator.Context, request *types.UpgradeVM_Task) soap.HasFault {
	if request.Version != m.Config.Version {
		return m.VirtualMachine.UpgradeVMTask(ctx, request)
	}
	return &methods.UpgradeVM_TaskBody{Res: &types.UpgradeVM_TaskResponse{Returnval: m.task(ctx, "upgradeVm", nil)}}
}

// PowerOnVMTask can be made to fail, and lets DRS choose the host.
func (m *machine) PowerOnVMTask(ctx *simulator.Context, request *types.PowerOnVM_Task) soap.HasFault {
	if task, failed := m.fail(ctx, PowerOn, m.Name); failed {
		return &methods.PowerOnVM_TaskBody{Res: &types.PowerOnVM_TaskResponse{Returnval: task}}
	}
	m.place(ctx)
	return m.VirtualMachine.PowerOnVMTask(ctx, request)
}

// task starts a task that does nothing, and ends with fault if there is one.
func (m *machine) task(ctx *simulator.Context, name string, fault types.BaseMethodFault) types.ManagedObjectReference {
	return simulator.CreateTask(m.VirtualMachine, name, func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
		return nil, fault
	}).Run(ctx)
}

// Task is a kind of task that can be made to fail.
type Task string

// The steps by which the provider makes a VM.
const (
	Clone       Task = "cloneVm"
	Reconfigure Task = "reconfigVm"
	PowerOn     Task = "powerOn"
)

type failure struct {
	task   Task
	suffix string
}

// FailOnce makes the next such task end with InsufficientResourcesFault, on the VM whose name ends in suffix.
func (s *Server) FailOnce(task Task, suffix string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[failure{task, suffix}] = true
}

func (m *machine) fail(ctx *simulator.Context, task Task, name string) (types.ManagedObjectReference, bool) {
	if !m.server.takeFailure(task, name) {
		return types.ManagedObjectReference{}, false
	}
	return m.task(ctx, string(task), &types.InsufficientResourcesFault{}), true
}

func (s *Server) takeFailure(task Task, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for f := range s.failures {
		if f.task == task && strings.HasSuffix(name, f.suffix) {
			delete(s.failures, f)
			return true
		}
	}
	return false
}

// CloneSpec gives the request that made a VM.
func (s *Server) CloneSpec(name string) (types.VirtualMachineCloneSpec, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec, ok := s.clones[name]
	return spec, ok
}
