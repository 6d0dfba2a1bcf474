package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/record"
	"hcilab/internal/run/operator"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
)

// Handover ends the run that a kept fleet is doing, if any, and gives it the planned one.
func (f *Follower) Handover(ctx context.Context, next *Planned) error {
	p, root := next.Plan, f.patient(next.bucket)
	if !p.KeepFleet {
		return errors.New("this plan's fleet ends with its run, so nothing can be handed to it; set keep_fleet = true")
	}
	// The fleet may still be without power from a run whose hcilab died.
	restorer := operator.Restorer{Results: f.Results, Limit: 2 * time.Minute, NewDriver: drivers.New, Say: f.Display.Say}
	if _, err := restorer.Restore(ctx); err != nil {
		f.Display.Say(err.Error())
	}
	key := record.NextRunKey(p.FleetID)
	last, err := store.GetJSON[record.NextRun](ctx, root, key)
	if err == nil && last.RunID != p.RunID {
		err = f.endLastRun(ctx, root, p, last.RunID)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// Only now, since the VMs' deadline for joining runs from when the plan is stored.
	if err := next.storePlan(ctx, next.in(root).Store); err != nil {
		return err
	}
	if err := store.PutJSON(ctx, root, key, record.NextRun{RunID: p.RunID}); err != nil {
		return err
	}
	f.Display.Say(fmt.Sprintf("Handed run %s to fleet %s.", p.RunID, p.FleetID))
	return nil
}

// endLastRun touches no run that has ended, and none of another fleet: guests can write the id.
func (f *Follower) endLastRun(ctx context.Context, root store.Store, next *plan.Plan, id string) error {
	if id == "" || strings.ContainsAny(id, `/\`) || strings.HasPrefix(id, ".") {
		return nil
	}
	run, err := record.Open(ctx, store.Sub(root, record.RunFolder(id)))
	if err != nil || run.Plan.FleetID != next.FleetID {
		return err
	}
	status, err := run.Status(ctx)
	if err != nil || (status.Final && status.Settled) {
		return err
	}
	if !status.Final && status.Stop == nil {
		f.Display.Say("Stopping run " + id + ", which the fleet is still doing.")
		if err := askToStop(ctx, run, "replaced by run "+next.RunID); err != nil {
			return err
		}
	}
	_, err = f.follow(ctx, run, func(watch.Progress) {})
	return err
}
