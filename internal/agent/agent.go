package agent

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"hcilab/internal/agent/exporter"
	"hcilab/internal/analysis/search"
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
	// trial is the step in hand as the fleet has chosen it, and outlook this VM's view of that; nil outside a search.
	trial   *plan.Step
	outlook *search.Outlook
	// outages is the store that run lies in.
	outages *outages
	// admitted says that the store has taken this VM's key before.
	admitted bool
	// abort ends the work, for a cause.
	abort context.CancelCauseFunc
}

func newAgent(m *member) *agent {
	a := &agent{member: m, state: &m.journal.Run, fleet: m.Plan.VMs(), pace: paceOf(m.Plan), live: newLive(m.VM.Name)}
	a.outages = &outages{Store: m.Store, slow: a.pace.callLimit}
	a.admitted = a.state.Joined || len(m.journal.Earlier) > 0
	a.run = &record.Run{Store: store.Sub(a.outages, record.RunFolder(m.Plan.RunID)), Plan: m.Plan}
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
	a.admitted = true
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
	a.abort = abort
	defer context.AfterFunc(ctx, func() { abort(errShutdown) })()
	if !a.state.Joined {
		// A VM that has lost its journal must not spoil a run that it had finished.
		finished, err := fetch[struct{}](ctx, a, record.VMKey(record.FinishedFolder, a.VM.Name))
		if err != nil {
			return err
		}
		a.state.Finished = finished != nil
	}
	if a.state.Finished {
		// The VM may have died as it wrote the report, and be the only one left to do so.
		if done, _ := record.Optional[published](ctx, a.run, record.PublishedKey); done != nil {
			return nil
		}
		a.live.state(record.Done)
	}
	a.monitor(lasting)

	var own error
	if !a.state.Finished {
		if err = a.workOrAbandon(work); err != nil && work.Err() != nil {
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
		began := time.Now()
		if err := a.Store.Sync(ctx); err != nil {
			a.outages.note(began, &err)
			return err
		}
		return store.PutIfAbsent(ctx, a.run.Store, record.PlanKey, a.PlanJSON)
	})
}

// work joins the fleet and runs every step that is left.
func (a *agent) work(ctx context.Context) (err error) {
	if err := a.join(ctx); err != nil {
		return err
	}
	defer func() {
		defer a.watchEnding(err)()
		if err := a.closeTools(nil); err != nil {
			a.Log.Print(err)
		}
	}()
	if a.Plan.Exporters {
		if err := exporter.Start(ctx, a.VM, a.Plan, a.live.current, a.disks); err != nil {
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
