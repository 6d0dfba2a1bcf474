package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/drivers"
	"hcilab/internal/record"
	"hcilab/internal/run/operator"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

func init() { register(handoverCommand) }

func handoverCommand() *cobra.Command {
	var f follower
	var results string
	cmd := &cobra.Command{
		Use:   "handover",
		Short: "Hand a new run to a kept fleet",
		Long: `Stop the run that a kept fleet is doing, if any, wait for its report, and hand the
fleet the new one. "terraform apply" runs this when keep_fleet is true, with the
same environment as wait.`,
		Example: `  HCILAB_PLAN=$(terraform output -raw plan_gz) HCILAB_STORE=store.json hcilab handover`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			run, err := f.plannedRun(cmd)
			if err != nil {
				return err
			}
			if !run.Plan.KeepFleet {
				return errors.New("this plan's fleet ends with its run, so nothing can be handed to it; set keep_fleet = true")
			}
			// The fleet may still be without power from a run whose hcilab died.
			restorer := operator.Restorer{Results: results, NewDriver: drivers.New, Say: f.display.Say, Limit: 2 * time.Minute}
			if _, err := restorer.Restore(ctx); err != nil {
				f.display.Say(err.Error())
			}
			key := record.NextRunKey(run.Plan.FleetID)
			last, err := store.GetJSON[record.NextRun](ctx, run.root, key)
			if err == nil && last.RunID != run.Plan.RunID {
				err = f.endLastRun(ctx, run, last.RunID)
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			// Only now, since the VMs' deadline for joining runs from when the plan is stored.
			if err := run.storePlan(ctx); err != nil {
				return err
			}
			if err := store.PutJSON(ctx, run.root, key, record.NextRun{RunID: run.Plan.RunID}); err != nil {
				return err
			}
			f.display.Say(fmt.Sprintf("Handed run %s to fleet %s.", run.Plan.RunID, run.Plan.FleetID))
			return nil
		},
	}
	cmd.Flags().StringVar(&results, "results", locate.DefaultFolder, "the results `folder`, which holds the journal of actions")
	f.addFlags(cmd)
	return cmd
}

// endLastRun touches no run that has ended, and none of another fleet: guests can write the id.
func (f *follower) endLastRun(ctx context.Context, next *plannedRun, id string) error {
	if id == "" || strings.ContainsAny(id, `/\`) || strings.HasPrefix(id, ".") {
		return nil
	}
	run, err := record.Open(ctx, store.Sub(next.root, record.RunFolder(id)))
	if err != nil || run.Plan.FleetID != next.Plan.FleetID {
		return err
	}
	status, err := run.Status(ctx)
	if err != nil || status.State == record.Complete {
		return err
	}
	stored, err := run.Failures(ctx)
	if err != nil || (len(stored) > 0 && status.Settled) {
		return err
	}
	if len(stored) == 0 && status.Stop == nil {
		f.display.Say("Stopping run " + id + ", which the fleet is still doing.")
		if err := store.PutJSON(ctx, run.Store, record.StopKey, record.Stop{At: run.Store.Now().UTC(), Reason: "replaced by run " + next.Plan.RunID}); err != nil {
			return err
		}
	}
	_, err = f.follow(ctx, run, func(watch.Progress) {})
	return err
}
