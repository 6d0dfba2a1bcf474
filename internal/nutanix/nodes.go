package nutanix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/operations"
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

func stateOf(h cluster.Host) cluster.HypervisorState { return value(value(h.Hypervisor).State) }

// inMaintenance holds from the start of entering it to the end of leaving it.
func inMaintenance(h cluster.Host) bool {
	return strings.Contains(stateOf(h).GetName(), "MAINTENANCE") || value(value(h.ControllerVm).IsInMaintenanceMode)
}

// readNode gives a node's host and the path of its actions, if the operator allows those.
func (d *driver) readNode(ctx context.Context, node string) (c *Client, host cluster.Host, actions string, err error) {
	id, err := d.host(node)
	if err != nil {
		return nil, host, "", err
	}
	if !d.AllowNodeActions {
		return nil, host, "", errors.New("actions on a node need allow_node_actions = true")
	}
	if c, err = d.client(); err != nil {
		return nil, host, "", err
	}
	place := d.Settings["cluster"] + "/hosts/" + id
	host, _, err = get[cluster.Host](ctx, c, clustersPath+"/"+place)
	return c, host, "clustermgmt/v4.2/operations/clusters/" + place + "/$actions/", err
}

// EnterMaintenance unpins the fleet's VMs from the node, so that AHV can move
// them away. Anybody else's VM that cannot move fails it, and is not shut down.
func (d *driver) EnterMaintenance(ctx context.Context, node string) error {
	c, host, actions, err := d.readNode(ctx, node)
	if err != nil || stateOf(host) == cluster.HYPERVISORSTATE_ENTERED_MAINTENANCE_MODE {
		return err
	}
	vms, err := d.fleet(ctx, c)
	if err != nil {
		return err
	}
	var pinned []string
	for name, vm := range vms {
		if d.pinnedTo(vm) == node {
			pinned = append(pinned, name)
		}
	}
	d.mu.Lock()
	d.evacuated[node] = append(d.evacuated[node], pinned...)
	d.mu.Unlock()
	err = each(pinned, func(name string) error {
		_, err := d.unpin(ctx, name, "")
		return err
	})
	if err != nil {
		return err
	}
	spec := operations.NewEnterHostMaintenanceSpec()
	spec.ShouldRollbackOnFailure, spec.ShouldShutdownNonMigratableUvms = new(true), new(false)
	return c.do(ctx, http.MethodPost, actions+"enter-host-maintenance", "", spec)
}

// ExitMaintenance also brings back and pins the VMs that this driver let go from the node.
func (d *driver) ExitMaintenance(ctx context.Context, node string) error {
	c, host, actions, err := d.readNode(ctx, node)
	if err == nil && inMaintenance(host) {
		err = c.do(ctx, http.MethodPost, actions+"exit-host-maintenance", "", operations.NewHostMaintenanceCommonSpec())
	}
	if err != nil {
		return err
	}
	vms, err := d.fleet(ctx, c)
	if err != nil {
		return err
	}
	d.mu.Lock()
	away := slices.Compact(slices.Sorted(slices.Values(d.evacuated[node])))
	d.mu.Unlock()
	err = each(away, func(name string) error {
		switch vm := vms[name]; {
		case d.pinnedTo(vm) != "": // the blueprint has moved it since
			return nil
		case hostOf(vm) == "": // it is off
			return d.pin(ctx, name, node)
		}
		return d.Migrate(ctx, name, node)
	})
	if err == nil { // otherwise the next try must still know them
		d.mu.Lock()
		delete(d.evacuated, node)
		d.mu.Unlock()
	}
	return err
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

// Ready wants the cluster available, each host connected and done with any
// failover, and full fault tolerance. A host in maintenance is there on
// purpose, and excuses itself and the fault tolerance.
func (d *driver) Ready(ctx context.Context) error {
	c, err := d.client()
	if err != nil {
		return err
	}
	found, _, err := get[cluster.Cluster](ctx, c, clustersPath+"/"+d.Settings["cluster"])
	if err != nil {
		return err
	}
	state := value(found.Config)
	if state.IsAvailable != nil && !*state.IsAvailable {
		return errors.New("the cluster is not available")
	}
	if value(state.OperationMode) == cluster.OPERATIONMODE_READ_ONLY {
		return errors.New("the cluster is read-only")
	}
	hosts, err := d.hosts(ctx, c)
	if err != nil {
		return err
	}
	for _, node := range d.nodes() {
		if _, ok := hosts[d.Settings["host."+node]]; !ok {
			return fmt.Errorf("the cluster does not list %s", node)
		}
	}
	excused := false
	for _, h := range hosts {
		switch name := stateOf(h).GetName(); {
		case stateOf(h) == cluster.HYPERVISORSTATE_ENTERED_MAINTENANCE_MODE:
			excused = true
		case value(value(h.Hypervisor).AcropolisConnectionState) == cluster.ACROPOLISCONNECTIONSTATE_DISCONNECTED:
			return fmt.Errorf("%s is disconnected", value(h.HostName))
		case inMaintenance(h):
			return fmt.Errorf("%s is entering or leaving maintenance", value(h.HostName))
		case strings.HasPrefix(name, "HA_"):
			return fmt.Errorf("%s is in the state %s", value(h.HostName), name)
		}
	}
	if t := value(state.FaultToleranceState); !excused && t.CurrentMaxFaultTolerance != nil && *t.CurrentMaxFaultTolerance < value(t.DesiredMaxFaultTolerance) {
		return fmt.Errorf("the cluster can tolerate %d failures, and should tolerate %d", *t.CurrentMaxFaultTolerance, *t.DesiredMaxFaultTolerance)
	}
	return nil
}
