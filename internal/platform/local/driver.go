// Package local carries out actions on a fleet of QEMU guests on this machine. Its folders hold the fleet, each guest and the store.
package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/qemu"
)

// nodeStates is what has been done to a fleet's nodes.
type nodeStates struct {
	Off map[string]bool `json:"off"`
	// Maintenance has a key for each node that is in it, or entering it.
	Maintenance map[string]any `json:"maintenance"`
}

func (n nodeStates) inMaintenance(node string) bool {
	_, in := n.Maintenance[node]
	return in
}

// closed says why a node takes no running VM, if it does not.
func (n nodeStates) closed(node string) error {
	if n.Off[node] {
		return fmt.Errorf("%s is powered off", node)
	}
	if n.inMaintenance(node) {
		return fmt.Errorf("%s is in maintenance", node)
	}
	return nil
}

// driver acts on a fleet through its folder. A node is a label: its power is
// that of its VMs, and its maintenance is their migration to other labels.
type driver struct {
	dir string
	vms map[string]string // folders, by name
}

// NewDriver gives the driver of the fleet whose folder is the setting "dir".
func NewDriver(config platform.Config) (platform.Driver, error) {
	if config.Settings["dir"] == "" {
		return nil, errors.New(`the local platform needs the setting "dir"; use an hcilab from the modules' release`)
	}
	return &driver{dir: config.Settings["dir"], vms: config.VMs}, nil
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

func (*driver) Close() error { return nil }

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

// nodes gives the fleet's nodes and their states, and checks that it has those named.
func (d *driver) nodes(named ...string) ([]string, nodeStates, error) {
	states, err := here.ReadJSONOr(filepath.Join(d.dir, fleet.NodesFile), nodeStates{Off: map[string]bool{}, Maintenance: map[string]any{}})
	if err != nil {
		return nil, states, err
	}
	state, err := here.ReadJSON[fleet.State](filepath.Join(d.dir, fleet.StateFile))
	if err != nil {
		return nil, states, fmt.Errorf("the fleet is gone: %w", err)
	}
	for _, node := range named {
		if !slices.Contains(state.Nodes, node) {
			return nil, states, fmt.Errorf("%s is not one of this run's nodes", node)
		}
	}
	return state.Nodes, states, nil
}

func (d *driver) changeNode(ctx context.Context, node string, change func(all []string, states nodeStates) error) error {
	return here.WithLock(ctx, d.dir, func() error {
		all, states, err := d.nodes(node)
		if err == nil {
			err = change(all, states)
		}
		if err != nil {
			return err
		}
		return here.WriteJSON(filepath.Join(d.dir, fleet.NodesFile), states)
	})
}

func (d *driver) requireOpen(node string) error {
	_, states, err := d.nodes(node)
	if err != nil {
		return err
	}
	return states.closed(node)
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

// Health tolerates the loss of all nodes but one, since a node holds no data.
func (d *driver) Health(ctx context.Context) (platform.Health, error) {
	all, states, err := d.nodes()
	if err != nil {
		return platform.Health{}, err
	}
	placement, err := d.Locate(ctx)
	if err != nil {
		return platform.Health{}, err
	}
	occupied := slices.Collect(maps.Values(placement))
	health := platform.Health{Tolerates: len(all) - 1}
	for _, node := range all {
		host := platform.HostHealth{Name: node}
		host.InMaintenance = states.inMaintenance(node) && !slices.Contains(occupied, node)
		switch {
		case states.Off[node]:
			host.Trouble = "is powered off"
		case states.inMaintenance(node) && !host.InMaintenance:
			host.Trouble = "is entering maintenance"
		}
		health.Hosts = append(health.Hosts, host)
	}
	return health, nil
}

// on lists the VMs on a node.
func (d *driver) on(ctx context.Context, node string) ([]string, error) {
	placement, err := d.Locate(ctx)
	maps.DeleteFunc(placement, func(_, at string) bool { return at != node })
	return slices.Sorted(maps.Keys(placement)), err
}

func (d *driver) SetNodePower(ctx context.Context, node string, on bool) error {
	if err := d.changeNode(ctx, node, func(_ []string, states nodeStates) error {
		states.Off[node] = !on
		return nil
	}); err != nil {
		return err
	}
	vms, err := d.on(ctx, node)
	if err != nil {
		return err
	}
	act := d.PowerOff
	if on {
		act = d.PowerOn
	}
	return platform.Together(vms, func(vm string) error { return act(ctx, vm) })
}

// EnterMaintenance deals the node's VMs over the open nodes that follow it.
func (d *driver) EnterMaintenance(ctx context.Context, node string) error {
	var vms, open []string
	err := d.changeNode(ctx, node, func(all []string, states nodeStates) (err error) {
		if vms, err = d.on(ctx, node); err != nil {
			return err
		}
		at := slices.Index(all, node)
		open = slices.DeleteFunc(slices.Concat(all[at+1:], all[:at]), func(n string) bool { return states.closed(n) != nil })
		if len(vms) > 0 && len(open) == 0 {
			return fmt.Errorf("no other node can take the VMs of %s; add one to `nodes`", node)
		}
		states.Maintenance[node] = true
		return nil
	})
	for i := 0; err == nil && i < len(vms); i++ {
		err = d.Migrate(ctx, vms[i], open[i%len(open)])
	}
	return err
}

// ExitMaintenance opens the node, and moves no VM back.
func (d *driver) ExitMaintenance(ctx context.Context, node string) error {
	return d.changeNode(ctx, node, func(_ []string, states nodeStates) error {
		if states.Off[node] {
			return states.closed(node)
		}
		delete(states.Maintenance, node)
		return nil
	})
}
