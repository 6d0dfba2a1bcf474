package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/record"
)

// armAhead is how long before its time an action on power logs in to the BMCs, which can take seconds.
const armAhead = 20 * time.Second

// arm does all that an action on power can do ahead of its time, and changes nothing.
func (o *Operator) arm(ctx context.Context, t *task) (err error) {
	nodes, to := o.nodeNames(t.Action), platform.PowerOff
	switch kind := t.Kind(); {
	case kind.CutsNodes():
		if t.survey, err = o.survey(ctx); err != nil {
			return err
		}
	case kind.SwitchesNodes():
		// A BMC that is slow to answer must not hold up the others. It is tried again when they have fired.
		limited, cancel := context.WithTimeout(ctx, armAhead/2)
		defer cancel()
		ctx, to = limited, platform.PowerOn
	default:
		return nil
	}
	var mu sync.Mutex
	t.armed = map[string]platform.Trigger{}
	err = all(ctx, nodes, func(ctx context.Context, node string) error {
		return persistent.For(armAhead/2).Do(ctx, func() error {
			power, err := o.site.nodeSwitch(node)
			if err == nil && to == platform.PowerOff {
				err = o.site.identify(ctx, node, t.survey)
			}
			if err != nil {
				return lockout(err)
			}
			trigger, err := power.Arm(ctx, to)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				t.armed[node] = trigger
			}
			return lockout(err)
		})
	})
	if to == platform.PowerOn {
		return nil
	}
	return err
}

// lockout ends the tries at a login that is refused, since more might lock the account.
func lockout(err error) error {
	if errors.Is(err, bmc.ErrLogin) {
		return backoff.Permanent(err)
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
	err = persistent.For(armAhead/2).Do(ctx, func() (err error) {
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

// prepareCut gives a deed that fires at all the nodes together, but for those that an earlier action cut. By then admit has noted them as owed.
func (o *Operator) prepareCut(ctx context.Context, t *task) (deed, error) {
	down, off := o.residents(ctx, t), o.journal.snapshot().NodesOff
	cut := o.timed(t, func(ctx context.Context, node string) (time.Time, error) {
		if slices.Contains(off, node) {
			return time.Now(), nil
		}
		if err := t.armed[node].Fire(ctx); err != nil {
			return time.Time{}, err
		}
		return o.site.awaitOff(ctx, node)
	})
	return func(ctx context.Context) error { return t.stamp(all(ctx, t.act.Nodes, cut)) }, o.journal.update(func(s *state) {
		for _, node := range without(t.act.Nodes, off...) {
			s.Down[node] = down[node]
		}
	})
}

func (o *Operator) preparePower(_ context.Context, t *task) (deed, error) {
	down := o.journal.snapshot().Down
	for _, node := range t.act.Nodes {
		t.act.VMs = with(t.act.VMs, down[node]...)
	}
	return func(ctx context.Context) error {
		known := o.journal.snapshot()
		on := o.timed(t, func(ctx context.Context, node string) (time.Time, error) {
			unsure, trigger := known.unsure(t.Kind().Undoes().Name, node), t.armed[node]
			requested := trigger != nil && !unsure && slices.Contains(known.NodesOff, node) && trigger.Fire(ctx) == nil
			return o.site.powerOn(ctx, node, unsure, requested)
		})
		return t.stamp(giveBack(ctx, o.journal, t.act.Nodes, nodesOff, on))
	}, nil
}

// timed notes in a task's record how long the change of each node's power took, by the store's clock.
// change gives when the new state was seen, by this machine's clock.
func (o *Operator) timed(t *task, change func(ctx context.Context, node string) (seen time.Time, err error)) func(context.Context, string) error {
	var mu sync.Mutex
	return func(ctx context.Context, node string) error {
		began, times := time.Now(), record.Switching{Requested: o.Run.Store.Now().UTC()}
		seen, err := change(ctx, node)
		if err == nil {
			times.Seen = times.Requested.Add(seen.Sub(began))
		}
		mu.Lock()
		defer mu.Unlock()
		if t.act.Switched == nil {
			t.act.Switched = map[string]record.Switching{}
		}
		t.act.Switched[node] = times
		return err
	}
}

// stamp takes a task's own times from those of its nodes, and passes err on.
func (t *task) stamp(err error) error {
	var requested, seen []time.Time
	for _, times := range t.act.Switched {
		requested, seen = append(requested, times.Requested), append(seen, times.Seen)
	}
	t.act.Began = slices.MinFunc(requested, time.Time.Compare)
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
