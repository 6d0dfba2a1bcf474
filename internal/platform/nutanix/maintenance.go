package nutanix

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/operations"
	prism "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"

	"hcilab/internal/platform"
)

// inventoryLag is the longest that Prism Central is taken to need to show a change of a host.
const inventoryLag = time.Minute

func stateOf(h cluster.Host) cluster.HypervisorState { return value(value(h.Hypervisor).State) }

// touchedByMaintenance holds from the start of entering it to the end of leaving it.
func touchedByMaintenance(h cluster.Host) bool {
	state := strings.ToLower(value(h.MaintenanceState))
	return strings.Contains(stateOf(h).GetName(), "MAINTENANCE") || value(value(h.ControllerVm).IsInMaintenanceMode) || state != "" && state != "normal"
}

// inMaintenance holds once it is entered. The API lists no values for maintenanceState.
func inMaintenance(h cluster.Host) bool {
	state := strings.ToLower(value(h.MaintenanceState))
	return stateOf(h) == cluster.HYPERVISORSTATE_ENTERED_MAINTENANCE_MODE && !strings.Contains(state, "entering") && !strings.Contains(state, "exit")
}

// upkeep takes one host into maintenance or out of it.
type upkeep struct {
	*Client
	node, cluster, host string
}

// upkeep fails unless the operator allows actions on nodes.
func (d *Driver) upkeep(node string) (upkeep, error) {
	id, err := d.host(node)
	if err != nil {
		return upkeep{}, err
	}
	if !d.AllowNodeActions {
		return upkeep{}, errors.New("actions on a node need allow_node_actions = true")
	}
	return upkeep{d.api, node, d.cluster, id}, d.api.broken
}

func (u upkeep) read(ctx context.Context) (cluster.Host, error) {
	host, _, err := get[cluster.Host](ctx, u.Client, clustersPath+"/"+u.cluster+"/hosts/"+u.host)
	return host, err
}

func (u upkeep) act(ctx context.Context, action string, spec any) error {
	return u.do(ctx, http.MethodPost, "clustermgmt/v4.2/operations/clusters/"+u.cluster+"/hosts/"+u.host+"/$actions/"+action, "", spec)
}

// shows waits for Prism Central's copy of the host, which lags behind the cluster's tasks.
func (u upkeep) shows(ctx context.Context, state func(cluster.Host) bool, otherwise string) error {
	return settle(ctx, func() (string, error) {
		host, err := u.read(ctx)
		if err != nil || state(host) {
			return "", err
		}
		return u.node + " " + otherwise, nil
	})
}

func titleOf(task prism.Task) string {
	return strings.ToLower(value(task.Operation) + " " + value(task.OperationDescription))
}

// concerns says whether a task may be this host's way into or out of maintenance. One that is queued may name no host yet.
func (u upkeep) concerns(task prism.Task) bool {
	if !strings.Contains(titleOf(task), "maintenance") {
		return false
	}
	var hosts []string
	for _, e := range task.EntitiesAffected {
		if rel := value(e.Rel); value(e.ExtId) == u.host || strings.HasSuffix(rel, "host") || strings.HasSuffix(rel, "node") {
			hosts = append(hosts, value(e.ExtId))
		}
	}
	return slices.Contains(hosts, u.host) || len(hosts) == 0 && (len(task.ClusterExtIds) == 0 || slices.Contains(task.ClusterExtIds, u.cluster))
}

// quiet waits out the tasks that concern the host, whoever began them and however they end.
func (u upkeep) quiet(ctx context.Context) error {
	tasks, err := u.unfinished(ctx)
	if err != nil {
		return err
	}
	entered, left := false, false
	for _, task := range tasks {
		if !u.concerns(task) {
			continue
		}
		err := u.await(ctx, value(task.ExtId))
		if _, failed := errors.AsType[*taskError](err); err != nil && !failed {
			return err
		}
		entered, left = entered || err == nil, left || strings.Contains(titleOf(task), "exit")
	}
	if !entered || left {
		return nil
	}
	// The API lists no names of tasks, so this one need not have been an entry, and may never show.
	limited, cancel := context.WithTimeout(ctx, inventoryLag)
	defer cancel()
	if err := u.shows(limited, touchedByMaintenance, "does not show its maintenance"); limited.Err() == nil {
		return err
	}
	return ctx.Err()
}

// EnterMaintenance unpins the fleet's VMs from the node, so that AHV can move
// them away. Anybody else's VM that cannot move fails it, and is not shut down.
func (d *Driver) EnterMaintenance(ctx context.Context, node string) error {
	u, err := d.upkeep(node)
	if err == nil {
		err = u.quiet(ctx)
	}
	if err != nil {
		return err
	}
	if host, err := u.read(ctx); err != nil || inMaintenance(host) {
		return err
	}
	vms, err := d.fleet(ctx)
	if err != nil {
		return err
	}
	var held []string
	for name, vm := range vms {
		if hostOf(vm) == u.host || slices.Contains(d.pinsOf(vm), node) {
			held = append(held, name)
		}
	}
	err = platform.Together(held, func(name string) error {
		_, err := d.unpin(ctx, name, "")
		return err
	})
	if err != nil {
		return err
	}
	spec := operations.NewEnterHostMaintenanceSpec()
	spec.ShouldRollbackOnFailure, spec.ShouldShutdownNonMigratableUvms = new(true), new(false)
	if err := u.act(ctx, "enter-host-maintenance", spec); err != nil {
		return err
	}
	return u.shows(ctx, inMaintenance, "is not in maintenance, though its task succeeded")
}

// ExitMaintenance takes the host out also if it cannot see the tasks, but then cannot say that it will stay out.
func (d *Driver) ExitMaintenance(ctx context.Context, node string) error {
	u, err := d.upkeep(node)
	if err != nil {
		return err
	}
	unsure := u.quiet(ctx)
	host, err := u.read(ctx)
	if err == nil && touchedByMaintenance(host) {
		if err = u.act(ctx, "exit-host-maintenance", operations.NewHostMaintenanceCommonSpec()); err == nil {
			err = u.shows(ctx, func(h cluster.Host) bool { return !touchedByMaintenance(h) }, "is still in maintenance, though its task succeeded")
		}
	}
	return errors.Join(err, about("cannot tell whether "+node+" is still entering maintenance", unsure))
}
