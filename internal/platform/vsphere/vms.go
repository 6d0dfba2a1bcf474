package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// reachable is nil if a VM's state is current. vCenter goes on reporting the last state that it saw of a VM whose host is down.
func reachable(name string, vm mo.VirtualMachine) error {
	if vm.Runtime.ConnectionState != types.VirtualMachineConnectionStateConnected {
		return fmt.Errorf("%s is %s; its host may be down", name, vm.Runtime.ConnectionState)
	}
	return nil
}

// onVM gives work a VM whose state is current.
func (d *Driver) onVM(ctx context.Context, name string, work func(*session, *object.VirtualMachine, mo.VirtualMachine) error) error {
	return d.do(ctx, func(s *session) error {
		vms, err := d.readVMs(ctx, s, []string{name}, "runtime", "snapshot")
		if err != nil {
			return err
		}
		vm := vms[name]
		if err := reachable(name, vm); err != nil {
			return err
		}
		return work(s, object.NewVirtualMachine(s.Client.Client, vm.Self), vm)
	})
}

// PowerOff cuts a VM's power.
func (d *Driver) PowerOff(ctx context.Context, name string) error {
	return d.onVM(ctx, name, func(s *session, vm *object.VirtualMachine, now mo.VirtualMachine) error {
		if now.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOff {
			return nil
		}
		d.downtime.note(name, s.now(), true, now.Runtime.BootTime)
		if err := s.finish(ctx)(vm.PowerOff(ctx)); err != nil {
			return err
		}
		d.downtime.note(name, s.now(), false, nil)
		return nil
	})
}

// PowerOn starts a VM.
func (d *Driver) PowerOn(ctx context.Context, name string) error {
	return d.onVM(ctx, name, func(s *session, vm *object.VirtualMachine, now mo.VirtualMachine) error {
		if now.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
			return nil
		}
		err := s.finish(ctx)(vm.PowerOn(ctx))
		if err != nil {
			// vSphere HA may have been quicker.
			if state, _ := vm.PowerState(ctx); state == types.VirtualMachinePowerStatePoweredOn {
				return nil
			}
		}
		return err
	})
}

// moveTasks are the description ids of the tasks that move a VM, whether a user or DRS began them.
var moveTasks = []string{"VirtualMachine.relocate", "VirtualMachine.migrate", "Drm.ExecuteVMotionLRO"}

// Migrate moves a VM to a node, by vMotion if it runs. Its DRS rules and overrides name the VM, so they go with it.
func (d *Driver) Migrate(ctx context.Context, name, node string) error {
	return d.do(ctx, func(s *session) error {
		hosts, err := d.readHosts(ctx, s, []string{node})
		if err != nil {
			return err
		}
		host := hosts[node].Self
		arrived := func(vm mo.VirtualMachine) bool { return vm.Runtime.Host != nil && *vm.Runtime.Host == host }
		before, err := d.settledVM(ctx, s, name)
		if err != nil || arrived(before) {
			return err
		}
		// With a datastore in the request, vCenter would move every disk there that has no locator. With a host alone it touches no disk or policy.
		failure := s.finish(ctx)(object.NewVirtualMachine(s.Client.Client, before.Self).Relocate(ctx,
			types.VirtualMachineRelocateSpec{Host: &host}, types.VirtualMachineMovePriorityHighPriority))
		// DRS may have been quicker, to satisfy the VM's rule.
		after, err := d.settledVM(ctx, s, name)
		switch {
		case err != nil:
			return cmp.Or(failure, err)
		case !arrived(after):
			return cmp.Or(failure, fmt.Errorf("%s left %s as soon as it arrived; see DRS's settings for it", name, node))
		case !slices.EqualFunc(dataDisks(before), dataDisks(after), func(a, b dataDisk) bool { return a.datastore == b.datastore }):
			return fmt.Errorf("a disk of %s changed its datastore during the migration, so the run would measure other storage; turn Storage DRS off for the fleet", name)
		}
		return nil
	})
}

// settledVM gives a VM's host and disks once no move is under way, such as one that a killed hcilab began.
func (d *Driver) settledVM(ctx context.Context, s *session, name string) (mo.VirtualMachine, error) {
	vms, err := d.readVMs(ctx, s, []string{name}, "recentTask")
	if err != nil {
		return mo.VirtualMachine{}, err
	}
	moves, err := s.unfinished(ctx, vms[name].RecentTask, moveTasks...)
	if err == nil {
		err = s.outlast(ctx, moves)
	}
	if err == nil {
		vms, err = d.readVMs(ctx, s, []string{name}, "runtime", "config.hardware.device")
	}
	if err != nil {
		return mo.VirtualMachine{}, err
	}
	return vms[name], reachable(name, vms[name])
}

// Snapshot takes one of the disks alone, without memory and without quiescing.
func (d *Driver) Snapshot(ctx context.Context, name, snapshot string) error {
	return d.onVM(ctx, name, func(s *session, vm *object.VirtualMachine, now mo.VirtualMachine) error {
		if now.Snapshot != nil && holds(now.Snapshot.RootSnapshotList, snapshot) {
			return nil
		}
		return s.finish(ctx)(vm.CreateSnapshot(ctx, snapshot, "", false, false))
	})
}

func holds(trees []types.VirtualMachineSnapshotTree, name string) bool {
	return slices.ContainsFunc(trees, func(t types.VirtualMachineSnapshotTree) bool {
		return t.Name == name || holds(t.ChildSnapshotList, name)
	})
}
