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

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"golang.org/x/sync/singleflight"

	"hcilab/internal/platform"
	"hcilab/internal/store"
)

// driver acts on one fleet. modules/nutanix gives it these settings:
//
//	cluster      the cluster's id
//	fleet        how the name of each VM begins, without the last dash
//	host.<node>  the host's id
//	pin.<node>   the id of the category that pins a VM to the host, if there is one
type driver struct {
	platform.Config
	client func() (*Client, error)

	policies      sync.Map // by node, the id of the policy that holds VMs there
	reads         singleflight.Group
	metResiliency atomic.Bool // whether Prism Element has ever told it
}

// NewDriver gives the driver of a fleet on Nutanix, which is also a platform.Observer and Surveyor.
// Missing credentials are an error of each call, so that a run without actions needs none.
func NewDriver(fleet platform.Config) (platform.Driver, error) {
	return NewDriverWith(fleet, os.Getenv)
}

// NewDriverWith is NewDriver with another source for the provider's variables.
func NewDriverWith(fleet platform.Config, getenv func(string) string) (platform.Driver, error) {
	if fleet.Settings["cluster"] == "" || !fleetName.MatchString(fleet.Settings["fleet"]) {
		return nil, errors.New("the platform's settings name no cluster or fleet; they come from modules/nutanix, which must be of the same release as hcilab")
	}
	connect := sync.OnceValues(func() (*Client, error) {
		settings, err := FromEnvironment(getenv)
		if err != nil {
			return nil, err
		}
		settings.Dial = fleet.Book.DialContext
		return NewClient(settings)
	})
	return &driver{Config: fleet, client: connect}, nil
}

func (d *driver) Close() error {
	if c, _ := d.client(); c != nil {
		c.http.CloseIdleConnections()
	}
	return nil
}

const changeTries = 8

// change does to a VM the action that decide picks for its present state, or nothing for "".
func (d *driver) change(ctx context.Context, name string, decide func(config.Vm) (action string, body any)) error {
	c, err := d.client()
	if err != nil {
		return err
	}
	id, ok := d.VMs[name]
	if !ok {
		return fmt.Errorf("%s is not a VM of this fleet", name)
	}
	var failure error
	for try := 1; ; try++ {
		vm, etag, err := get[config.Vm](ctx, c, vmsPath+"/"+id)
		if err != nil {
			return errors.Join(failure, fmt.Errorf("%s: %w", name, err))
		}
		// Also after a failure, since Prism or an earlier request may have done the same meanwhile.
		action, body := decide(vm)
		if action == "" {
			return nil
		}
		// A VM also changes by itself, as when Prism learns its address, and then the ETag is stale.
		// The ETag also keeps a request whose answer was lost from being carried out twice.
		if failure != nil && (try > changeTries || !isStale(failure) && !isOutage(failure)) {
			return failure
		}
		if err = c.do(ctx, http.MethodPost, vmsPath+"/"+id+"/$actions/"+action, etag, body); err == nil {
			return nil
		}
		failure = fmt.Errorf("%s: %s: %w", name, action, err)
		if store.Sleep(ctx, time.Duration(try-1)*time.Second/2) != nil {
			return failure
		}
	}
}

func (d *driver) PowerOff(ctx context.Context, vm string) error {
	return d.power(ctx, vm, config.POWERSTATE_OFF, "power-off")
}

func (d *driver) PowerOn(ctx context.Context, vm string) error {
	return d.power(ctx, vm, config.POWERSTATE_ON, "power-on")
}

func (d *driver) power(ctx context.Context, name string, state config.PowerState, action string) error {
	return d.change(ctx, name, func(vm config.Vm) (string, any) {
		if value(vm.PowerState) == state {
			return "", nil
		}
		return action, nil
	})
}

func (d *driver) host(node string) (string, error) {
	id, ok := d.Settings["host."+node]
	if !ok {
		return "", fmt.Errorf("%s is not a node of this fleet", node)
	}
	return id, nil
}

func hostOf(vm config.Vm) string { return value(value(vm.Host).ExtId) }

// fleet reads the fleet's VMs, by their names in the plan.
func (d *driver) fleet(ctx context.Context, c *Client) (map[string]config.Vm, error) {
	listed, err := List[config.Vm](ctx, c, vmsPath, namedFrom(d.Settings["fleet"]+"-"))
	vms := map[string]config.Vm{}
	for _, vm := range listed {
		if name := strings.TrimPrefix(value(vm.Name), d.Settings["fleet"]+"-"); d.VMs[name] == value(vm.ExtId) {
			vms[name] = vm
		}
	}
	return vms, err
}

// Locate gives for a VM that is off, and so has no host, the one on which it would start.
func (d *driver) Locate(ctx context.Context) (map[string]string, error) {
	c, err := d.client()
	if err != nil {
		return nil, err
	}
	hosts, err := d.hosts(ctx, c)
	if err != nil {
		return nil, err
	}
	vms, err := d.fleet(ctx, c)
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
