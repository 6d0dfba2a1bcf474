// Package vsphere acts on a run's VMs and hosts through vCenter, and observes them.
package vsphere

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/vim25/types"
	"golang.org/x/sync/semaphore"

	"hcilab/internal/action"
	"hcilab/internal/platform"
)

// Keys of platform.Config.Settings. The values are managed object ids.
const (
	clusterSetting = "cluster"
	hostSetting    = "host." // and the node's name
)

// callLimit bounds a call that should answer at once, so that a vCenter or host that hangs reads as one that is down.
const callLimit = time.Minute

type ref = types.ManagedObjectReference

// Driver is a platform.Driver, Surveyor and Observer.
type Driver struct {
	// Now is the clock by which refused logins are paced.
	Now func() time.Time

	book    *platform.AddressBook
	cluster ref
	hosts   map[string]ref    // by node
	uuids   map[string]string // by VM

	// turn guards current, loggedIn and refused. It is no mutex, so that a caller can give up waiting.
	turn     *semaphore.Weighted
	current  *session
	loggedIn bool
	refused  refusal

	// leaving holds the nodes that are on their way into maintenance.
	leaving    sync.Map
	evacuation sync.Mutex

	downtime downtime
}

var _ interface {
	platform.Driver
	platform.Surveyor
	platform.Observer
} = (*Driver)(nil)

// NewDriver takes the fleet as modules/vsphere describes it. It contacts nothing.
func NewDriver(config platform.Config) (platform.Driver, error) {
	d := &Driver{
		Now:     time.Now,
		book:    config.Book,
		cluster: ref{Type: "ClusterComputeResource", Value: config.Settings[clusterSetting]},
		hosts:   map[string]ref{},
		uuids:   config.VMs,
		turn:    semaphore.NewWeighted(1),
	}
	for node, id := range config.Prefixed(hostSetting) {
		d.hosts[node] = ref{Type: "HostSystem", Value: id}
	}
	if d.cluster.Value == "" || len(d.hosts) == 0 {
		return nil, errors.New("the vSphere settings lack the cluster or its hosts; use an hcilab from the modules' release")
	}
	return d, nil
}

// Actions leaves the nodes' power to their BMCs.
func (d *Driver) Actions() platform.Actions {
	return platform.Actions{
		action.VMPowerOff:           platform.Plain(d.PowerOff),
		action.VMPowerOn:            platform.Plain(d.PowerOn),
		action.VMMigrate:            d.Migrate,
		action.VMSnapshot:           d.Snapshot,
		action.NodeEnterMaintenance: platform.Plain(d.EnterMaintenance),
		action.NodeExitMaintenance:  platform.Plain(d.ExitMaintenance),
	}
}

func (d *Driver) nodes() []string { return slices.Sorted(maps.Keys(d.hosts)) }
