package nutanix

import (
	"cmp"
	"context"
	"maps"
	"slices"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
)

func hostsOf[T any](ctx context.Context, c *Client, clusterID string) ([]T, error) {
	query := Where("cluster/uuid", clusterID)
	query.Set("$orderby", "extId")
	return List[T](ctx, c, hostsPath, query)
}

// hosts reads all of the cluster's hosts, by id.
func (d *Driver) hosts(ctx context.Context) (map[string]cluster.Host, error) {
	listed, err := hostsOf[cluster.Host](ctx, d.api, d.cluster)
	hosts := map[string]cluster.Host{}
	for _, h := range listed {
		hosts[value(h.ExtId)] = h
	}
	return hosts, err
}

// nodes lists the fleet's nodes.
func (d *Driver) nodes() []string { return slices.Sorted(maps.Keys(d.hostIDs)) }

// nodeOf is the fleet's node that has a host's id, or "".
func (d *Driver) nodeOf(id string) string {
	for node, host := range d.hostIDs {
		if host == id {
			return node
		}
	}
	return ""
}

// nameOf is a host's name in the plan, which a rename in Prism does not change, or else Prism's.
func (d *Driver) nameOf(h cluster.Host) string {
	return cmp.Or(d.nodeOf(value(h.ExtId)), value(h.HostName), value(h.ExtId))
}
