// Package agent carries out one VM's part of a run.
package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/guest"
	"hcilab/internal/layout"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
)

// Store is a bucket whose clock can be measured.
type Store interface {
	store.Store
	Sync(ctx context.Context) error
	Uncertainty() time.Duration
}

// Options is what an agent works with.
type Options struct {
	Plan *plan.Plan
	// PlanJSON is the plan as it is stored with the results.
	PlanJSON []byte
	VM       plan.VM
	Store    Store
	Machine  guest.Machine
	// StateDir, on the boot disk, holds the journal, spool and tools' files.
	StateDir string
	// MountRoot is where filesystems are mounted.
	MountRoot string
	Tools     map[string]workload.Tool
	// Publish builds and stores the report.
	Publish func(context.Context, *record.Run, *record.Status) error
	// Export starts the Prometheus endpoints, if the plan asks for them.
	Export func(context.Context, plan.VM, *plan.Plan, func() record.Heartbeat, ...record.DiskFacts) error
	Log    *log.Logger
}

type agent struct {
	Options
	run     *record.Run
	fleet   []plan.VM
	rank    int
	pace    pace
	journal *journal
	spool   *spool
	live    *live
	disks   []record.DiskFacts
	volumes *volumes
	// previous is when the step before this one was planned to end.
	previous time.Time
}

// errFleetFailed ends this VM's work because of a failure that is already stored.
var errFleetFailed = errors.New("the run has failed")

// errStopped ends it at the operator's wish.
var errStopped = errors.New("the run was stopped")

// Run takes part in the run until its report is published. An error is this
// VM's own; it is in the bucket too, if the bucket could be reached.
func Run(ctx context.Context, o Options) error {
	a := &agent{Options: o, fleet: o.Plan.VMs(), live: newLive(o.VM.Name)}
	a.run = &record.Run{Store: store.Sub(o.Store, record.RunFolder(o.Plan.RunID)), Plan: o.Plan}
	a.rank = slices.Index(a.fleet, o.VM)
	a.pace = paceOf(o.Plan, len(a.fleet))
	a.Log.Printf("%s of run %s, with %d steps", a.VM.Name, a.Plan.RunID, len(a.Plan.Steps))

	var err error
	if a.journal, err = openJournal(o.StateDir, o.Plan.RunID); err != nil {
		return err
	}
	if a.journal.Finished {
		a.Log.Print("this VM's part of the run is over")
		return nil
	}
	rebooting, bootErr := a.applyKernelArgs(ctx)
	if rebooting {
		return nil
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	// The store's work outlives a shutdown signal for a moment, so that what was measured is kept.
	lasting, quit := context.WithCancelCause(context.WithoutCancel(ctx))
	defer quit(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Minute, func() { quit(context.Cause(ctx)) }) })()
	if a.spool, err = openSpool(filepath.Join(o.StateDir, "spool"), a.run.Store, a.Log); err != nil {
		return err
	}
	go func() { quit(a.spool.upload(lasting, a.retry)) }()
	work, abort := context.WithCancelCause(lasting)
	defer abort(nil)
	defer context.AfterFunc(ctx, func() { abort(errors.New("the agent was told to end, as in a shutdown")) })()
	go func() { quit(a.monitor(lasting, abort)) }()

	err = bootErr
	if err == nil {
		err = a.work(work)
	}
	if err != nil && work.Err() != nil {
		err = context.Cause(work)
	}
	own := a.conclude(err)
	if err := a.finish(lasting); err != nil {
		return errors.Join(own, err)
	}
	if ctx.Err() != nil || a.Publish == nil {
		return own
	}
	defer context.AfterFunc(ctx, func() { quit(context.Cause(ctx)) })()
	return errors.Join(own, a.seeToReport(lasting))
}

// applyKernelArgs reboots into the group's kernel arguments, once, before the VM joins.
func (a *agent) applyKernelArgs(ctx context.Context) (rebooting bool, err error) {
	args := a.Plan.Groups[a.VM.Group].KernelArgs
	missing := a.Machine.MissingKernelArgs(args)
	switch {
	case len(missing) == 0:
		return false, nil
	case a.journal.Rebooted:
		return false, fmt.Errorf("after a reboot the kernel still lacks %s; the image must boot through GRUB and read /etc/default/grub.d", strings.Join(missing, " "))
	}
	a.Log.Printf("rebooting with the kernel arguments %s", strings.Join(args, " "))
	a.journal.Rebooted = true
	if err = a.journal.save(); err == nil {
		err = a.Machine.RebootWith(ctx, args)
	}
	return err == nil, err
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

// work joins the fleet and runs every step.
func (a *agent) work(ctx context.Context) error {
	if err := a.join(ctx); err != nil {
		return err
	}
	if err := a.checkImage(); err != nil {
		return err
	}
	if a.Plan.Exporters {
		if err := a.Export(ctx, a.VM, a.Plan, a.live.current, a.disks...); err != nil {
			return err
		}
	}
	a.volumes = newVolumes(a.disks, a.MountRoot)
	defer func() {
		if err := a.closeTools(nil); err != nil {
			a.Log.Print(err)
		}
	}()
	for i := range a.Plan.Steps {
		if err := a.step(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// join finds the disks and stores the guest's facts. It refuses a VM that has
// been here before, whose disks and results can no longer be vouched for.
func (a *agent) join(ctx context.Context) error {
	if a.journal.Joined {
		a.live.enter(a.journal.Step, record.Uploading)
		return errors.New("it rebooted in the middle of the run; look at its console, and at the platform's events")
	}
	factsKey := record.VMKey(record.FactsFolder, a.VM.Name)
	var earlier *record.Facts
	err := a.retry(ctx, func() (err error) {
		earlier, err = record.Optional[record.Facts](ctx, a.run, factsKey)
		return err
	})
	if err != nil {
		return err
	}
	if earlier != nil {
		return errors.New("a VM of this name has already joined the run, and this one has no journal of that; change run_label for a fresh run")
	}
	a.journal.Joined = true
	if err := a.journal.save(); err != nil {
		return err
	}
	facts := a.Machine.Facts()
	facts.VM = a.VM.Name
	manifest, err := a.Machine.Manifest()
	if err == nil && manifest != nil {
		sum := sha256.Sum256(manifest)
		facts.Image = hex.EncodeToString(sum[:])
		err = a.retry(ctx, func() error { return a.putIfAbsent(ctx, record.ImageKey(facts.Image), manifest) })
	}
	if err == nil {
		a.disks, err = a.findDisks(ctx)
	}
	facts.Disks = a.disks
	a.spool.addJSON(factsKey, facts)
	return err
}

// findDisks allows a guest's controllers half a minute to finish their scan.
func (a *agent) findDisks(ctx context.Context) ([]record.DiskFacts, error) {
	for deadline := time.Now().Add(30 * time.Second); ; {
		disks, err := a.Machine.FindDisks(a.Plan.Groups[a.VM.Group].Disks)
		if !errors.Is(err, guest.ErrDiskMissing) || a.Machine.DiskDir != "" || time.Now().After(deadline) {
			return disks, err
		}
		if err := store.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// checkImage fails now, not hours into the run, if a step needs what the image lacks.
func (a *agent) checkImage() error {
	tools, layouts := map[string]bool{}, map[plan.Layout]bool{}
	for _, s := range a.Plan.Steps {
		for _, e := range a.entries(s) {
			tools[e.Workload.Tool] = true
			for _, l := range s.Layouts[a.VM.Group] {
				layouts[l] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		tool, ok := a.Tools[name]
		if !ok {
			return fmt.Errorf("this agent has no tool %q; build the image from the modules' release", name)
		}
		if checker, ok := tool.(interface{ Check() error }); ok {
			if err := checker.Check(); err != nil {
				return err
			}
		}
	}
	for l := range layouts {
		if err := layout.Check(l); err != nil {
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
	a.journal.Finished = true
	return a.journal.save()
}
