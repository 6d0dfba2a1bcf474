package vcsim

import (
	"fmt"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

var defaultCollector = vpx.ServiceContent.PropertyCollector

const (
	filterType   = "OverridePropertyFilter"
	pollInterval = 25 * time.Millisecond
)

// collector stands in for a session's default property collector, on which the
// provider waits for all its tasks at once. The simulator's own hands each
// update to only one waiter, and the others hang. This one gives every waiter
// the present state of all the session's filters.
//
// That is kinder than vCenter, which does not support concurrent waits on one
// collector either. LoseUpdate gives a test what can come of them.
type collector struct{ server *Server }

const lostUpdate Task = "lostUpdate"

// LoseUpdate has the next reconfiguration of the VM whose name ends in suffix succeed, and tells no waiter.
func (s *Server) LoseUpdate(suffix string) { s.FailOnce(lostUpdate, suffix) }

func (s *Server) lose(task types.ManagedObjectReference) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lost[task] = true
}

type filter struct {
	session string
	spec    types.PropertyFilterSpec
}

func (*collector) Reference() types.ManagedObjectReference { return unregistered }

// Lock and Unlock keep the simulator from serializing the waiters.
func (*collector) Lock()   {}
func (*collector) Unlock() {}

func (c *collector) CreateFilter(ctx *simulator.Context, request *types.CreateFilter) soap.HasFault {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.serial++
	ref := types.ManagedObjectReference{Type: filterType, Value: fmt.Sprint("filter-", c.server.serial)}
	c.server.filters[ref] = filter{session: ctx.Session.Key, spec: request.Spec}
	return &methods.CreateFilterBody{Res: &types.CreateFilterResponse{Returnval: ref}}
}

func (c *collector) DestroyPropertyFilter(request *types.DestroyPropertyFilter) soap.HasFault {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	delete(c.server.filters, request.This)
	return &methods.DestroyPropertyFilterBody{Res: &types.DestroyPropertyFilterResponse{}}
}

func (c *collector) WaitForUpdatesEx(ctx *simulator.Context, request *types.WaitForUpdatesEx) soap.HasFault {
	if request.Version != "" {
		time.Sleep(pollInterval)
	}
	updates := &types.UpdateSet{Version: "present"}
	for ref, spec := range c.live(ctx.Session.Key) {
		updates.FilterSet = append(updates.FilterSet, types.PropertyFilterUpdate{Filter: ref, ObjectSet: present(ctx, spec)})
	}
	return &methods.WaitForUpdatesExBody{Res: &types.WaitForUpdatesExResponse{Returnval: updates}}
}

func (c *collector) live(session string) map[types.ManagedObjectReference]types.PropertyFilterSpec {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	specs := map[types.ManagedObjectReference]types.PropertyFilterSpec{}
	for ref, f := range c.server.filters {
		if f.session == session && !c.server.lost[f.spec.ObjectSet[0].Obj] {
			specs[ref] = f.spec
		}
	}
	return specs
}

// present gives a filter's properties as updates, or none if its object is gone.
func present(ctx *simulator.Context, spec types.PropertyFilterSpec) []types.ObjectUpdate {
	response := new(simulator.PropertyCollector).RetrievePropertiesEx(ctx, &types.RetrievePropertiesEx{SpecSet: []types.PropertyFilterSpec{spec}})
	if response.Fault() != nil {
		return nil
	}
	var updates []types.ObjectUpdate
	for _, object := range response.(*methods.RetrievePropertiesExBody).Res.Returnval.Objects {
		update := types.ObjectUpdate{Kind: types.ObjectUpdateKindModify, Obj: object.Obj}
		for _, p := range object.PropSet {
			update.ChangeSet = append(update.ChangeSet, types.PropertyChange{Op: types.PropertyChangeOpAssign, Name: p.Name, Val: p.Val})
		}
		updates = append(updates, update)
	}
	return updates
}
