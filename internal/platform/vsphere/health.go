package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform"
)

// answerLimit is how long a host may take to tell the time before it counts as dead.
const answerLimit = 15 * time.Second

// Health looks at every host of the cluster, at the run's VMs and datastores, and at vSAN.
func (d *Driver) Health(ctx context.Context) (health platform.Health, err error) {
	err = d.do(ctx, func(s *session) error {
		health = platform.Health{}
		c, err := d.readCluster(ctx, s, "runtime.connectionState", "runtime.powerState", "runtime.inMaintenanceMode", "configManager.dateTimeSystem", "recentTask")
		if err != nil {
			return err
		}
		if health.Hosts, err = hostsHealth(ctx, s, c.hosts); err != nil {
			return err
		}
		// What a host in trouble cannot reach is no news, and must not count against a node that is away on purpose.
		serving := map[ref]string{}
		for _, host := range health.Hosts {
			if host.Trouble == "" && !host.InMaintenance {
				serving[c.hosts[host.Name].Self] = host.Name
			}
		}
		vms, err := d.readFleet(ctx, s, "runtime.connectionState", "runtime.host", "datastore")
		if err != nil {
			return err
		}
		used := map[string]ref{}
		for _, vm := range vms {
			maps.Copy(used, byID(vm.Datastore))
		}
		datastores, err := read[mo.Datastore](ctx, s, used, []string{"summary", "host"})
		if err != nil {
			return err
		}
		health.Unavailable = cmp.Or(unreachableVM(vms, serving), unreachableDatastore(datastores, serving))
		return d.addRedundancy(ctx, s, c, datastores, &health)
	})
	return health, err
}

func hostsHealth(ctx context.Context, s *session, hosts map[string]mo.HostSystem) ([]platform.HostHealth, error) {
	names := slices.Sorted(maps.Keys(hosts))
	healths, errs := make([]platform.HostHealth, len(names)), make([]error, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		healths[i] = platform.HostHealth{Name: name, InMaintenance: hosts[name].Runtime.InMaintenanceMode}
		all.Go(func() { healths[i].Trouble, errs[i] = trouble(ctx, s, hosts[name]) })
	}
	all.Wait()
	return healths, cmp.Or(cmp.Or(errs...), context.Cause(ctx))
}

// trouble asks the host itself for the time, because vCenter takes a minute to notice that one has died.
func trouble(ctx context.Context, s *session, host mo.HostSystem) (string, error) {
	switch {
	case host.Runtime.PowerState == types.HostSystemPowerStateStandBy:
		return platform.InStandby, nil
	case host.Runtime.ConnectionState == types.HostSystemConnectionStateNotResponding:
		return platform.NotResponding, nil
	case !connected(host) || host.ConfigManager.DateTimeSystem == nil:
		return platform.Disconnected, nil
	}
	changes, err := s.unfinished(ctx, host.RecentTask, enterTask, exitTask)
	if err != nil {
		return "", err
	}
	if len(changes) > 0 {
		return map[string]string{enterTask: "is entering maintenance", exitTask: "is leaving maintenance"}[changes[0].DescriptionId], nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	_, err = object.NewHostDateTimeSystem(s.Client.Client, *host.ConfigManager.DateTimeSystem).Query(ctx)
	if err == nil || loggedOut(err) {
		return "", err
	}
	return "does not answer: " + err.Error(), nil
}

func unreachableVM(vms map[string]mo.VirtualMachine, serving map[ref]string) string {
	for _, name := range slices.Sorted(maps.Keys(vms)) {
		now := vms[name].Runtime
		if now.ConnectionState != types.VirtualMachineConnectionStateConnected && (now.Host == nil || serving[*now.Host] != "") {
			return fmt.Sprintf("%s is %s", name, now.ConnectionState)
		}
	}
	return ""
}

func unreachableDatastore(datastores map[string]mo.Datastore, serving map[ref]string) string {
	for _, id := range slices.Sorted(maps.Keys(datastores)) {
		datastore := datastores[id]
		if !datastore.Summary.Accessible {
			return fmt.Sprintf("the datastore %s is inaccessible", datastore.Summary.Name)
		}
		for _, mount := range datastore.Host {
			if host := serving[mount.Key]; host != "" && mount.MountInfo.Accessible != nil && !*mount.MountInfo.Accessible {
				return fmt.Sprintf("%s cannot reach the datastore %s", host, datastore.Summary.Name)
			}
		}
	}
	return ""
}

// addRedundancy asks vSAN also when the run's disks are elsewhere, since a node that goes takes its share of vSAN along.
func (d *Driver) addRedundancy(ctx context.Context, s *session, c cluster, datastores map[string]mo.Datastore, health *platform.Health) error {
	onVSAN := slices.ContainsFunc(slices.Collect(maps.Values(datastores)), isVSAN)
	byVSAN := 0
	if c.hasVSAN() {
		if err := d.addVSANHealth(ctx, s, onVSAN, health); err != nil {
			return err
		}
		byVSAN = d.vsanTolerates(ctx, s)
	} else if !onVSAN {
		var err error
		if health.Unknown, err = d.foreignStorage(ctx, s, c); err != nil {
			return err
		}
	}
	byHA, _ := admission(c.config.DasConfig)
	health.Tolerates = min(weakest(byHA, byVSAN), len(c.hosts)-1)
	return nil
}

// weakest is the least of the numbers of failures that are above 0, or 1 if none is.
func weakest(levels ...int) int {
	if levels = slices.DeleteFunc(levels, func(level int) bool { return level <= 0 }); len(levels) == 0 {
		return 1
	}
	return slices.Min(levels)
}

// foreignStorage says why redundancy is unknown on a cluster without vSAN, or gives "" if no host holds any of the
// storage. Other makers' hyper-converged storage shows in its controller VMs, which cannot live on what they serve.
func (d *Driver) foreignStorage(ctx context.Context, s *session, c cluster) (string, error) {
	datastores, err := read[mo.Datastore](ctx, s, byID(c.datastores), []string{"host", "vm"})
	if err != nil {
		return "", err
	}
	residents := map[string]ref{}
	for _, datastore := range datastores {
		if len(datastore.Host) == 1 {
			maps.Copy(residents, byID(datastore.Vm))
		}
	}
	vms, err := read[mo.VirtualMachine](ctx, s, residents, guestProperties)
	if err != nil {
		return "", err
	}
	// One that is off counts: it may be the very reason why the storage is degraded.
	controllers := map[ref]string{}
	for _, vm := range d.strangers(slices.Collect(maps.Values(vms))) {
		controllers[*vm.Runtime.Host] = vm.Name
	}
	if len(controllers) < 2 {
		return "", nil
	}
	return fmt.Sprintf("%d hosts have a VM on their own disks, such as %s, as storage controllers do; vCenter knows the redundancy of vSAN alone",
		len(controllers), slices.Min(slices.Collect(maps.Values(controllers)))), nil
}
