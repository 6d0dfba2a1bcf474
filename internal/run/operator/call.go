package operator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// awaitStart waits for a step to start, and answers if the fleet calls for hcilab first.
func (o *Operator) awaitStart(ctx context.Context, step int) (start *record.Start, err error) {
	answered := false
	err = polling.Until(ctx, func() (found bool, err error) {
		if start, err = record.Optional[record.Start](ctx, o.Run, record.StartKey(step)); start != nil || err != nil || answered {
			return start != nil, err
		}
		call, err := record.Optional[record.Call](ctx, o.Run, record.CallKey(step))
		if answered = call != nil; answered {
			err = o.answer(ctx, step)
		}
		return false, err
	})
	return start, err
}

// answer lets a step start, once its VMs are in place and the cluster is ready for its actions.
func (o *Operator) answer(ctx context.Context, step int) error {
	// The fleet waits for timeouts.arrival, and this cause is the better one to fail with.
	patience := plan.Seconds(o.Run.Plan.Timeouts.ArrivalS) * 3 / 4
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if step == 0 {
		if err := o.place(limited); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(o.Run.Plan.Steps[step].Actions, takesNodes) {
		notice := time.AfterFunc(lookLimit, func() { o.Say("The next step takes nodes away; waiting for the cluster to be ready.") })
		defer notice.Stop()
		if _, err := o.gate.awaitReady(limited); err != nil {
			return fmt.Errorf("the step takes nodes away, and the cluster was not ready within %s: %w", patience, err)
		}
	}
	return store.PutJSON(ctx, o.Run.Store, record.AnswerKey(step), record.Call{At: o.Run.Store.Now().UTC()})
}

// place brings back the VMs that the platform has moved since they were made.
func (o *Operator) place(ctx context.Context) error {
	var where map[string]string
	err := o.site.broken
	if err == nil {
		err = persistent.For(checkPatience).Do(ctx, func() (err error) {
			where, err = o.observer.locate(ctx)
			return err
		})
	}
	if err != nil && o.site.config.MustPlace {
		return fmt.Errorf("the VMs have yet to be put on their nodes, and the platform cannot be asked where they are: %w", err)
	} else if err != nil {
		o.Say(fmt.Sprintf("The run starts without a check that each VM is on its node: %v", err))
		return nil
	}
	strays := map[string]string{}
	for _, vm := range o.Run.Plan.VMs() {
		if at := where[vm.Name]; at != "" && at != vm.Node {
			strays[vm.Name] = vm.Node
		}
	}
	if len(strays) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(strays))
	o.Say(fmt.Sprintf("Moving %s back to the planned node before the run.", unit.Names(names)))
	if err := all(ctx, names, func(ctx context.Context, vm string) error { return o.site.moveTo(ctx, vm, strays[vm], movePatience) }); err != nil {
		return fmt.Errorf("a VM is not on its planned node, and cannot be moved there: %w", err)
	}
	o.observer.placeSoon()
	return nil
}
