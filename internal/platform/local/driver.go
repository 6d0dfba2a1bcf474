// Package local carries out actions on a fleet of QEMU guests on this machine. Its folders hold the fleet, each guest and the store.
package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/qemu"
)

// driver acts on a fleet through its folder. A node's power is that of its VMs and of
// its storage, if it has any, and its maintenance is their migration and that storage's rest.
type driver struct {
	dir string
	vms map[string]string // folders, by name

	mu   sync.Mutex
	kept storage // nil until it is needed
}

// NewDriver gives the driver of the fleet whose folder is the setting "dir".
func NewDriver(config platform.Config) (platform.Driver, error) {
	if config.Settings["dir"] == "" {
		return nil, errors.New(`the local platform needs the setting "dir"; use an hcilab from the modules' release`)
	}
	d := &driver{dir: config.Settings["dir"], vms: config.VMs}
	if config.Settings["cluster"] != "" {
		return observed{d}, nil
	}
	return d, nil
}

func (d *driver) state() (fleet.State, error) {
	state, err := here.ReadJSON[fleet.State](filepath.Join(d.dir, fleet.StateFile))
	if err != nil {
		return state, fmt.Errorf("the fleet is gone: %w", err)
	}
	return state, nil
}

func (d *driver) storage() (storage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.kept == nil {
		state, err := d.state()
		if err != nil {
			return nil, err
		}
		if d.kept = labels(state.Nodes); state.Cluster != nil {
			d.kept = state.Cluster.Admin()
		}
	}
	return d.kept, nil
}

func (d *driver) Actions() platform.Actions {
	return platform.Actions{
		action.VMPowerOff:           platform.Plain(d.PowerOff),
		action.VMPowerOn:            platform.Plain(d.PowerOn),
		action.VMMigrate:            d.Migrate,
		action.VMSnapshot:           d.Snapshot,
		action.NodeEnterMaintenance: platform.Plain(d.EnterMaintenance),
		action.NodeExitMaintenance:  platform.Plain(d.ExitMaintenance),
		action.NodePowerOff:         func(ctx context.Context, node, _ string) error { return d.SetNodePower(ctx, node, false) },
		action.NodePowerOn:          func(ctx context.Context, node, _ string) error { return d.SetNodePower(ctx, node, true) },
	}
}

func (d *driver) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.kept != nil {
		d.kept.Close()
	}
	return nil
}

func (d *driver) with(ctx context.Context, vm string, work func(*qemu.Guest) error) error {
	dir, ours := d.vms[vm]
	if !ours {
		return fmt.Errorf("%s is not one of this run's VMs", vm)
	}
	if err := qemu.WithGuest(ctx, dir, work); err != nil {
		return fmt.Errorf("%s: %w", vm, err)
	}
	return nil
}

func (d *driver) PowerOff(ctx context.Context, vm string) error {
	return d.with(ctx, vm, func(g *qemu.Guest) error { return g.PowerOff(ctx) })
}

func (d *driver) PowerOn(ctx context.Context, vm string) error {
	return d.with(ctx, vm, func(g *qemu.Guest) error {
		if err := d.requireOpen(g.Node); err != nil && g.Err() != nil {
			return err
		}
		return g.PowerOn(ctx)
	})
}

func (d *driver) Migrate(ctx context.Context, vm, node string) error {
	return d.with(ctx, vm, func(g *qemu.Guest) error {
		if err := d.requireOpen(node); err != nil && g.Node != node {
			return err
		}
		return g.Migrate(ctx, node, fleet.CheckMemory)
	})
}

func (d *driver) Snapshot(ctx context.Context, vm, name string) error {
	return d.with(ctx, vm, func(g *qemu.Guest) error { return g.Snapshot(ctx, name) })
}

func (d *driver) Locate(context.Context) (map[string]string, error) {
	placement := map[string]string{}
	for vm, dir := range d.vms {
		g, err := qemu.LoadGuest(dir)
		if err != nil {
			return nil, fmt.Errorf("%s is gone: %w", vm, err)
		}
		placement[vm] = g.Node
	}
	return placement, nil
}
