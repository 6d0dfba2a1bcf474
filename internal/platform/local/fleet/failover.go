package fleet

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local/ceph"
	"hcilab/internal/platform/local/qemu"
)

// failoverAfter stands for the time in which a cluster misses a node, where there is no cluster.
const failoverAfter = 15 * time.Second

// failOver restarts the unpinned VMs of the nodes that have been missed, each on the open node with the fewest VMs.
// cluster may be nil.
func failOver(ctx context.Context, dir string, state State, cluster *ceph.Admin) error {
	nodes, err := ReadNodes(dir)
	open := slices.DeleteFunc(slices.Clone(state.Nodes), func(node string) bool { return nodes.Closed(node) != nil })
	if err != nil || len(open) == 0 || len(open) == len(state.Nodes) {
		return err
	}
	load, stranded := map[string]int{}, map[string][]string{}
	for _, vm := range state.VMs {
		g, err := qemu.LoadGuest(filepath.Join(dir, vm))
		if err != nil {
			return err
		}
		if load[g.Node]++; g.Unpinned && g.Stranded && nodes.Off[g.Node] {
			stranded[g.Node] = append(stranded[g.Node], vm)
		}
	}
	var moving []string
	to := map[string]string{}
	for _, node := range state.Nodes {
		missed := time.Since(nodes.CutAt[node]) >= failoverAfter
		if cluster != nil && len(stranded[node]) > 0 {
			if missed, err = cluster.Missed(ctx, node); err != nil {
				return err
			}
		}
		for _, vm := range stranded[node] {
			if missed {
				to[vm] = slices.MinFunc(open, func(a, b string) int { return load[a] - load[b] })
				load[to[vm]]++
				moving = append(moving, vm)
			}
		}
	}
	return platform.Together(moving, func(vm string) error {
		return qemu.WithGuest(ctx, filepath.Join(dir, vm), func(g *qemu.Guest) error { return restartOn(ctx, dir, g, to[vm]) })
	})
}

func restartOn(ctx context.Context, dir string, g *qemu.Guest, node string) error {
	if !g.Stranded { // its own node came back first
		return nil
	}
	// Saved before the node is looked at again, so that a cut of that node either finds the VM or is seen here.
	g.Node = node
	err := g.Save()
	nodes, unread := ReadNodes(dir)
	if err = errors.Join(err, unread); err != nil || nodes.Off[node] {
		return err
	}
	return g.PowerOn(ctx)
}
