package vsphere

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// onVM gives work a VM whose state is current. vCenter goes on reporting the last state that it saw of a VM whose host is down.
func (d *Driver) onVM(ctx context.Context, name string, work func(*session, *object.VirtualMachine, mo.VirtualMachine) error) error {
	return d.do(ctx, func(s *session) error {
		vms, err := d.readVMs(ctx, s, []string{name}, "runtime", "snapshot")
		if err != nil {
			return err
		}
		vm := vms[name]
		if vm.Runtime.ConnectionState != types.VirtualMachineConnectionStateConnected {
			return fmt.Errorf("%s is %s; its host may be down", name, vm.Runtime.ConnectionState)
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

// Migrate moves a VM to a node by vMotion. Its disks stay where they are.
func (d *Driver) Migrate(ctx context.Context, name, node string) error {
	return d.onVM(ctx, name, func(s *session, vm *object.VirtualMachine, now mo.VirtualMachine) error {
		hosts, err := d.readHosts(ctx, s, []string{node})
		if err != nil {
			return err
		}
		host := hosts[node].Self
		if now.Runtime.Host != nil && *now.Runtime.Host == host {
			return nil
		}
		return s.finish(ctx)(vm.Relocate(ctx, types.VirtualMachineRelocateSpec{Host: &host}, types.VirtualMachineMovePriorityHighPriority))
	})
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
