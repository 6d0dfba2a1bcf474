package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// agent is a VM's part in one run, during one boot.
type agent struct {
	*member
	state *runState
	run   *record.Run
	fleet []plan.VM
	rank  int
	pace  pace
	spool *spool
	live  *live
	// measured says that an earlier boot stored the whole result of the step in hand.
	measured bool
	// judgeFrom, in Unix nanoseconds, is when others can again be blamed for
	// silence. After an outage of the store they need time to be heard.
	judgeFrom atomic.Int64
}

func newAgent(m *member) *agent {
	a := &agent{member: m, state: &m.journal.Run, fleet: m.Plan.VMs(), pace: paceOf(m.Plan), live: newLive(m.VM.Name)}
	a.run = &record.Run{Store: store.Sub(m.Store, record.RunFolder(m.Plan.RunID)), Plan: m.Plan}
	a.rank = slices.Index(a.fleet, m.VM)
	a.live.enter(min(a.state.Step, len(a.Plan.Steps)-1), record.Preparing)
	return a
}

// Why a VM's work can end early through no fault of its own.
var (
	errFleetFailed = errors.New("the run has failed") // and that is already stored
	errStopped     = errors.New("the run was stopped")
	errShutdown    = errors.New("the VM is shutting down, and will carry on when it is back")
)

// takePart does what is left of the run, and sees to its report.
func (a *agent) takePart(ctx context.Context) error {
	a.Log.Printf("%s of run %s, with %d steps", a.VM.Name, a.Plan.RunID, len(a.Plan.Steps))
	if err := a.connect(ctx); err != nil {
		return err
	}
	// The store's work outlives a shutdown signal for a moment, so that what was measured is kept.
	lasting, quit := context.WithCancelCause(context.WithoutCancel(ctx))
	defer quit(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Minute, func() { quit(errShutdown) }) })()
	var err error
	if a.spool, err = openSpool(filepath.Join(a.StateDir, "spool"), a.run.Store, a.Log); err != nil {
		return err
	}
	go func() { quit(a.spool.upload(lasting, a.retry)) }()
	work, abort := context.WithCancelCause(lasting)
	defer abort(nil)
	defer context.AfterFunc(ctx, func() { abort(errShutdown) })()
	if !a.state.Joined {
		// A VM that has lost its journal must not spoil a run that it had finished.
		err := a.retry(ctx, func() error {
			finished, err := record.Optional[struct{}](ctx, a.run, record.VMKey(record.FinishedFolder, a.VM.Name))
			a.state.Finished = finished != nil
			return err
		})
		if err != nil {
			return err
		}
	}
	if a.state.Finished {
		// The VM may have died as it wrote the report, and be the only one left to do so.
		if done, _ := record.Optional[published](ctx, a.run, record.PublishedKey); done != nil {
			return nil
		}
		a.live.state(record.Done)
	}
	go func() { quit(a.monitor(lasting, abort)) }()

	var own error
	if !a.state.Finished {
		if err = a.work(work); err != nil && work.Err() != nil {
			err = context.Cause(work)
		}
		if errors.Is(err, errShutdown) {
			a.Log.Print(err)
			return a.spool.drain(lasting)
		}
		own = a.conclude(err)
		if err := a.finish(lasting); err != nil {
			return errors.Join(own, err)
		}
	}
	defer context.AfterFunc(ctx, func() { quit(errShutdown) })()
	if err := a.seeToReport(lasting); !errors.Is(err, errShutdown) && ctx.Err() == nil {
		return errors.Join(own, err)
	}
	return own
}

// connect waits for the store, takes its time, and makes sure that it has the plan.
func (a *agent) connect(ctx context.Context) error {
	return a.retry(ctx, func() error {
		if err := a.Store.Sync(ctx); err != nil {
			return err
		}
		return a.putIfAbsent(ctx, record.PlanKey, a.PlanJSON)
	})
}

// putIfAbsent is for what every VM would write alike, so a race does no harm.
func (a *agent) putIfAbsent(ctx context.Context, key string, data []byte) error {
	_, err := a.run.Store.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return a.run.Store.Put(ctx, key, data)
	}
	return err
}

// retry calls try until it passes, unless the store refuses us or stays away too long.
func (a *agent) retry(ctx context.Context, try func() error) error {
	limit := plan.Seconds(max(a.Plan.Timeouts.ArrivalS, a.Plan.Timeouts.SilenceS))
	began := time.Now()
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, 10*time.Second) {
		err := try()
		switch {
		case err == nil || errors.Is(err, store.ErrRefused):
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Since(began) > limit:
			return fmt.Errorf("the store could not be used for %s; check its endpoint and this VM's network: %w", limit, err)
		}
		a.Log.Printf("trying the store again: %v", err)
		if err := store.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// work joins the fleet and runs every step that is left.
func (a *agent) work(ctx context.Context) error {
	if err := a.join(ctx); err != nil {
		return err
	}
	defer func() {
		if err := a.closeTools(nil); err != nil {
			a.Log.Print(err)
		}
	}()
	if a.Plan.Exporters {
		if err := a.Export(ctx, a.VM, a.Plan, a.live.current, a.disks...); err != nil {
			return err
		}
	}
	for a.state.Step < len(a.Plan.Steps) {
		if err := a.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// conclude stores why the work ended early, and returns that if the fault is this VM's.
func (a *agent) conclude(err error) error {
	failure := record.Failure{Step: a.Plan.Steps[a.live.current().Step].Name(), At: a.Store.Now()}
	switch {
	case err == nil:
		a.Log.Print("all steps are done")
	case errors.Is(err, errFleetFailed):
		a.Log.Print(err)
	case errors.Is(err, errStopped):
		a.Log.Print(err)
		failure.Message = err.Error()
		a.spool.addJSON(record.VMKey(record.FailedFolder, "stopped"), failure)
	default:
		failure.VM, failure.Message = a.VM.Name, a.VM.Name+": "+err.Error()
		a.Log.Printf("failed: %v", err)
		a.spool.addJSON(record.VMKey(record.FailedFolder, a.VM.Name), failure)
		return err
	}
	return nil
}

// finish uploads all that is left, and then says so.
func (a *agent) finish(ctx context.Context) error {
	a.live.state(record.Uploading)
	a.spool.addJSON(record.VMKey(record.FinishedFolder, a.VM.Name), struct{}{})
	if err := a.spool.drain(ctx); err != nil {
		return err
	}
	a.live.state(record.Done)
	a.state.Finished = true
	return a.journal.save()
}
