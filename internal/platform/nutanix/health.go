package nutanix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"

	"hcilab/internal/platform"
)

// Health takes the hosts from Prism Central, and the data's resiliency from the cluster itself: the fault
// tolerance in the v4 API is the configured one, and stays the same through a failure.
func (d *Driver) Health(ctx context.Context) (platform.Health, error) {
	found, _, err := get[cluster.Cluster](ctx, d.api, clustersPath+"/"+d.cluster)
	if err != nil {
		return platform.Health{}, err
	}
	hosts, err := d.hosts(ctx)
	if err != nil {
		return platform.Health{}, err
	}
	health := platform.Health{Unavailable: unavailable(value(found.Config)), Degraded: changing(found)}
	if health.Tolerates, err = d.tolerates(ctx, value(found.Config)); err != nil {
		return platform.Health{}, err
	}
	var controllers map[string]controller
	if health.Unavailable == "" {
		shortfall, err := d.shortfall(ctx, health.Tolerates)
		switch {
		case err == nil:
			d.metResiliency.Store(true)
			health.Degraded = cmp.Or(shortfall, health.Degraded)
			// Without them, a controller that is down still shows in the resiliency.
			if controllers, err = d.controllers(ctx); isOutage(err) {
				return platform.Health{}, err
			}
		case isOutage(err) || statusOf(err) == http.StatusInternalServerError && d.metResiliency.Load():
			// A cluster that has fallen silent must not pass for one that never tells.
			return platform.Health{}, about("the cluster does not tell its resiliency", err)
		default:
			health.Unknown = "the cluster's live resiliency cannot be read: " + err.Error()
		}
	}
	health.Hosts = d.hostHealth(found, hosts, controllers)
	return health, nil
}

func unavailable(config cluster.ClusterConfigReference) string {
	switch {
	case config.IsAvailable != nil && !*config.IsAvailable:
		return "the cluster is not available"
	case value(config.OperationMode) == cluster.OPERATIONMODE_READ_ONLY:
		return "the cluster is read-only"
	}
	return ""
}

// changing says what the cluster is going through that costs it redundancy.
func changing(found cluster.Cluster) string {
	config := value(found.Config)
	switch mode, t := config.OperationMode, value(config.FaultToleranceState); {
	case mode != nil && *mode != cluster.OPERATIONMODE_NORMAL:
		return "the cluster is in the mode " + mode.GetName()
	case value(found.UpgradeStatus) == cluster.UPGRADESTATUS_UPGRADING:
		return "the cluster is being upgraded, which restarts its controller VMs"
	case t.CurrentMaxFaultTolerance != nil && *t.CurrentMaxFaultTolerance < value(t.DesiredMaxFaultTolerance):
		return fmt.Sprintf("the cluster can tolerate %d failures, and should tolerate %d", *t.CurrentMaxFaultTolerance, *t.DesiredMaxFaultTolerance)
	}
	return ""
}

// tolerates is the cluster's configured tolerance, or less if anybody's container keeps too few copies for it.
// A container with a single copy is meant to go with its node, and does not count.
func (d *Driver) tolerates(ctx context.Context, config cluster.ClusterConfigReference) (int, error) {
	nodes := max(0, int(value(config.RedundancyFactor))-1)
	if configured := value(config.FaultToleranceState).CurrentMaxFaultTolerance; configured != nil {
		nodes = *configured
	}
	if nodes < 2 {
		return nodes, nil
	}
	containers, err := List[cluster.StorageContainer](ctx, d.api, containersPath, Where("clusterExtId", d.cluster))
	for _, container := range containers {
		if copies := value(container.ReplicationFactor); copies > 1 {
			nodes = min(nodes, copies-1)
		}
	}
	return nodes, err
}

// hostHealth has each host that Prism Central lists, that the cluster counts as its own, or that the fleet uses.
func (d *Driver) hostHealth(found cluster.Cluster, hosts map[string]cluster.Host, controllers map[string]controller) []platform.HostHealth {
	byID := map[string]platform.HostHealth{}
	const missing = "is not among the cluster's hosts in Prism Central"
	for _, member := range value(found.Nodes).NodeList {
		byID[value(member.NodeUuid)] = platform.HostHealth{Name: "the host " + value(member.NodeUuid), Trouble: missing}
	}
	for _, node := range d.nodes() {
		byID[d.hostIDs[node]] = platform.HostHealth{Name: node, Trouble: missing}
	}
	for id, h := range hosts {
		byID[id] = platform.HostHealth{Name: d.nameOf(h), Trouble: troubleOf(h, controllers[id]), InMaintenance: inMaintenance(h)}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b platform.HostHealth) int { return strings.Compare(a.Name, b.Name) })
}

// troubleOf lets only states pass that are known to be good.
func troubleOf(h cluster.Host, cvm controller) string {
	switch connection, state := value(value(h.Hypervisor).AcropolisConnectionState), stateOf(h); {
	case connection == cluster.ACROPOLISCONNECTIONSTATE_DISCONNECTED:
		return platform.Disconnected
	case connection != cluster.ACROPOLISCONNECTIONSTATE_CONNECTED:
		return "is not known to be connected"
	case value(h.IsDegraded):
		return "is marked as degraded"
	case h.NodeStatus != nil && *h.NodeStatus != cluster.NODESTATUS_NORMAL:
		return "has the status " + h.NodeStatus.GetName()
	case inMaintenance(h): // which shuts its controller VM down
		return ""
	case state == cluster.HYPERVISORSTATE_ACROPOLIS_NORMAL && value(value(h.ControllerVm).IsInMaintenanceMode):
		return "has its controller VM in maintenance"
	case touchedByMaintenance(h):
		return "is entering or leaving maintenance"
	case state != cluster.HYPERVISORSTATE_ACROPOLIS_NORMAL && state != cluster.HYPERVISORSTATE_RESERVED_FOR_HA_FAILOVER:
		return "is in the state " + state.GetName()
	case cvm.PowerState != "" && !strings.EqualFold(cvm.PowerState, "on"):
		return "has a controller VM that is " + strings.ToLower(cvm.PowerState)
	}
	return ""
}
