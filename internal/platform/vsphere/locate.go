package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// Whereabouts is what the provider cannot tell of a cluster.
type Whereabouts struct {
	// Datacenter is its name, or its path if it is in a folder.
	Datacenter string `json:"datacenter"`
	// Nodes names the hosts that can run VMs now, sorted.
	Nodes []string `json:"nodes"`
}

// FindCluster looks for a cluster as the provider does: in one datacenter or, for "", in each.
func FindCluster(ctx context.Context, datacenter, name string) (Whereabouts, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	s, err := new(Driver).login(ctx)
	if err != nil {
		return Whereabouts{}, err
	}
	defer s.Logout(ctx) //nolint:errcheck // the session expires by itself
	finder := find.NewFinder(s.Client.Client)
	datacenters, err := finder.DatacenterList(ctx, cmp.Or(datacenter, "*"))
	if err != nil {
		return Whereabouts{}, err
	}
	var found Whereabouts
	var cluster *object.ClusterComputeResource
	var matches, others []string
	for _, dc := range datacenters {
		// A search that matches nothing is an error, and one by a whole path succeeds from any datacenter.
		named, err := finder.SetDatacenter(dc).ClusterComputeResourceList(ctx, name)
		if _, none := err.(*find.NotFoundError); err != nil && !none { //nolint:errorlint // never wrapped
			return found, err
		}
		for _, c := range named {
			if strings.HasPrefix(c.InventoryPath, dc.InventoryPath+"/") {
				cluster, found.Datacenter, matches = c, strings.TrimPrefix(dc.InventoryPath, "/"), append(matches, c.InventoryPath)
			}
		}
		all, _ := finder.ClusterComputeResourceList(ctx, "*") // only for the message
		for _, c := range all {
			others = append(others, c.InventoryPath)
		}
	}
	if len(matches) == 0 {
		return found, fmt.Errorf("no cluster is named %q; vCenter has: %s", name, cmp.Or(strings.Join(others, ", "), "none that this user may view"))
	} else if len(matches) > 1 {
		return found, fmt.Errorf("%d clusters are named %q; set cluster to one of: %s", len(matches), name, strings.Join(matches, ", "))
	}
	if strings.Contains(found.Datacenter, "/") {
		found.Datacenter = "/" + found.Datacenter
	}
	found.Nodes, err = usableHosts(ctx, s, cluster.Reference())
	return found, err
}

func usableHosts(ctx context.Context, s *session, cluster ref) ([]string, error) {
	var members mo.ClusterComputeResource
	var hosts []mo.HostSystem
	err := s.RetrieveOne(ctx, cluster, []string{"host"}, &members)
	if err == nil && len(members.Host) > 0 {
		err = s.Retrieve(ctx, members.Host, []string{"name", "runtime.connectionState", "runtime.powerState", "runtime.inMaintenanceMode"}, &hosts)
	}
	names := []string{}
	for _, host := range hosts {
		if connected(host) && host.Runtime.PowerState == types.HostSystemPowerStatePoweredOn && !host.Runtime.InMaintenanceMode {
			names = append(names, host.Name)
		}
	}
	slices.Sort(names)
	return names, err
}
