package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/agent/guest"
	"hcilab/internal/agent/layout"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
	"hcilab/internal/workload/check"
)

// join finds the disks, stores the guest's facts, and checks that the VM can do its part.
func (a *agent) join(ctx context.Context) error {
	if a.bootErr != nil {
		return a.bootErr
	}
	factsKey := record.VMKey(record.FactsFolder, a.VM.Name)
	stored, err := fetch[record.Facts](ctx, a, factsKey)
	switch {
	case err != nil:
		return err
	case a.state.Joined:
		a.Log.Print("carrying on after a reboot")
	case stored != nil:
		// Its disks and results can no longer be vouched for.
		return errors.New("a VM of this name has already joined the run, and this one has no journal of that; change run_label for a fresh run")
	}
	a.state.Joined = true
	a.state.Attempt++
	if err := a.journal.save(); err != nil {
		return err
	}
	if a.volumes == nil {
		if a.disks, err = a.findDisks(ctx); err == nil {
			a.volumes = newVolumes(a.disks, a.MountRoot, a.journal)
		}
	}
	if stored == nil {
		err = errors.Join(err, a.storeFacts(ctx, factsKey))
	}
	if err != nil {
		return err
	}
	if err := a.checkImage(); err != nil || stored != nil {
		return err
	}
	return check.Guest(ctx, a.Plan, a.VM, a.Tools)
}

func (a *agent) storeFacts(ctx context.Context, key string) error {
	facts := a.Machine.Facts()
	facts.VM, facts.Disks, facts.Earlier = a.VM.Name, a.disks, a.journal.Earlier
	manifest, err := a.Machine.Manifest()
	if err == nil && manifest != nil {
		sum := sha256.Sum256(manifest)
		facts.Image = hex.EncodeToString(sum[:])
		err = a.retry(ctx, func() error { return store.PutIfAbsent(ctx, a.run.Store, record.ImageKey(facts.Image), manifest) })
	}
	a.spool.addJSON(key, facts)
	return err
}

// findDisks allows a guest's controllers half a minute to finish their scan.
func (a *agent) findDisks(ctx context.Context) ([]record.DiskFacts, error) {
	// After a reboot the system may have assembled a RAID that this agent built.
	ours := func(role string) bool {
		return a.journal.Roles[role] != nil && a.journal.Roles[role].Layout != plan.Layout{}
	}
	return backoff.Retry(ctx, func() ([]record.DiskFacts, error) {
		disks, err := a.Machine.FindDisks(a.Plan.Groups[a.VM.Group].Disks, ours)
		if !errors.Is(err, guest.ErrDiskMissing) || a.Machine.DiskDir != "" {
			err = backoff.Permanent(err)
		}
		return disks, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(31*time.Second))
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
		if checker, ok := tool.(workload.Checker); ok {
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
