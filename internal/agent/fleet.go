// Package agent carries out one VM's part of a run, or of each run of a kept fleet.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/agent/guest"
	"hcilab/internal/durable"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
)

// Store is a bucket whose clock can be measured.
type Store interface {
	store.Store
	Sync(ctx context.Context) error
	Sharpen(ctx context.Context) error
	Check(ctx context.Context) error
	Jumps() []store.Jump
	Uncertainty() time.Duration
}

// Options is what an agent works with.
type Options struct {
	// Plan is the fleet's first, and PlanJSON the same as it is stored with the results.
	Plan     *plan.Plan
	PlanJSON []byte
	VM       plan.VM
	Store    Store
	Machine  guest.Machine
	// Hold keeps the fleet's first run from starting until hcilab has answered.
	Hold bool
	// StateDir, on the boot disk, holds the journal, spool and tools' files.
	StateDir string
	// MountRoot is where filesystems are mounted.
	MountRoot string
	Tools     map[string]workload.Tool
	// Publish builds and stores the report.
	Publish func(context.Context, *record.Run, *record.Status) error
	Log     *log.Logger
}

// member is a VM as it lasts from run to run. Its Plan is the present run's.
type member struct {
	Options
	journal *journal
	// bootErr is why the VM cannot take part in any run.
	bootErr error
	// abandoned, if set, tells when work that outlasted its run has ended.
	abandoned <-chan error
	// disks and volumes are set when the VM first joins a run in this boot.
	disks   []record.DiskFacts
	volumes *volumes
}

// Run takes part in the run until its report is published, and on a kept fleet
// in each one that follows. After a reboot it carries on where it was. An error
// is this VM's own; it is in the bucket too, if the bucket could be reached.
func Run(ctx context.Context, o Options) error {
	m := &member{Options: o}
	var err error
	if m.journal, err = openJournal(o.StateDir, o.Plan); err != nil {
		return err
	}
	var rebooting bool
	if rebooting, m.bootErr = m.applyKernelArgs(ctx); rebooting {
		return nil
	}
	if m.journal.Run.ID != m.Plan.RunID {
		data, err := os.ReadFile(m.planFile(m.journal.Run.ID))
		if err == nil {
			err = m.adopt(m.journal.Run.ID, data)
		}
		if err != nil {
			return err
		}
	}
	for {
		err := newAgent(m).takePart(ctx)
		if !o.Plan.KeepFleet || !m.journal.Run.Finished || ctx.Err() != nil {
			return err
		}
		if err != nil {
			m.Log.Print(err)
		}
		m.awaitAbandoned(ctx)
		if err := m.awaitNextRun(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// applyKernelArgs reboots into the group's kernel arguments, once, before the VM joins.
func (m *member) applyKernelArgs(ctx context.Context) (rebooting bool, err error) {
	args := m.Plan.Groups[m.VM.Group].KernelArgs
	missing := m.Machine.MissingKernelArgs(args)
	switch {
	case len(missing) == 0:
		return false, nil
	case m.journal.Rebooted:
		return false, fmt.Errorf("after a reboot the kernel still lacks %s; the image must boot through GRUB and read /etc/default/grub.d", strings.Join(missing, " "))
	}
	m.Log.Printf("rebooting with the kernel arguments %s", strings.Join(args, " "))
	m.journal.Rebooted = true
	if err = m.journal.save(); err == nil {
		err = m.Machine.RebootWith(ctx, args)
	}
	return err == nil, err
}

func (m *member) planFile(runID string) string { return filepath.Join(m.StateDir, runID+".plan") }

// adopt makes a later run's plan the present one, if it is for this very VM.
func (m *member) adopt(runID string, data []byte) error {
	p, err := plan.Parse(data)
	if err != nil {
		return err
	}
	// As text, a list that is left out equals an empty one.
	fleet := func(p *plan.Plan) string { return fmt.Sprint(p.FleetID, p.Groups, p.Nodes) }
	if p.RunID != runID || fleet(p) != fleet(m.Plan) {
		return errors.New("its plan is for another fleet")
	}
	m.Plan, m.PlanJSON = p, data
	return nil
}

// awaitNextRun idles until hcilab hands over a run that this VM has not done.
// An idle fleet outwaits a store that is down or refuses it.
func (m *member) awaitNextRun(ctx context.Context) error {
	m.Log.Print("the fleet is kept; waiting for the next run")
	done := record.EarlierRun{RunID: m.Plan.RunID, Name: m.Plan.Name, RunLabel: m.Plan.RunLabel, Steps: min(m.journal.Run.Step+1, len(m.Plan.Steps))}
	earlier := append(slices.Clone(m.journal.Earlier), done)
	passed := map[string]bool{}
	for _, e := range earlier {
		passed[e.RunID] = true
	}
	refused := false
	for beat := paceOf(m.Plan).beat; store.Sleep(ctx, beat) == nil; {
		next, err := store.GetJSON[record.NextRun](ctx, m.Store, record.NextRunKey(m.Plan.FleetID))
		var data []byte
		if err == nil && !passed[next.RunID] {
			data, err = m.Store.Get(ctx, record.RunFolder(next.RunID)+record.PlanKey)
		}
		if errors.Is(err, store.ErrRefused) && !refused {
			m.Log.Printf("still waiting for the next run, but %v", err)
		}
		refused = errors.Is(err, store.ErrRefused)
		if data == nil || err != nil {
			continue
		}
		if err := m.adopt(next.RunID, data); err != nil {
			failure := record.Failure{VM: m.VM.Name, At: m.Store.Now(), Message: fmt.Sprintf("%s cannot do run %s: %v", m.VM.Name, next.RunID, err)}
			m.Log.Print(failure.Message)
			passed[next.RunID] = store.PutJSON(ctx, m.Store, record.RunFolder(next.RunID)+record.VMKey(record.FailedFolder, m.VM.Name), failure) == nil
			continue
		}
		if err := durable.Write(m.planFile(next.RunID), data); err != nil {
			return err
		}
		m.journal.Earlier, m.journal.Run = earlier, runState{ID: next.RunID}
		return m.journal.save()
	}
	return nil
}
