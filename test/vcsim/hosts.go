package vcsim

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// clockType is the type of a host's date and time system. Each host's has the host's name as its id.
const clockType = "HostDateTimeSystem"

// State is what a test can change of the cluster while it runs.
type State struct {
	// Down makes vCenter fail every call.
	Down bool
	// Starting makes vCenter refuse every login as InvalidLogin, as it does until its sign-on service is up.
	Starting bool
	// Ahead is how far vCenter's clock is ahead.
	Ahead time.Duration
	// Late names a host whose clock is an hour behind.
	Late string
	// Lacks has the privileges that the user has nowhere.
	Lacks []string
	// Unfit names a datastore that satisfies no storage policy.
	Unfit string
	// Dead names a host that answers nothing, though vCenter has yet to notice. If it holds the Manager, vCenter is down.
	Dead string
	// VSANHealth counts vSAN's objects by their state. Nil is all healthy, and empty is an answer without any.
	VSANHealth map[string]int32
	// Resyncing counts the objects that vSAN is copying, each with 1 GiB to go.
	Resyncing int64
	// VSANPolicies has the id of each vSAN object's storage policy.
	VSANPolicies []string
	// VSANDown makes vSAN's service fail, which starts after vCenter's own.
	VSANDown bool
}

// Set changes the state.
func (s *Server) Set(state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

func (s *Server) now() (State, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, time.Now().Add(s.state.Ahead)
}

// ChangeHost edits what vCenter knows of a host.
func (s *Server) ChangeHost(name string, change func(*mo.HostSystem)) {
	h := s.named("HostSystem", name).(*simulator.HostSystem)
	s.registry.WithLock(new(simulator.Context), h, func() { change(&h.HostSystem) })
}

// ChangeVM edits what vCenter knows of a VM.
func (s *Server) ChangeVM(name string, change func(*mo.VirtualMachine)) {
	vm := s.named("VirtualMachine", name).(*simulator.VirtualMachine)
	s.registry.WithLock(new(simulator.Context), vm, func() { change(&vm.VirtualMachine) })
}

func (s *Server) named(kind, name string) mo.Entity {
	for _, entity := range s.registry.All(kind) {
		if entity.Entity().Name == name {
			return entity
		}
	}
	return nil
}

// Begin starts a task on a VM or host, with the description id that vCenter gives it, as somebody else would. It lasts until end is called.
func (s *Server) Begin(t testing.TB, on mo.Reference, descriptionID string) (end func()) {
	task := simulator.CreateTask(on, descriptionID, nil)
	task.Self = types.ManagedObjectReference{Type: "Task", Value: "task-" + rand.Text()}
	task.Info.Task, task.Info.DescriptionId, task.Info.State = task.Self, descriptionID, types.TaskInfoStateRunning
	s.registry.Put(task)
	entity := s.registry.Get(on.Reference()).(mo.Entity)
	s.registry.WithLock(new(simulator.Context), entity, func() { entity.Entity().RecentTask = append(entity.Entity().RecentTask, task.Self) })
	return func() {
		require.NoError(t, object.NewTask(s.Client.Client, task.Self).SetState(t.Context(), types.TaskInfoStateSuccess, nil, nil))
	}
}

// clocks answers for vCenter's clock and for the hosts'.
type clocks struct{ server *Server }

func (*clocks) Reference() types.ManagedObjectReference { return unregistered }

func (c *clocks) CurrentTime(*types.CurrentTime) soap.HasFault {
	_, now := c.server.now()
	return &methods.CurrentTimeBody{Res: &types.CurrentTimeResponse{Returnval: now}}
}

func (c *clocks) QueryDateTime(request *types.QueryDateTime) soap.HasFault {
	state, now := c.server.now()
	if state.Dead == request.This.Value {
		return &methods.QueryDateTimeBody{Fault_: simulator.Fault("Unable to communicate with the remote host", &types.HostCommunication{})}
	}
	if state.Late == request.This.Value {
		now = now.Add(-time.Hour)
	}
	return &methods.QueryDateTimeBody{Res: &types.QueryDateTimeResponse{Returnval: now}}
}

// host overrides some of a host's methods.
type host struct{ *simulator.HostSystem }

// EnterMaintenanceModeTask never ends, unless it is cancelled, if a VM runs on the host. The simulator has no DRS to move one.
func (h *host) EnterMaintenanceModeTask(ctx *simulator.Context, request *types.EnterMaintenanceMode_Task) soap.HasFault {
	occupied := slices.ContainsFunc(ctx.Map.All("VirtualMachine"), func(e mo.Entity) bool {
		now := e.(*simulator.VirtualMachine).Runtime
		return now.Host != nil && *now.Host == h.Self && now.PowerState == types.VirtualMachinePowerStatePoweredOn
	})
	if !occupied {
		return h.HostSystem.EnterMaintenanceModeTask(ctx, request)
	}
	task := simulator.CreateTask(h.HostSystem, "enterMaintenanceMode", nil)
	task.Info.State, task.Info.Cancelable = types.TaskInfoStateRunning, true
	task.Info.Task = ctx.Map.Put(task).Reference()
	return &methods.EnterMaintenanceMode_TaskBody{Res: &types.EnterMaintenanceMode_TaskResponse{Returnval: task.Info.Task}}
}

// RelocateVMTask refuses a host that is in maintenance, or that a mandatory VM-to-host rule bars.
func (m *machine) RelocateVMTask(ctx *simulator.Context, request *types.RelocateVM_Task) soap.HasFault {
	if request.Spec.Host != nil {
		if fault := refusal(ctx, m.Self, ctx.Map.Get(*request.Spec.Host).(*simulator.HostSystem)); fault != nil {
			return &methods.RelocateVM_TaskBody{Res: &types.RelocateVM_TaskResponse{Returnval: m.task(ctx, "relocateVm", fault)}}
		}
	}
	return m.relocate(ctx, request)
}

func refusal(ctx *simulator.Context, vm types.ManagedObjectReference, to *simulator.HostSystem) types.BaseMethodFault {
	if to.Runtime.InMaintenanceMode {
		return &types.InvalidHostState{}
	}
	cluster, ok := ctx.Map.Get(*to.Parent).(*simulator.ClusterComputeResource)
	if !ok {
		return nil
	}
	config := cluster.ConfigurationEx.(*types.ClusterConfigInfoEx)
	members := map[string][]types.ManagedObjectReference{}
	for _, group := range config.Group {
		switch g := group.(type) {
		case *types.ClusterVmGroup:
			members[g.Name] = g.Vm
		case *types.ClusterHostGroup:
			members[g.Name] = g.Host
		}
	}
	for _, base := range config.Rule {
		rule, ok := base.(*types.ClusterVmHostRuleInfo)
		if !ok || rule.Mandatory == nil || !*rule.Mandatory || !slices.Contains(members[rule.VmGroupName], vm) {
			continue
		}
		outside := rule.AffineHostGroupName != "" && !slices.Contains(members[rule.AffineHostGroupName], to.Self)
		if outside || slices.Contains(members[rule.AntiAffineHostGroupName], to.Self) {
			return &types.VmHostAffinityRuleViolation{}
		}
	}
	return nil
}

// AddController starts a VM on a datastore that only its host has, where other makers' storage controllers live.
func (s *Server) AddController(t testing.TB, name, host string) {
	t.Helper()
	vm := s.AddVM(t, name, host, 1)
	local := &simulator.Datastore{Datastore: mo.Datastore{
		Host: []types.DatastoreHostMount{{Key: s.named("HostSystem", host).Reference()}}, Vm: []types.ManagedObjectReference{vm.Reference()},
	}}
	local.Name, local.Self = "local-"+host, types.ManagedObjectReference{Type: "Datastore", Value: "local-" + host}
	s.registry.Put(local)
	cluster := s.registry.Any("ClusterComputeResource").(*simulator.ClusterComputeResource)
	s.registry.AppendReference(new(simulator.Context), cluster, &cluster.Datastore, local.Self)
}
