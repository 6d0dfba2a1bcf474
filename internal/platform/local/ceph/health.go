package ceph

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hcilab/internal/platform"
)

// osdMap is the monitor's word on the OSDs, in the order of their numbers, and on the pool.
type osdMap struct {
	Crush int `json:"crush_version"`
	OSDs  []struct {
		Up, In int
		UpFrom int `json:"up_from"`
	}
	Pools []struct {
		Size    int
		MinSize int `json:"min_size"`
	}
}

func (a *Admin) osdMap(ctx context.Context) (osdMap, error) {
	maps, err := query[osdMap](ctx, a, "osd dump")
	if err != nil {
		return osdMap{}, err
	}
	if m := maps[0]; len(m.OSDs) != len(a.Nodes) || len(m.Pools) == 0 {
		return m, fmt.Errorf("the cluster has %d OSDs and %d pools, which is not how hcilab made it", len(m.OSDs), len(m.Pools))
	}
	return maps[0], nil
}

// placementGroup is a part of the pool, as its first OSD last reported it.
type placementGroup struct {
	ID     string `json:"pgid"`
	State  string
	Epoch  int `json:"reported_epoch"`
	Acting []int
}

func (g placementGroup) is(state string) bool {
	return slices.Contains(strings.Split(g.State, "+"), state)
}

// Health has a host for each node, whose Trouble is that of its OSD.
func (a *Admin) Health(ctx context.Context) (health platform.Health, err error) {
	// The OSDs are asked before the monitor, which goes on calling one up until it has missed it, or met its successor.
	for _, node := range a.Nodes {
		host := platform.HostHealth{Name: node}
		if !a.runs(a.osd(node)) {
			host.Trouble = "has no running OSD"
		} else if !a.active(a.osd(node)) {
			host.Trouble = "has an OSD that is not active yet"
		}
		health.Hosts = append(health.Hosts, host)
	}
	osds, err := a.osdMap(ctx)
	if err != nil {
		return health, err
	}
	health.Tolerates = osds.Pools[0].Size - osds.Pools[0].MinSize
	for id, osd := range osds.OSDs {
		if health.Hosts[id].Trouble == "" && (osd.Up == 0 || osd.In == 0) {
			health.Hosts[id].Trouble = "has an OSD that Ceph holds to be down or out"
		}
	}
	listed, err := query[struct {
		Groups []placementGroup `json:"pg_stats"`
	}](ctx, a, "pg ls")
	if err != nil {
		return health, err
	}
	groups := listed[0].Groups
	lacking := func(state string) string {
		n := len(slices.DeleteFunc(slices.Clone(groups), func(g placementGroup) bool { return g.is(state) && !g.is("stale") }))
		if n == 0 && len(groups) > 0 {
			return ""
		}
		return fmt.Sprintf("%d of Ceph's %d placement groups are not %s", n, len(groups), state)
	}
	health.Unavailable, health.Degraded = lacking("active"), lacking("clean")
	if len(groups) == 0 || slices.ContainsFunc(health.Hosts, func(h platform.HostHealth) bool { return h.Trouble != "" }) {
		return health, nil
	}
	// Also during a rebuild, so that the look that finds its end is a quick one.
	belong, err := a.belong(ctx, groups, osds)
	if err != nil || health.Degraded != "" {
		return health, err
	}
	// A report from before an OSD came back may well say clean.
	for _, g := range groups {
		if !slices.Equal(belong[g.ID], g.Acting) || slices.ContainsFunc(g.Acting, func(id int) bool { return osds.OSDs[id].UpFrom > g.Epoch }) {
			health.Degraded = "Ceph's placement group " + g.ID + " has not reported since its OSDs changed"
		}
	}
	return health, nil
}

type homes struct {
	key string
	up  map[string][]int
}

// belong gives the OSDs of each group, as the monitor has them now. It keeps what it has
// learnt as it goes, since on a busy machine one look may be too short to ask about all.
func (a *Admin) belong(ctx context.Context, groups []placementGroup, osds osdMap) (map[string][]int, error) {
	const atOnce = 4
	key, up := fmt.Sprint(osds, len(groups)), map[string][]int{}
	if known := a.homes.Load(); known != nil && known.key == key {
		up = maps.Clone(known.up)
	}
	unknown := slices.DeleteFunc(slices.Clone(groups), func(g placementGroup) bool { _, ok := up[g.ID]; return ok })
	for some := range slices.Chunk(unknown, atOnce) {
		var commands []string
		for _, g := range some {
			commands = append(commands, "pg map "+g.ID)
		}
		answers, err := query[struct{ Up []int }](ctx, a, commands...)
		if err != nil {
			return nil, err
		}
		for i, g := range some {
			up[g.ID] = answers[i].Up
		}
		a.homes.Store(&homes{key, maps.Clone(up)})
	}
	return up, nil
}

// Missed reports whether the monitor has marked a node's OSD as down.
func (a *Admin) Missed(ctx context.Context, node string) (bool, error) {
	osds, err := a.osdMap(ctx)
	return err == nil && osds.OSDs[slices.Index(a.Nodes, node)].Up == 0, err
}
