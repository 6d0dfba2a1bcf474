package platform

import (
	"context"
	"errors"
	"sync"
)

// Actions is what a platform can do, by the names in package action. Beyond what the table says:
//
//   - vm_migrate puts a VM on a node, running or not, and ties it there as firmly as the fleet's VMs are tied.
//   - vm_snapshot does nothing if the VM has a snapshot of that name.
//   - node_enter_maintenance keeps no list of the VMs that it moves: the caller brings them back.
//   - node_exit_maintenance is nil only when the node is out and no entry, whoever began it, is under way.
//   - node_power_off and node_power_on are for a platform that switches nodes itself, without a BMC.
type Actions map[string]Deed

// Deed does an action to one VM or node. with is a migration's node, or a snapshot's name.
type Deed func(ctx context.Context, target, with string) error

// Plain makes a Deed of what needs only its target.
func Plain(do func(ctx context.Context, target string) error) Deed {
	return func(ctx context.Context, target, _ string) error { return do(ctx, target) }
}

// Together does something to all the names at once, and joins the errors.
func Together(names []string, do func(name string) error) error {
	var all sync.WaitGroup
	errs := make([]error, len(names))
	for i, name := range names {
		all.Go(func() { errs[i] = do(name) })
	}
	all.Wait()
	return errors.Join(errs...)
}
