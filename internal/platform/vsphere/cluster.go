package vsphere

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// cluster is the whole of it, whichever hosts the run uses.
type cluster struct {
	config types.ClusterConfigInfoEx
	// hosts has the run's by their names in the plan, and the others by their names in vCenter.
	hosts      map[string]mo.HostSystem
	datastores []ref
}

func (d *Driver) readCluster(ctx context.Context, s *session, hostProperties ...string) (c cluster, err error) {
	if c.hosts, err = d.readHosts(ctx, s, d.nodes(), hostProperties...); err != nil {
		return c, err
	}
	whole, err := readOne[mo.ClusterComputeResource](ctx, s, "the cluster", d.cluster, "configurationEx", "host", "datastore")
	if err != nil {
		return c, err
	}
	if config, ok := whole.ConfigurationEx.(*types.ClusterConfigInfoEx); ok {
		c.config = *config
	}
	c.datastores = whole.Datastore
	rest := byID(whole.Host)
	for _, host := range d.hosts {
		delete(rest, host.Value)
	}
	others, err := read[mo.HostSystem](ctx, s, rest, slices.Concat(hostProperties, []string{"name"}))
	for _, host := range others {
		c.hosts[host.Name] = host
	}
	return c, err
}

func (c cluster) hasVSAN() bool {
	return c.config.VsanConfigInfo != nil && isTrue(c.config.VsanConfigInfo.Enabled)
}

func (c cluster) hasESA() bool { return c.hasVSAN() && isTrue(c.config.VsanConfigInfo.VsanEsaEnabled) }

// runs tells whether every host has at least this release of ESXi. It needs the property summary.config.
func (c cluster) runs(major, minor int) bool {
	for _, host := range c.hosts {
		has := make([]int, 2)
		if product := host.Summary.Config.Product; product != nil {
			_, _ = fmt.Sscanf(product.Version, "%d.%d", &has[0], &has[1]) // what cannot be read counts as old
		}
		if slices.Compare(has, []int{major, minor}) < 0 {
			return false
		}
	}
	return true
}

// admission gives how many failed hosts HA keeps room for, or 0 if it keeps none, and a clause that says how.
func admission(ha types.ClusterDasConfigInfo) (hosts int, how string) {
	if !isTrue(ha.Enabled) || !isTrue(ha.AdmissionControlEnabled) {
		return 0, ""
	}
	level := ha.FailoverLevel
	switch policy := ha.AdmissionControlPolicy.(type) {
	case *types.ClusterFailoverResourcesAdmissionControlPolicy:
		level = policy.FailoverLevel
		how = fmt.Sprintf(", with %d%% of CPU and %d%% of memory reserved", policy.CpuFailoverResourcesPercent, policy.MemoryFailoverResourcesPercent)
	case *types.ClusterFailoverLevelAdmissionControlPolicy:
		level, how = policy.FailoverLevel, ", by slots"
	case *types.ClusterFailoverHostAdmissionControlPolicy:
		level, how = policy.FailoverLevel, fmt.Sprintf(", with %d set aside for failover", len(policy.FailoverHosts))
	}
	return max(int(level), 1), how // unset means 1
}

// describeHA says whether HA restarts a failed host's VMs, and what it sets aside for them.
func describeHA(ha types.ClusterDasConfigInfo) string {
	if !isTrue(ha.Enabled) {
		return "vSphere HA off"
	}
	text := "vSphere HA on" + hindrance(ha)
	if hosts, how := admission(ha); hosts > 0 {
		return fmt.Sprintf("%s; admission control for %d of the hosts failing%s", text, hosts, how)
	}
	return text + "; admission control off"
}

// hindrance is a clause that says why HA, though on, restarts nothing.
func hindrance(ha types.ClusterDasConfigInfo) string {
	switch {
	case ha.HostMonitoring == string(types.ClusterDasConfigInfoServiceStateDisabled):
		return ", but without host monitoring, so it restarts no VM"
	case ha.DefaultVmSettings != nil && ha.DefaultVmSettings.RestartPriority == string(types.ClusterDasVmSettingsRestartPriorityDisabled):
		return ", but by default it restarts no VM"
	}
	return ""
}
