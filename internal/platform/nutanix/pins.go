package nutanix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/policies"
)

// A VM is pinned by a category, which a host affinity policy names. The policy follows
// some time after the task that changes the category has ended.

// Migrate takes the VM's pin off, moves it, and pins it to its new host. A VM that is off has no host,
// and the pin alone decides where it starts.
func (d *Driver) Migrate(ctx context.Context, name, node string) error {
	host, err := d.host(node)
	if err != nil {
		return err
	}
	was, err := d.unpin(ctx, name, node)
	if err == nil {
		err = d.change(ctx, name, func(vm config.Vm) (string, any) {
			if hostOf(vm) == host || value(vm.PowerState) == config.POWERSTATE_OFF {
				return "", nil
			}
			to := config.NewVmMigrateToHostParams()
			to.Host = config.NewHostReference()
			to.Host.ExtId = &host
			return "migrate-to-host", to
		})
	}
	if err != nil {
		return errors.Join(err, d.pin(ctx, name, was))
	}
	return d.pin(ctx, name, node)
}

// pinsOf gives the nodes to which a VM's categories tie it.
func (d *Driver) pinsOf(vm config.Vm) (nodes []string) {
	for node, id := range d.pinIDs {
		if slices.ContainsFunc(vm.Categories, func(c config.CategoryReference) bool { return value(c.ExtId) == id }) {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// pinnedTo is the first of those, or "".
func (d *Driver) pinnedTo(vm config.Vm) string { return append(d.pinsOf(vm), "")[0] }

func (d *Driver) pinCategories(nodes ...string) (categories []config.CategoryReference) {
	for _, node := range nodes {
		category := config.NewCategoryReference()
		category.ExtId = new(d.pinIDs[node])
		categories = append(categories, *category)
	}
	return categories
}

// unpin frees a VM from every node but keep, and gives the node that it was pinned to.
func (d *Driver) unpin(ctx context.Context, name, keep string) (was string, err error) {
	holders := map[string]bool{}
	err = d.change(ctx, name, func(vm config.Vm) (string, any) {
		holders[d.nodeOf(hostOf(vm))] = true // an earlier process may just have taken that category off
		pins := slices.DeleteFunc(d.pinsOf(vm), func(node string) bool { return node == keep })
		if len(pins) == 0 {
			return "", nil
		}
		for _, node := range pins {
			was, holders[node] = node, true
		}
		params := config.NewDisassociateVmCategoriesParams()
		params.Categories = d.pinCategories(pins...)
		return "disassociate-categories", params
	})
	for node := range holders {
		if err == nil && node != keep && d.pinIDs[node] != "" {
			err = settle(ctx, func() (string, error) {
				states, err := d.compliance(ctx, node)
				if _, held := states[d.VMs[name]]; !held {
					return "", err
				}
				return fmt.Sprintf("the affinity policy of %s still holds %s", node, name), err
			})
		}
	}
	return was, err
}

// pin returns when the node's policy holds the VM, unless its group is to stay free.
func (d *Driver) pin(ctx context.Context, name, node string) error {
	if group := name[:max(strings.LastIndex(name, "-"), 0)]; d.pinIDs[node] == "" || d.unpinned[group] != "" {
		return nil
	}
	off := false
	err := d.change(ctx, name, func(vm config.Vm) (string, any) {
		if off = value(vm.PowerState) == config.POWERSTATE_OFF; slices.Contains(d.pinsOf(vm), node) {
			return "", nil
		}
		params := config.NewAssociateVmCategoriesParams()
		params.Categories = d.pinCategories(node)
		return "associate-categories", params
	})
	if err != nil {
		return err
	}
	return settle(ctx, func() (string, error) {
		states, err := d.compliance(ctx, node)
		switch state, listed := states[d.VMs[name]]; {
		case !listed:
			return fmt.Sprintf("the affinity policy of %s has not taken in %s", node, name), err
		case state.Kind == compliant || off && state.Kind != pending: // one that is off has no host to be judged by
			return "", nil
		default:
			return fmt.Sprintf("%s does not comply with the affinity policy of %s: %s", name, node, state), nil
		}
	})
}

const (
	compliant = "vmm.v4.ahv.policies.CompliantVmHostAffinityPolicy"
	pending   = "vmm.v4.ahv.policies.PendingVmHostAffinityPolicy"
)

// complianceStatus is decoded by hand, since the SDK fails on a reason that is newer than it is.
type complianceStatus struct {
	Kind   string `json:"$objectType"`
	Reason struct {
		Kind string `json:"$objectType"`
	} `json:"nonComplianceReason"`
}

func (s complianceStatus) String() string {
	return strings.TrimSpace(strings.ReplaceAll(s.Kind+" "+s.Reason.Kind, "vmm.v4.ahv.policies.", ""))
}

// compliance gives, by id, the VMs that a node's policy has taken in. Prism allows two such reads a second,
// so those who ask at the same time share one.
func (d *Driver) compliance(ctx context.Context, node string) (map[string]complianceStatus, error) {
	return shared(ctx, d, "compliance "+node, func(ctx context.Context) (map[string]complianceStatus, error) {
		policy, err := d.policy(ctx, node)
		if err != nil {
			return nil, err
		}
		listed, err := List[struct {
			ExtID            string
			ComplianceStatus complianceStatus
		}](ctx, d.api, pinsPath+"/"+policy+"/vm-compliance-states", nil)
		states := map[string]complianceStatus{}
		for _, vm := range listed {
			states[vm.ExtID] = vm.ComplianceStatus
		}
		return states, err
	})
}

// policy finds the id of the policy that names a node's category.
func (d *Driver) policy(ctx context.Context, node string) (string, error) {
	if id, ok := d.policies.Load(node); ok {
		return id.(string), nil
	}
	all, err := shared(ctx, d, "policies", func(ctx context.Context) ([]policies.VmHostAffinityPolicy, error) {
		return List[policies.VmHostAffinityPolicy](ctx, d.api, pinsPath, nil)
	})
	if err != nil {
		return "", err
	}
	for _, p := range all {
		if slices.ContainsFunc(p.VmCategories, func(c policies.CategoryReference) bool { return value(c.ExtId) == d.pinIDs[node] }) {
			d.policies.Store(node, value(p.ExtId))
			return value(p.ExtId), nil
		}
	}
	return "", fmt.Errorf("the fleet's affinity policy for %s is gone; apply again to make it anew", node)
}

// shared makes one read for all who want it meanwhile. It does not end with the first of them.
func shared[T any](ctx context.Context, d *Driver, key string, read func(context.Context) (T, error)) (none T, _ error) {
	select {
	case result := <-d.reads.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleLimit)
		defer cancel()
		return read(ctx)
	}):
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
