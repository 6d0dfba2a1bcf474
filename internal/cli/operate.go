package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/record"
	"hcilab/internal/run/operator"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
)

// operate stores the plan and follows the run, while it carries out the run's
// actions and records the platform. recorded says that the fleet's report may lack some of that.
func (f *follower) operate(ctx context.Context, run *plannedRun, results string) (status *record.Status, recorded bool, err error) {
	config, err := platformConfig()
	if err != nil {
		return nil, false, err
	}
	op, err := operator.Open(ctx, operator.Options{
		Run: run.Run.Run, Platform: config, NewDriver: drivers.New, Results: results, Say: f.display.Say, StoreHosts: run.bucket.Hosts(),
	})
	if err != nil {
		return nil, false, err
	}
	release := func() {}
	defer func() {
		f.unrestored = op.Close(ctx)
		if f.unrestored != nil && ctx.Err() != nil { // an interrupt's own message would hide it
			f.display.Say(f.unrestored.Error())
		}
		release()
		recorded = op.Recorded()
	}()
	if operator.Needs(run.Plan, plan.Action.OnNodes) {
		if release, err = startGuard(results, func() bool { return f.unrestored == nil }); err != nil {
			return nil, false, err
		}
	}
	if err := run.storePlan(ctx); err != nil {
		return nil, false, err
	}
	if config != nil {
		syncing, stop := context.WithCancel(ctx)
		defer stop()
		go keepTime(syncing, run.bucket)
	}
	if err := op.Start(ctx); err != nil {
		return nil, false, err
	}
	status, err = f.follow(ctx, run.Run.Run, func(g watch.Progress) {
		if g.Status == record.Failed || g.Stop != nil {
			op.Abort()
		}
	})
	return status, false, err
}

// keepTime refines the store's clock, by which actions are timed. Without it, that is right to a second.
func keepTime(ctx context.Context, bucket *store.S3) {
	for ctx.Err() == nil {
		_ = bucket.Sync(ctx)              // the last estimate stands
		_ = store.Sleep(ctx, time.Minute) // the loop sees the end
	}
}

// startGuard starts a process that puts the nodes back once this one has ended,
// however it ends: Terraform answers Ctrl-C by killing its provisioners at once.
// release ends it if idle says that nothing is owed, and otherwise sets it to work.
func startGuard(results string, idle func() bool) (release func(), err error) {
	release = func() {}
	self, err := os.Executable()
	if err != nil {
		return release, err
	}
	log, err := os.OpenFile(filepath.Join(results, operator.JournalFolder, "restore.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return release, err
	}
	cmd := exec.Command(self, "restore", "--"+guardFlag, "--results", results)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err = errors.Join(err, log.Close()); err != nil {
		return release, fmt.Errorf("cannot start the process that guards the nodes: %w", err)
	}
	return func() {
		if idle() {
			_ = cmd.Process.Kill() // it is only waiting on its input
			_ = cmd.Wait()
		}
		_ = lifeline.Close() // or else it carries on where this process gave up
	}, nil
}
