package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// enterTask is the description id of a task that takes a host into maintenance.
const enterTask = "HostSystem.enterMaintenanceMode"

func connected(host mo.HostSystem) bool {
	return host.Runtime.ConnectionState == types.HostSystemConnectionStateConnected
}

// onHost gives work a host whose state is current, and its unfinished tasks that enter maintenance.
func (d *Driver) onHost(ctx context.Context, node string, work func(*session, mo.HostSystem, []*object.Task) error) error {
	return d.do(ctx, func(s *session) error {
		hosts, err := d.readHosts(ctx, s, []string{node}, "runtime.connectionState", "runtime.inMaintenanceMode", "recentTask")
		if err != nil {
			return err
		}
		host := hosts[node]
		if !connected(host) {
			return fmt.Errorf("%s is %s", node, host.Runtime.ConnectionState)
		}
		var entering []*object.Task
		for _, r := range host.RecentTask {
			var t mo.Task
			switch err := s.RetrieveOne(ctx, r, []string{"info"}, &t); {
			case fault.Is(err, &types.ManagedObjectNotFound{}): // no longer recent
			case err != nil:
				return err
			case t.Info.DescriptionId == enterTask && t.Info.CompleteTime == nil:
				entering = append(entering, object.NewTask(s.Client.Client, r))
			}
		}
		return work(s, host, entering)
	})
}

// EnterMaintenance first moves the run's VMs off the node, since DRS is told to
// leave them alone and may not be licensed. Other VMs are DRS's to move. vSAN
// keeps its data accessible, which is vCenter's default.
func (d *Driver) EnterMaintenance(ctx context.Context, node string) error {
	d.leaving.Store(node, true)
	defer d.leaving.Delete(node)
	return d.onHost(ctx, node, func(s *session, host mo.HostSystem, entering []*object.Task) error {
		if host.Runtime.InMaintenanceMode {
			return nil
		}
		if err := d.evacuate(ctx, s, node); err != nil {
			return err
		}
		if len(entering) > 0 {
			return s.await(ctx, entering[0])
		}
		return s.finish(ctx)(object.NewHostSystem(s.Client.Client, host.Self).EnterMaintenanceMode(ctx, 0, false, nil))
	})
}

// ExitMaintenance also calls off an entry that a killed hcilab left under way. It moves no VM back.
func (d *Driver) ExitMaintenance(ctx context.Context, node string) error {
	return d.onHost(ctx, node, func(s *session, host mo.HostSystem, entering []*object.Task) error {
		inMaintenance := host.Runtime.InMaintenanceMode
		for _, t := range entering {
			_ = t.Cancel(ctx) // it may end by itself first, which the wait shows
			err := s.await(ctx, t)
			if err != nil && !errors.As(err, new(task.Error)) {
				return err
			}
			inMaintenance = inMaintenance || err == nil
		}
		if !inMaintenance {
			return nil
		}
		return s.finish(ctx)(object.NewHostSystem(s.Client.Client, host.Self).ExitMaintenanceMode(ctx, 0))
	})
}

// evacuate migrates the run's running VMs from a node, each to the node that then has the fewest.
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
	vms, err := d.readFleet(ctx, s, "runtime.host", "runtime.powerState")
	if err != nil {
		return err
	}
	running := map[ref][]string{}
	for _, name := range slices.Sorted(maps.Keys(vms)) {
		if now := vms[name].Runtime; now.Host != nil && now.PowerState == types.VirtualMachinePowerStatePoweredOn {
			running[*now.Host] = append(running[*now.Host], name)
		}
	}
	targets := slices.DeleteFunc(staying, func(n string) bool { return !connected(hosts[n]) || hosts[n].Runtime.InMaintenanceMode })
	movers := running[d.hosts[node]]
	if len(movers) > 0 && len(targets) == 0 {
		return fmt.Errorf("none of the run's other nodes can take the VMs of %s; add one to nodes", node)
	}

	var moves sync.WaitGroup
	errs := make([]error, len(movers))
	for i, name := range movers {
		to := slices.MinFunc(targets, func(a, b string) int { return len(running[d.hosts[a]]) - len(running[d.hosts[b]]) })
		running[d.hosts[to]] = append(running[d.hosts[to]], name)
		moves.Go(func() {
			if err := d.Migrate(ctx, name, to); err != nil {
				errs[i] = fmt.Errorf("moving %s to %s: %w", name, to, err)
			}
		})
	}
	moves.Wait()
	return errors.Join(errs...)
}
