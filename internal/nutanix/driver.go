package nutanix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"

	"hcilab/internal/platform"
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

	mu        sync.Mutex
	evacuated map[string][]string // by node, the VMs that were unpinned for its maintenance
}

// NewDriver gives the driver of a fleet on Nutanix, which is also a platform.Observer.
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
		return NewClient(settings)
	})
	return &driver{Config: fleet, client: connect, evacuated: map[string][]string{}}, nil
}

func (d *driver) Close() error {
	if c, _ := d.client(); c != nil {
		c.http.HTTPClient.CloseIdleConnections()
	}
	return nil
}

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
	for try := 1; ; try++ {
		vm, etag, err := get[config.Vm](ctx, c, vmsPath+"/"+id)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		action, body := decide(vm)
		if action == "" {
			return nil
		}
		// A VM also changes by itself, as when Prism learns its address, and then the ETag is stale.
		if err = c.do(ctx, http.MethodPost, vmsPath+"/"+id+"/$actions/"+action, etag, body); err == nil {
			return nil
		} else if statusOf(err) != http.StatusPreconditionFailed || try == 5 {
			return fmt.Errorf("%s: %s: %w", name, action, err)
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

// Migrate takes the VM's pin off, moves it, and pins it to its new host.
func (d *driver) Migrate(ctx context.Context, name, node string) error {
	host, err := d.host(node)
	if err != nil {
		return err
	}
	was, err := d.unpin(ctx, name, node)
	if err != nil {
		return err
	}
	err = d.change(ctx, name, func(vm config.Vm) (string, any) {
		if hostOf(vm) == host {
			return "", nil
		}
		to := config.NewVmMigrateToHostParams()
		to.Host = config.NewHostReference()
		to.Host.ExtId = &host
		return "migrate-to-host", to
	})
	if err != nil {
		return errors.Join(err, d.pin(ctx, name, was))
	}
	return d.pin(ctx, name, node)
}

func (d *driver) host(node string) (string, error) {
	id, ok := d.Settings["host."+node]
	if !ok {
		return "", fmt.Errorf("%s is not a node of this fleet", node)
	}
	return id, nil
}

func hostOf(vm config.Vm) string { return value(value(vm.Host).ExtId) }

// pinnedTo is the node that a VM's category ties it to, or "".
func (d *driver) pinnedTo(vm config.Vm) string {
	for key, id := range d.Settings {
		if node, ok := strings.CutPrefix(key, "pin."); ok &&
			slices.ContainsFunc(vm.Categories, func(c config.CategoryReference) bool { return value(c.ExtId) == id }) {
			return node
		}
	}
	return ""
}

func (d *driver) pinCategory(node string) []config.CategoryReference {
	category := config.NewCategoryReference()
	category.ExtId = new(d.Settings["pin."+node])
	return []config.CategoryReference{*category}
}

// unpin frees a VM, unless it is pinned to the node keep, and gives the node that it was pinned to.
func (d *driver) unpin(ctx context.Context, name, keep string) (was string, err error) {
	err = d.change(ctx, name, func(vm config.Vm) (string, any) {
		if was = d.pinnedTo(vm); was == "" || was == keep {
			return "", nil
		}
		params := config.NewDisassociateVmCategoriesParams()
		params.Categories = d.pinCategory(was)
		return "disassociate-categories", params
	})
	return was, err
}

func (d *driver) pin(ctx context.Context, name, node string) error {
	if d.Settings["pin."+node] == "" {
		return nil
	}
	return d.change(ctx, name, func(vm config.Vm) (string, any) {
		if d.pinnedTo(vm) == node {
			return "", nil
		}
		params := config.NewAssociateVmCategoriesParams()
		params.Categories = d.pinCategory(node)
		return "associate-categories", params
	})
}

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
		if node := cmp.Or(value(hosts[hostOf(vm)].HostName), d.pinnedTo(vm)); node != "" {
			nodes[name] = node
		}
	}
	return nodes, nil
}
