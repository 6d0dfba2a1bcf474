package nutanix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"golang.org/x/sync/singleflight"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/retry"
)

// Driver acts on one fleet. It is also a platform.Observer and Surveyor.
type Driver struct {
	platform.Config
	api *Client

	// These are the settings that modules/nutanix gives.
	cluster  string            // its id
	prefix   string            // how the name of each VM begins, without the last dash
	hostIDs  map[string]string // by node
	pinIDs   map[string]string // by node, the category that pins a VM to the host, if there is one
	unpinned map[string]string // has the groups that never get such a category

	policies      sync.Map // by node, the id of the policy that holds VMs there
	reads         singleflight.Group
	metResiliency atomic.Bool // whether Prism Element has ever told it
}

// NewDriver gives the driver of a fleet on Nutanix.
// Missing credentials are an error of each call, so that a run without actions needs none.
func NewDriver(fleet platform.Config) (platform.Driver, error) {
	return NewDriverWith(fleet, os.Getenv)
}

// NewDriverWith is NewDriver with another source for the provider's variables.
func NewDriverWith(fleet platform.Config, getenv func(string) string) (platform.Driver, error) {
	d := &Driver{
		Config: fleet, cluster: fleet.Settings["cluster"], prefix: fleet.Settings["fleet"], hostIDs: fleet.Prefixed("host."),
		pinIDs: fleet.Prefixed("pin."), unpinned: fleet.Prefixed("unpinned."),
	}
	if d.cluster == "" || !fleetName.MatchString(d.prefix) {
		return nil, errors.New("the platform's settings name no cluster or fleet; they come from modules/nutanix, which must be of the same release as hcilab")
	}
	settings, err := FromEnvironment(getenv)
	if err == nil {
		settings.Book = fleet.Book
		d.api, err = NewClient(settings)
	}
	if err != nil {
		d.api = &Client{http: &http.Client{}, broken: err}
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

func (d *Driver) Close() error {
	d.api.http.CloseIdleConnections()
	return nil
}

func (d *Driver) vmID(name string) (string, error) {
	id, ok := d.VMs[name]
	if !ok {
		return "", fmt.Errorf("%s is not a VM of this fleet", name)
	}
	return id, d.api.broken
}

const changeTries = 8

// change does to a VM the verb that decide picks for its present state, or nothing for "".
func (d *Driver) change(ctx context.Context, name string, decide func(config.Vm) (verb string, body any)) error {
	id, err := d.vmID(name)
	if err != nil {
		return err
	}
	var failure error
	tries := 0
	return retry.Slowing(300*time.Millisecond, 4*time.Second).Do(ctx, func() error {
		vm, etag, err := get[config.Vm](ctx, d.api, vmsPath+"/"+id)
		if err != nil {
			return backoff.Permanent(errors.Join(failure, about(name, err)))
		}
		// Also after a failure, since Prism or an earlier request may have done the same meanwhile.
		verb, body := decide(vm)
		if verb == "" {
			return nil
		}
		// A VM also changes by itself, as when Prism learns its address, and then the ETag is stale.
		// The ETag also keeps a request whose answer was lost from being carried out twice.
		if tries++; failure != nil && (tries > changeTries || !isStale(failure) && !isOutage(failure)) {
			return backoff.Permanent(failure)
		}
		failure = about(name+": "+verb, d.api.do(ctx, http.MethodPost, vmsPath+"/"+id+"/$actions/"+verb, etag, body))
		return failure
	})
}

func (d *Driver) PowerOff(ctx context.Context, vm string) error {
	return d.power(ctx, vm, config.POWERSTATE_OFF, "power-off")
}

func (d *Driver) PowerOn(ctx context.Context, vm string) error {
	return d.power(ctx, vm, config.POWERSTATE_ON, "power-on")
}

func (d *Driver) power(ctx context.Context, name string, state config.PowerState, verb string) error {
	return d.change(ctx, name, func(vm config.Vm) (string, any) {
		if value(vm.PowerState) == state {
			return "", nil
		}
		return verb, nil
	})
}

func (d *Driver) host(node string) (string, error) {
	id, ok := d.hostIDs[node]
	if !ok {
		return "", fmt.Errorf("%s is not a node of this fleet", node)
	}
	return id, nil
}

func hostOf(vm config.Vm) string { return value(value(vm.Host).ExtId) }

// fleet reads the fleet's VMs, by their names in the plan.
func (d *Driver) fleet(ctx context.Context) (map[string]config.Vm, error) {
	listed, err := List[config.Vm](ctx, d.api, vmsPath, namedFrom(d.prefix+"-"))
	vms := map[string]config.Vm{}
	for _, vm := range listed {
		if name := strings.TrimPrefix(value(vm.Name), d.prefix+"-"); d.VMs[name] == value(vm.ExtId) {
			vms[name] = vm
		}
	}
	return vms, err
}

// Locate gives for a VM that is off, and so has no host, the one on which it would start.
func (d *Driver) Locate(ctx context.Context) (map[string]string, error) {
	hosts, err := d.hosts(ctx)
	if err != nil {
		return nil, err
	}
	vms, err := d.fleet(ctx)
	if err != nil {
		return nil, err
	}
	nodes := map[string]string{}
	for name, vm := range vms {
		if node := cmp.Or(d.nameOf(hosts[hostOf(vm)]), d.pinnedTo(vm)); node != "" {
			nodes[name] = node
		}
	}
	return nodes, nil
}
