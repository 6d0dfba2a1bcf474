package operator

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"hcilab/internal/action"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
)

const (
	// noticeLimit is how long a manager may go on calling a host well that has lost its power.
	// vCenter waits a minute for heartbeats.
	noticeLimit = 90 * time.Second
	// admitPatience is how long a node action waits for the cluster. With armAhead, it is within a Trigger's life.
	admitPatience = 30 * time.Second
)

// gate judges the cluster's health in the light of what this run has done to it.
type gate struct {
	site    *site
	journal *journal
	now     func() time.Time
	// entry lets one action at a time look and take, so that each sees what the last one took.
	entry *semaphore.Weighted

	mu      sync.Mutex
	noticed map[string]time.Time // when the platform last showed each node in trouble
}

func newGate(s *site, j *journal, now func() time.Time) *gate {
	return &gate{site: s, journal: j, now: now, entry: semaphore.NewWeighted(1), noticed: map[string]time.Time{}}
}

func (g *gate) health(ctx context.Context) (platform.Health, error) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	health, err := g.site.driver.Health(ctx)
	if err != nil {
		return health, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, host := range health.Hosts {
		if host.Trouble != "" {
			g.noticed[host.Name] = g.now()
		}
	}
	return health, nil
}

// unnoticed gives a node that a BMC cut so lately that the platform's word on it may be from before.
func (g *gate) unnoticed(known state) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, act := range known.Acts {
		if !action.Of(act.Do).CutsNodes() || g.now().Sub(act.Ended) >= noticeLimit {
			continue
		}
		for _, node := range without(act.Nodes, known.NodesOff...) {
			if g.site.hasBMC(node) && g.noticed[node].Before(act.Began) {
				return node
			}
		}
	}
	return ""
}

// unready is nil if the cluster is ready, but for the absence of the excused nodes.
func (g *gate) unready(health platform.Health, known state, excused []string) error {
	if err := health.Ready(excused...); err != nil {
		return err
	}
	if node := g.unnoticed(known); node != "" {
		return fmt.Errorf("%s has lost its power, which the platform has not noticed yet", node)
	}
	// A node that is away explains lost redundancy, but not while another may be the cause.
	if back := without(known.Recovering, excused...); health.Degraded != "" && len(back) > 0 {
		return fmt.Errorf("%s, since %s came back", health.Degraded, unit.Names(back))
	}
	return nil
}

// awaitReady waits until ctx ends. doubt is a sentence on what the moment of its return does not show.
func (g *gate) awaitReady(ctx context.Context) (doubt string, err error) {
	var unseen string
	err = persistent.Do(ctx, func() error {
		known := g.journal.snapshot()
		health, err := g.health(ctx)
		if err != nil {
			unseen = ""
			return err
		}
		if err := g.unready(health, known, without(known.InMaintenance, known.NodesOff...)); err != nil {
			unseen = g.unnoticed(known)
			return err
		}
		if health.Unknown != "" {
			doubt = fmt.Sprintf("The time to ready is that of the hosts alone, and data may have been rebuilding for longer: %s.", health.Unknown)
		} else if unseen != "" {
			doubt = fmt.Sprintf("The platform never showed %s as down, so its word was not taken until %s after the cut.", unseen, noticeLimit)
		}
		return nil
	})
	return doubt, err
}

// admit is the one way to take nodes: it notes them as owed if the cluster, as it is now, can spare them.
func (o *Operator) admit(ctx context.Context, t *task) error {
	err := persistent.For(admitPatience-o.Run.Store.Now().Sub(t.act.Due)).Do(ctx, func() error {
		if err := o.gate.entry.Acquire(ctx, 1); err != nil {
			return err
		}
		defer o.gate.entry.Release(1)
		health, err := o.gate.health(ctx)
		if err != nil {
			return fmt.Errorf("the platform did not say whether the cluster is ready: %w", err)
		}
		known := o.journal.snapshot()
		if err := o.gate.unready(health, known, known.away()); err != nil {
			return fmt.Errorf("the cluster is not ready: %w. If this run is the cause, give the action before wait_for: cluster_ready", err)
		}
		if health.Unknown != "" && len(known.away())+len(known.Recovering) > 0 {
			return onlyOne(health)
		}
		if err := o.canSpare(ctx, t.Action, health, t.survey, known.away()); err != nil {
			return err
		}
		if err := cmp.Or(ctx.Err(), o.missed(t)); err != nil {
			return backoff.Permanent(err)
		}
		owed := nodeDebts[t.Do].owed
		if err := o.journal.update(func(s *state) {
			*owed(s), s.Addresses = with(*owed(s), t.act.Nodes...), o.site.config.Book.Entries()
			s.Recovering = without(s.Recovering, known.Recovering...)
		}); err != nil {
			return backoff.Permanent(err)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("it was not begun, because %w", err)
	}
	return nil
}

func onlyOne(health platform.Health) error {
	return fmt.Errorf("hcilab cannot tell when a rebuild has ended, so it takes nodes away only once in a run: %s", health.Unknown)
}

// canSpare refuses an action that would harm even a ready cluster, with away gone already.
func (o *Operator) canSpare(ctx context.Context, a plan.Action, health platform.Health, survey platform.Survey, away []string) error {
	nodes := o.nodeNames(a)
	gone := with(away, nodes...)
	beyond := len(gone) > health.Tolerates
	if a.Kind().CutsNodes() {
		return o.spareServices(ctx, survey, nodes, beyond)
	}
	if beyond {
		return fmt.Errorf("the cluster tolerates the absence of %d of its nodes, and %s would be away. Take fewer at a time, as each_node does", health.Tolerates, unit.Names(gone))
	}
	return nil
}
