package operator

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/record"
)

// armAhead is how long before its time an action on power logs in to the BMCs, which can take seconds.
const armAhead = 20 * time.Second

// arm does all that an action on power can do ahead of its time, and changes nothing.
func (o *Operator) arm(ctx context.Context, t *task) (err error) {
	nodes, to := o.nodeNames(t.Action), platform.PowerOff
	switch t.Do {
	case plan.NodePowerOff:
		if t.survey, err = o.survey(ctx); err != nil {
			return err
		}
	case plan.NodePowerOn:
		// A BMC that is slow to answer must not hold up the others. It is tried again when they have fired.
		limited, cancel := context.WithTimeout(ctx, armAhead/2)
		defer cancel()
		ctx, to = limited, platform.PowerOn
	default:
		return nil
	}
	var mu sync.Mutex
	t.armed = map[string]platform.Trigger{}
	_, err = each(ctx, nodes, func(ctx context.Context, node string) error {
		return persistFor(ctx, armAhead/2, func(ctx context.Context) error {
			power, err := o.site.nodeSwitch(node)
			if err == nil && to == platform.PowerOff {
				err = o.site.identify(ctx, node, t.survey)
			}
			if err != nil {
				return err
			}
			trigger, err := power.Arm(ctx, to)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				t.armed[node] = trigger
			}
			return err
		})
	})
	if to == platform.PowerOn {
		return nil
	}
	return err
}

func (t *task) disarm() {
	var closing sync.WaitGroup
	for _, trigger := range t.armed {
		closing.Go(trigger.Close)
	}
	closing.Wait()
}

func (o *Operator) survey(ctx context.Context) (survey platform.Survey, err error) {
	err = persistFor(ctx, armAhead/2, func(ctx context.Context) (err error) {
		survey, err = o.site.survey(ctx)
		return err
	})
	if err != nil {
		return survey, fmt.Errorf("the platform did not say what else runs on the cluster: %w", err)
	}
	return survey, nil
}

// identify is nil if a node's BMC is surely its own.
func (s *site) identify(ctx context.Context, node string, survey platform.Survey) error {
	if !s.hasBMC(node) {
		return nil
	}
	power, err := s.bmc(node)
	if err != nil {
		return err
	}
	reported, err := power.Identify(ctx)
	if err != nil {
		return err
	}
	if err := bmc.Match(s.config.BMCs[node], reported, survey.Hosts[node]); err != nil {
		return backoff.Permanent(err)
	}
	return nil
}

// cut fires at all the nodes together. admit has noted them as owed. off lists those that an earlier action cut.
func (o *Operator) cut(ctx context.Context, t *task, off []string) error {
	times := &stopwatch{now: o.Run.Store.Now, change: func(ctx context.Context, node string) (time.Time, error) {
		if slices.Contains(off, node) {
			return time.Now(), nil
		}
		if err := t.armed[node].Fire(ctx); err != nil {
			return time.Time{}, err
		}
		return o.site.awaitOff(ctx, node)
	}}
	return times.stamp(t, all(t.act.Nodes, times.run)(ctx))
}

func (o *Operator) restorePower(ctx context.Context, t *task) error {
	known := o.journal.snapshot()
	times := &stopwatch{now: o.Run.Store.Now, change: func(ctx context.Context, node string) (time.Time, error) {
		unsure, trigger := known.unsure(plan.NodePowerOff, node), t.armed[node]
		requested := trigger != nil && !unsure && slices.Contains(known.NodesOff, node) && trigger.Fire(ctx) == nil
		return o.site.powerOn(ctx, node, unsure, requested)
	}}
	return times.stamp(t, giveBack(ctx, o.journal, t.act.Nodes, nodesOff, times.run))
}

// stopwatch times the change of each node's power, by the store's clock.
type stopwatch struct {
	now func() time.Time
	// change gives when the new state was seen, by this machine's clock.
	change func(ctx context.Context, node string) (seen time.Time, err error)

	mu    sync.Mutex
	nodes map[string]record.Switching
}

func (w *stopwatch) run(ctx context.Context, node string) error {
	began, times := time.Now(), record.Switching{Requested: w.now().UTC()}
	seen, err := w.change(ctx, node)
	if err == nil {
		times.Seen = times.Requested.Add(seen.Sub(began))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nodes == nil {
		w.nodes = map[string]record.Switching{}
	}
	w.nodes[node] = times
	return err
}

// stamp puts the times in a task's record, and passes err on.
func (w *stopwatch) stamp(t *task, err error) error {
	var requested, seen []time.Time
	for _, times := range w.nodes {
		requested, seen = append(requested, times.Requested), append(seen, times.Seen)
	}
	t.act.Switched, t.act.Began = w.nodes, slices.MinFunc(requested, time.Time.Compare)
	if err != nil {
		return err
	}
	t.act.Ended = slices.MaxFunc(seen, time.Time.Compare)
	if len(seen) > 1 {
		t.remark(fmt.Sprintf("The %d requests went out within %.2f s, and the nodes were seen to follow within %.1f s of each other.", len(seen),
			slices.MaxFunc(requested, time.Time.Compare).Sub(t.act.Began).Seconds(), t.act.Ended.Sub(slices.MinFunc(seen, time.Time.Compare)).Seconds()))
	}
	return nil
}
