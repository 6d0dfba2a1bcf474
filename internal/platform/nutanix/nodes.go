package nutanix

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
)

// hosts reads all of the cluster's hosts, by id.
func (d *driver) hosts(ctx context.Context, c *Client) (map[string]cluster.Host, error) {
	query := Where("cluster/uuid", d.Settings["cluster"])
	query.Set("$orderby", "extId")
	listed, err := List[cluster.Host](ctx, c, hostsPath, query)
	hosts := map[string]cluster.Host{}
	for _, h := range listed {
		hosts[value(h.ExtId)] = h
	}
	return hosts, err
}

// nodes lists the fleet's nodes.
func (d *driver) nodes() []string {
	var nodes []string
	for _, key := range slices.Sorted(maps.Keys(d.Settings)) {
		if node, ok := strings.CutPrefix(key, "host."); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// nodeOf is the fleet's node that has a host's id, or "".
func (d *driver) nodeOf(id string) string {
	for key, host := range d.Settings {
		if node, ok := strings.CutPrefix(key, "host."); ok && host == id {
			return node
		}
	}
	return ""
}

// nameOf is a host's name in the plan, which a rename in Prism does not change, or else Prism's.
func (d *driver) nameOf(h cluster.Host) string {
	return cmp.Or(d.nodeOf(value(h.ExtId)), value(h.HostName), value(h.ExtId))
}

func each(names []string, do func(string) error) error {
	var all sync.WaitGroup
	errs := make([]error, len(names))
	for i, name := range names {
		all.Go(func() { errs[i] = do(name) })
	}
	all.Wait()
	return errors.Join(errs...)
}
