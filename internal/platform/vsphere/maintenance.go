package vsphere

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform"
)

// Description ids of the tasks that take a host into maintenance, and out of it.
const (
	enterTask = "HostSystem.enterMaintenanceMode"
	exitTask  = "HostSystem.exitMaintenanceMode"
)

func connected(host mo.HostSystem) bool {
	return host.Runtime.ConnectionState == types.HostSystemConnectionStateConnected
}

// settledHost gives a host's state at a moment when no task is changing it. It first hands each entry into maintenance to meet.
func (d *Driver) settledHost(ctx context.Context, s *session, node string, meet func(entry *object.Task) error) (mo.HostSystem, error) {
	for {
		// Tasks are read before the state, or one that ended in between would be missed in both.
		hosts, err := d.readHosts(ctx, s, []string{node}, "runtime.connectionState", "recentTask")
		if err != nil {
			return mo.HostSystem{}, err
		}
		if !connected(hosts[node]) {
			return mo.HostSystem{}, fmt.Errorf("%s is %s", node, hosts[node].Runtime.ConnectionState)
		}
		changes, err := s.unfinished(ctx, hosts[node].RecentTask, enterTask, exitTask)
		if err != nil {
			return mo.HostSystem{}, err
		}
		if len(changes) == 0 {
			hosts, err = d.readHosts(ctx, s, []string{node}, "runtime.inMaintenanceMode")
			return hosts[node], err
		}
		for _, change := range changes {
			if change.DescriptionId != enterTask {
				continue
			}
			if err := meet(object.NewTask(s.Client.Client, change.Task)); err != nil {
				return mo.HostSystem{}, err
			}
		}
		if err := s.outlast(ctx, changes); err != nil {
			return mo.HostSystem{}, err
		}
	}
}

// EnterMaintenance first moves the run's VMs off the node, since DRS is told to
// leave them alone and may not be licensed. Other VMs are DRS's to move. vSAN
// keeps its data accessible, which is vCenter's default.
func (d *Driver) EnterMaintenance(ctx context.Context, node string) error {
	d.leaving.Store(node, true)
	defer d.leaving.Delete(node)
	return d.do(ctx, func(s *session) error {
		host, err := d.settledHost(ctx, s, node, func(entry *object.Task) error {
			// It is what a killed hcilab left under way, and may be waiting for the run's VMs.
			if err := d.evacuate(ctx, s, node); err != nil {
				return err
			}
			return s.await(ctx, entry)
		})
		if err != nil || host.Runtime.InMaintenanceMode {
			return err
		}
		if err := d.evacuate(ctx, s, node); err != nil {
			return err
		}
		return s.finish(ctx)(object.NewHostSystem(s.Client.Client, host.Self).EnterMaintenanceMode(ctx, 0, false, nil))
	})
}

// ExitMaintenance also calls off an entry that is under way. It moves no VM back.
func (d *Driver) ExitMaintenance(ctx context.Context, node string) error {
	if _, leaving := d.leaving.Load(node); leaving {
		return fmt.Errorf("%s is still being emptied for maintenance", node)
	}
	return d.do(ctx, func(s *session) error {
		host, err := d.settledHost(ctx, s, node, func(entry *object.Task) error {
			// Any other failure means that it is ending by itself, which the wait shows.
			if err := entry.Cancel(ctx); fault.Is(err, &types.NoPermission{}) {
				return fmt.Errorf("calling off the entry of %s into maintenance needs the privilege Global.CancelTask: %w", node, err)
			}
			return nil
		})
		if err != nil || !host.Runtime.InMaintenanceMode {
			return err
		}
		return s.finish(ctx)(object.NewHostSystem(s.Client.Client, host.Self).ExitMaintenanceMode(ctx, 0))
	})
}

// evacuate migrates the run's VMs from a node, each to the node that then has the fewest. One that is off goes too, or it could not be started.
func (d *Driver) evacuate(ctx context.Context, s *session, node string) error {
	// One node at a time, so that a node that leaves next finds the VMs that were sent to it.
	d.evacuation.Lock()
	defer d.evacuation.Unlock()
	// This comes before the hosts are read, so that a node that stops leaving in between is seen in maintenance.
	staying := slices.DeleteFunc(d.nodes(), func(n string) bool {
		_, leaving := d.leaving.Load(n)
		return leaving || n == node
	})
	hosts, err := d.readHosts(ctx, s, d.nodes(), "runtime.connectionState", "runtime.inMaintenanceMode")
	if err != nil {
		return err
	}
	vms, err := d.readFleet(ctx, s, "runtime.host")
	if err != nil {
		return err
	}
	held := map[ref][]string{}
	for _, name := range slices.Sorted(maps.Keys(vms)) {
		if now := vms[name].Runtime; now.Host != nil {
			held[*now.Host] = append(held[*now.Host], name)
		}
	}
	targets := slices.DeleteFunc(staying, func(n string) bool { return !connected(hosts[n]) || hosts[n].Runtime.InMaintenanceMode })
	movers := held[d.hosts[node]]
	if len(movers) > 0 && len(targets) == 0 {
		return fmt.Errorf("none of the run's other nodes can take the VMs of %s; add one to nodes", node)
	}

	to := map[string]string{}
	for _, name := range movers {
		to[name] = slices.MinFunc(targets, func(a, b string) int { return len(held[d.hosts[a]]) - len(held[d.hosts[b]]) })
		held[d.hosts[to[name]]] = append(held[d.hosts[to[name]]], name)
	}
	return platform.Together(movers, func(name string) error {
		if err := d.Migrate(ctx, name, to[name]); err != nil {
			return fmt.Errorf("moving %s to %s: %w", name, to[name], err)
		}
		return nil
	})
}
