package run

import (
	"context"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/record"
	"hcilab/internal/run/operator"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
)

// operate stores the plan and follows the run, while it carries out the run's
// actions and records the platform. It sets unrestored, however it ends.
func (f *Follower) operate(ctx context.Context, p *Planned, run *record.Run, unrestored *error) (*record.Status, error) {
	config, err := platformConfig()
	if err != nil {
		return nil, err
	}
	op, err := operator.Open(ctx, operator.Options{
		Run: run, Platform: config, NewDriver: drivers.New, Results: f.Results, Say: f.Display.Say, StoreHosts: p.bucket.Hosts(),
	})
	if err != nil {
		return nil, err
	}
	release := func() {}
	defer func() {
		*unrestored = op.Close(ctx)
		if *unrestored != nil && ctx.Err() != nil { // an interrupt's own message would hide it
			f.Display.Say((*unrestored).Error())
		}
		release()
	}()
	if operator.Needs(run.Plan, plan.Action.OnNodes) {
		if release, err = f.startGuard(func() bool { return *unrestored == nil }); err != nil {
			return nil, err
		}
	}
	if err := p.storePlan(ctx, run.Store); err != nil {
		return nil, err
	}
	if config != nil {
		syncing, stop := context.WithCancel(ctx)
		defer stop()
		go keepTime(syncing, p.bucket)
	}
	if err := op.Start(ctx); err != nil {
		return nil, err
	}
	following, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	doubt := f.doubt(ctx, p, giveUp)
	status, err := f.follow(following, run, func(g watch.Progress) {
		if g.Status == record.Failed || g.Stop != nil {
			op.Abort()
		}
		doubt(g)
	})
	if cause := context.Cause(following); IsVerdict(cause) {
		return nil, cause
	}
	return status, err
}

// keepTime refines the store's clock, by which actions are timed. Without it, that is right to a second.
func keepTime(ctx context.Context, bucket *store.S3) {
	for ctx.Err() == nil {
		_ = bucket.Sync(ctx)              // the last estimate stands
		_ = store.Sleep(ctx, time.Minute) // the loop sees the end
	}
}
