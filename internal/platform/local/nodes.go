package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/qemu"
)

// nodes gives the fleet's nodes and their states, and checks that it has those named.
func (d *driver) nodes(named ...string) ([]string, fleet.NodeStates, error) {
	states, err := fleet.ReadNodes(d.dir)
	if err != nil {
		return nil, states, err
	}
	state, err := d.state()
	if err != nil {
		return nil, states, err
	}
	for _, node := range named {
		if !slices.Contains(state.Nodes, node) {
			return nil, states, fmt.Errorf("%s is not one of this run's nodes", node)
		}
	}
	return state.Nodes, states, nil
}

func (d *driver) changeNode(ctx context.Context, node string, change func(all []string, states fleet.NodeStates) error) error {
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
	return states.Closed(node)
}

// Health is that of the nodes' storage, but for what has been done to the nodes.
func (d *driver) Health(ctx context.Context) (health platform.Health, err error) {
	_, states, err := d.nodes()
	placement, unlocated := d.Locate(ctx)
	storage, gone := d.storage()
	if err := cmp.Or(err, unlocated, gone); err != nil {
		return health, err
	}
	if health, err = storage.Health(ctx); err != nil {
		return health, err
	}
	occupied := slices.Collect(maps.Values(placement))
	for i, host := range health.Hosts {
		switch node := host.Name; {
		case states.Off[node]:
			host.Trouble = "is powered off"
		case states.InMaintenance(node) && (slices.Contains(occupied, node) || !storage.Resting(node)):
			host.Trouble = "is entering maintenance"
		case states.InMaintenance(node):
			host.Trouble, host.InMaintenance = "", true
		}
		health.Hosts[i] = host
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
	storage, err := d.storage()
	if err != nil {
		return err
	}
	resting := false
	if err := d.changeNode(ctx, node, func(_ []string, states fleet.NodeStates) error {
		if !on && !states.Off[node] {
			states.CutAt[node] = time.Now()
		}
		states.Off[node], resting = !on, states.InMaintenance(node)
		return nil
	}); err != nil {
		return err
	}
	vms, err := d.on(ctx, node)
	switch {
	case !on:
		err = errors.Join(err, storage.Cut(ctx, node))
	case !resting:
		err = errors.Join(err, storage.PowerOn(ctx, node))
	}
	return errors.Join(err, platform.Together(vms, func(vm string) error {
		if on {
			return d.PowerOn(ctx, vm)
		}
		return d.with(ctx, vm, func(g *qemu.Guest) error { return g.LoseNode(ctx) })
	}))
}

// EnterMaintenance deals the node's VMs over the open nodes that follow it.
func (d *driver) EnterMaintenance(ctx context.Context, node string) error {
	storage, err := d.storage()
	if err != nil {
		return err
	}
	var vms, open []string
	err = d.changeNode(ctx, node, func(all []string, states fleet.NodeStates) (err error) {
		if vms, err = d.on(ctx, node); err != nil {
			return err
		}
		at := slices.Index(all, node)
		open = slices.DeleteFunc(slices.Concat(all[at+1:], all[:at]), func(n string) bool { return states.Closed(n) != nil })
		if len(vms) > 0 && len(open) == 0 {
			return fmt.Errorf("no other node can take the VMs of %s; add one to `nodes`", node)
		}
		states.Maintenance[node] = true
		return nil
	})
	for i := 0; err == nil && i < len(vms); i++ {
		err = d.Migrate(ctx, vms[i], open[i%len(open)])
	}
	if err != nil {
		return err
	}
	return storage.Rest(ctx, node)
}

// ExitMaintenance opens the node, and moves no VM back.
func (d *driver) ExitMaintenance(ctx context.Context, node string) error {
	_, states, err := d.nodes(node)
	storage, gone := d.storage()
	if err := cmp.Or(err, gone); err != nil {
		return err
	}
	if states.Off[node] {
		return states.Closed(node)
	}
	if err := storage.Wake(ctx, node); err != nil {
		return err
	}
	return d.changeNode(ctx, node, func(_ []string, states fleet.NodeStates) error {
		delete(states.Maintenance, node)
		return nil
	})
}
