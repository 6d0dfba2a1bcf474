package vsphere

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/action"
	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/platform"
)

// inspection holds a vCenter against an order.
type inspection struct {
	*Driver
	platform.Order
	// classes has the nodes on which VMs start.
	classes map[string][]string
}

// Probes gives the checks that only vSphere needs.
func (d *Driver) Probes(o platform.Order) []checkup.Probe {
	i := inspection{d, o, o.Classes()}
	probe := func(name string, look func(context.Context, *session, *checkup.Notes) error) checkup.Probe {
		return checkup.Probe{Name: name, Look: func(ctx context.Context, n *checkup.Notes) error {
			return d.do(ctx, func(s *session) error { return look(ctx, s, n) })
		}}
	}
	return []checkup.Probe{
		probe("versions", i.versions), probe("privileges", i.privileges), probe("host-clocks", i.clocks),
		probe("network", i.network), probe("datastores", i.datastores), probe("policies", i.policies), probe("iops-limits", i.limits),
		probe("drs", i.drs), probe("vmotion", i.vmotion), probe("ha", i.ha), probe("image", i.image),
	}
}

// moves says that the blueprint sends VMs to other nodes.
func (i inspection) moves() bool { return i.Does(action.VMMigrate, action.NodeEnterMaintenance) }

// inPlay lists the nodes that VMs start on or may be sent to.
func (i inspection) inPlay() []string {
	if i.moves() {
		return i.nodes()
	}
	return slices.Sorted(maps.Keys(i.classes))
}

func (i inspection) versions(ctx context.Context, s *session, n *checkup.Notes) error {
	hosts, err := i.readHosts(ctx, s, i.nodes(), "summary.config")
	if err != nil {
		return err
	}
	var releases []string
	for _, host := range hosts {
		if product := host.Summary.Config.Product; product != nil {
			releases = append(releases, product.Version+" build "+product.Build)
		}
	}
	releases = distinct(releases)
	about := s.ServiceContent.About
	seen := fmt.Sprintf("vCenter %s build %s; ESXi %s", about.Version, about.Build, strings.Join(releases, ", "))
	if slices.ContainsFunc(append([]string{about.Version}, releases...), func(v string) bool { return !strings.HasPrefix(v, "8.") && !strings.HasPrefix(v, "9.") }) {
		n.Add(checkup.Warning, seen, "The provider supports only vSphere 8 and 9: upgrade, or prove this one with `hcilab doctor --canary`.")
	}
	if len(releases) > 1 {
		n.Add(checkup.Warning, "the hosts run different releases: "+strings.Join(releases, ", "), "Finish the upgrade, or the nodes' figures are not alike.")
	}
	n.Well("%s", seen)
	return nil
}

// clocks matter because a host stamps its own performance samples.
func (i inspection) clocks(ctx context.Context, s *session, n *checkup.Notes) error {
	const slack = 10 * time.Second
	hosts, err := i.readHosts(ctx, s, i.nodes(), "configManager.dateTimeSystem")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	n.Well("each host is within %s of vCenter", slack)
	offsets := make([]time.Duration, len(hosts))
	err = platform.Together(i.nodes(), func(node string) error {
		system, asked := hosts[node].ConfigManager.DateTimeSystem, s.now()
		if system == nil {
			return fmt.Errorf("%s does not tell its time", node)
		}
		told, err := object.NewHostDateTimeSystem(s.Client.Client, *system).Query(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", node, err)
		}
		// A slow answer is no offset.
		offsets[slices.Index(i.nodes(), node)] = max(told.Sub(s.now()), asked.Sub(*told))
		return nil
	})
	for at, node := range i.nodes() {
		if offsets[at] > slack {
			n.Add(checkup.Warning, fmt.Sprintf("%s is %s off vCenter's clock", node, offsets[at].Round(time.Second)), "Put the hosts on NTP, or the storage side's figures are out of step with the run's.")
		}
	}
	return err
}

func (i inspection) network(ctx context.Context, s *session, n *checkup.Notes) error {
	hosts, err := i.readHosts(ctx, s, i.inPlay(), "network")
	if err != nil {
		return err
	}
	for _, node := range i.inPlay() {
		if !holdsID(hosts[node].Network, i.Network.ID) {
			n.Add(checkup.FailedIf(i.classes[node] != nil), fmt.Sprintf("%s lacks the port group %q", node, i.Network.Name), "Add the port group to the host, or leave the host out of nodes.")
		}
	}
	n.Well("the port group %q is on %s", i.Network.Name, unit.Names(i.inPlay()))
	return nil
}

func (i inspection) datastores(ctx context.Context, s *session, n *checkup.Notes) error {
	for _, of := range i.Stores() {
		datastore, err := readOne[mo.Datastore](ctx, s, of.Name, datastoreOf(of), "summary", "host")
		if err != nil {
			return err
		}
		if mode := datastore.Summary.MaintenanceMode; !datastore.Summary.Accessible || mode != "" && mode != string(types.DatastoreSummaryMaintenanceModeStateNormal) {
			n.Add(checkup.Failed, fmt.Sprintf("%q is inaccessible or in maintenance", of.Name), "Mend it, or name another in storage.")
		}
		for _, node := range i.inPlay() {
			usable := slices.ContainsFunc(datastore.Host, func(m types.DatastoreHostMount) bool {
				info := m.MountInfo
				return m.Key == i.hosts[node] && info.AccessMode != string(types.HostMountModeReadOnly) &&
					(info.Mounted == nil || *info.Mounted) && (info.Accessible == nil || *info.Accessible)
			})
			needed := slices.ContainsFunc(i.classes[node], func(class string) bool { return i.Storage[class].ID == of.ID })
			if !usable && (needed || i.moves()) {
				n.Add(checkup.FailedIf(needed), fmt.Sprintf("%s cannot write to %q", node, of.Name), "Mount the datastore on the host, or leave the host out of nodes.")
			}
		}
		n.Well("%q (%s) is on each host that needs it", of.Name, datastore.Summary.Type)
	}
	return nil
}

func (i inspection) drs(ctx context.Context, s *session, n *checkup.Notes) error {
	c, err := i.readCluster(ctx, s)
	if err != nil {
		return err
	}
	on, ruled := isTrue(c.config.DrsConfig.Enabled), i.DRSRules
	automated := on && c.config.DrsConfig.DefaultVmBehavior == types.DrsBehaviorFullyAutomated
	mode := map[bool]string{true: "DRS is " + string(c.config.DrsConfig.DefaultVmBehavior), false: "DRS is off"}[on]
	if ruled && !on {
		n.Add(checkup.Warning, mode+", and the fleet's rules need its licence", "Set drs_rules = false if the cluster has none.")
	}
	if !i.DRSRules && automated {
		n.Add(checkup.Warning, mode+", and with drs_rules = false it may move the VMs during the run", "Set drs_rules = true, or DRS to manual.")
	}
	if i.Does(action.NodeEnterMaintenance) && !automated {
		n.Add(checkup.Warning, mode+", so maintenance waits until somebody moves other people's VMs off the host", "Make DRS fully automated, or move them first.")
	}
	n.Well("%s", mode)
	return nil
}

// vmotion only warns, since vCenter's flags do not cover every way of setting it up.
func (i inspection) vmotion(ctx context.Context, s *session, n *checkup.Notes) error {
	hosts, err := i.readHosts(ctx, s, i.inPlay(), "summary.config", "config.virtualNicManagerInfo")
	if err != nil {
		return err
	}
	without := slices.DeleteFunc(i.inPlay(), func(node string) bool {
		host := hosts[node]
		return host.Summary.Config.VmotionEnabled || host.Config != nil && host.Config.VirtualNicManagerInfo != nil &&
			slices.ContainsFunc(host.Config.VirtualNicManagerInfo.NetConfig, func(c types.VirtualNicManagerNetConfig) bool {
				return c.NicType == string(types.HostVirtualNicManagerNicTypeVmotion) && len(c.SelectedVnic) > 0
			})
	})
	if why := map[bool]string{true: "the blueprint moves VMs", false: "a VM that DRS starts elsewhere must be moved back"}[i.moves()]; len(without) > 0 {
		n.Add(checkup.Warning, fmt.Sprintf("vMotion is off on %s, and %s", unit.Names(without), why), "Enable vMotion on a VMkernel adapter of each host.")
	}
	n.Well("vMotion is enabled on %s", unit.Names(i.inPlay()))
	return nil
}

func (i inspection) ha(ctx context.Context, s *session, n *checkup.Notes) error {
	c, err := i.readCluster(ctx, s)
	if err != nil {
		return err
	}
	ha := c.config.DasConfig
	n.Well("%s", describeHA(ha))
	if i.Does(action.NodePowerOff) && (!isTrue(ha.Enabled) || hindrance(ha) != "") {
		n.Add(checkup.Warning, describeHA(ha)+", so the VMs of a node that is cut stay down until it is back", "Turn HA on, if the run is to show a restart elsewhere.")
	}
	if hosts, _ := admission(ha); hosts == 0 {
		return nil
	}
	switch policy := ha.AdmissionControlPolicy.(type) {
	case *types.ClusterFailoverHostAdmissionControlPolicy:
		for _, node := range i.inPlay() {
			if slices.Contains(policy.FailoverHosts, i.hosts[node]) {
				n.Add(checkup.FailedIf(i.classes[node] != nil), "HA keeps "+node+" for failover, so no VM may start there", "Leave that host out of nodes.")
			}
		}
	case *types.ClusterFailoverResourcesAdmissionControlPolicy:
		if i.ReserveMemory {
			return i.admits(ctx, s, policy.MemoryFailoverResourcesPercent, n)
		}
	case *types.ClusterFailoverLevelAdmissionControlPolicy:
		if i.ReserveMemory {
			n.Add(checkup.Warning, "HA admits VMs by slots, which the fleet's reserved memory makes larger for everybody", "Set reserve_memory = false, or let HA reserve a percentage.")
		}
	}
	return nil
}

// admits reckons as HA does, but for the VMs' overhead, from the memory that is reserved.
func (i inspection) admits(ctx context.Context, s *session, percent int32, n *checkup.Notes) error {
	whole, err := readOne[mo.ClusterComputeResource](ctx, s, "the cluster", i.cluster, "summary")
	if err != nil || whole.Summary == nil {
		return err
	}
	vms, err := i.readClusterVMs(ctx, s, "name", "runtime.powerState", "summary.config")
	left := float64(whole.Summary.GetComputeResourceSummary().TotalMemory) * float64(100-percent) / 100
	for _, vm := range vms {
		if vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn && !i.Owns(vm.Name) {
			left -= float64(int64(vm.Summary.Config.MemoryReservation) << 20)
		}
	}
	need := 0.0
	for _, bytes := range i.Memory() {
		need += float64(bytes)
	}
	if err == nil && need > left {
		n.Add(checkup.Warning, fmt.Sprintf("the fleet reserves %s of memory, and HA's admission control leaves %s", unit.Bytes(need), unit.Bytes(max(0, left))),
			"Set reserve_memory = false, or use fewer or smaller VMs.")
	}
	return err
}
