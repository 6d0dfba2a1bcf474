package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/record"
	"hcilab/internal/run/arrival"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
)

// tryAgain follows the cause. No failure is stored, and the agents keep trying, so a mended route saves the fleet.
const tryAgain = " Then apply again. For VMs that are only slow to boot, raise timeouts.arrival."

// Arrived waits until the named VMs have reached the store. It changes nothing.
func (f *Follower) Arrived(ctx context.Context, p *Planned, names []string) error {
	first := slices.DeleteFunc(p.Plan.VMs(), func(vm plan.VM) bool { return !slices.Contains(names, vm.Name) })
	for _, name := range names {
		if !slices.ContainsFunc(first, func(vm plan.VM) bool { return vm.Name == name }) {
			return fmt.Errorf("the plan has no VM %q; name VMs as the output `vms` does", name)
		}
	}
	f.Display.Say(fmt.Sprintf("Waiting for the first %d of %d VMs to reach the store, before the rest are made.", len(first), len(p.Plan.VMs())))
	run := p.in(f.patient(p.bucket))
	var clock arrival.Clock
	for {
		heard, err := run.ByVM(ctx, record.FactsFolder)
		if err != nil {
			return err
		}
		// After the facts, which a VM stores before it says that it lacks a disk or a tool.
		failures, err := run.Failures(ctx)
		absent := slices.DeleteFunc(slices.Clone(first), func(vm plan.VM) bool { _, ok := heard[vm.Name]; return ok })
		switch {
		case err != nil:
			return err
		case len(failures) > 0:
			return runFailed(p.Plan.RunID, failures, nil)
		case len(absent) == 0:
			return nil
		case clock.Waited(time.Now(), len(heard)) >= arrival.Limit(p.Plan):
			return Failed("%s", p.site().Explain(ctx, absent, len(heard) > 0)+tryAgain)
		}
		if err := store.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// doubt gives what looks at a run's progress for VMs that do not arrive. It calls giveUp if none
// does. If some have, the rest may only be slow, so it says the likely cause, and leaves them their time.
func (f *Follower) doubt(ctx context.Context, p *Planned, giveUp func(error)) func(watch.Progress) {
	var clock arrival.Clock
	limit := arrival.Limit(p.Plan)
	// Local guests have no network to get wrong, and under emulation they boot slowly.
	settled := p.Plan.Platform.Name == "local" || limit >= plan.Seconds(p.Plan.Timeouts.ArrivalS)
	return func(g watch.Progress) {
		if settled || g.Stage != watch.Arriving || clock.Waited(time.Now(), g.Joined) < limit {
			return
		}
		settled = true
		absent := slices.DeleteFunc(p.Plan.VMs(), func(vm plan.VM) bool { return !slices.Contains(g.Late, watch.Late{VM: vm.Name, Reason: watch.Absent}) })
		if words := p.site().Explain(ctx, absent, g.Joined > 0); g.Joined > 0 {
			f.Display.Say(words)
		} else {
			giveUp(Failed("%s", words+tryAgain))
		}
	}
}

func (p *Planned) site() arrival.Site {
	return arrival.Site{Plan: p.Plan, Store: p.bucket.Client().EndpointURL(), Guests: allGuests}
}

func allGuests(ctx context.Context) ([]platform.Guest, error) {
	config, err := platformConfig()
	if err != nil || config == nil {
		return nil, errors.Join(err, errors.ErrUnsupported)
	}
	config.VMs = nil // a survey leaves out those that it knows for the run's
	driver, err := drivers.New(*config)
	if err != nil {
		return nil, err
	}
	defer func() { _ = driver.Close() }() // it only read
	surveyor, ok := driver.(platform.Surveyor)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	survey, err := surveyor.Survey(ctx)
	return survey.Guests, err
}
