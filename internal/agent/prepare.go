package agent

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
	"hcilab/internal/workload/tools"
)

// closeTools stops what tools keep running between steps, such as a database,
// except for the tools that entries use.
func (a *agent) closeTools(entries []plan.Entry) error {
	var errs []error
	for name, tool := range a.Tools {
		used := slices.ContainsFunc(entries, func(e plan.Entry) bool { return e.Workload.Tool == name })
		if closer, ok := tool.(io.Closer); ok && !used {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}

// prepare does all that must not be measured, for a step that started so long
// ago. It returns the loads that are ready, also with an error.
func (a *agent) prepare(ctx context.Context, started time.Duration) ([]*load, error) {
	s := a.inHand()
	entries := a.entries(s)
	if a.measured {
		entries = nil
	}
	layouts, keep := s.Layouts[a.VM.Group], entries
	if s.Prefill != nil {
		layouts = nil
	}
	if a.volumes.differs(layouts) {
		keep = nil
	}
	onRAID := slices.ContainsFunc(a.ownActions(), func(act plan.Action) bool { return act.Disks != "" })
	if err := a.closeTools(keep); err != nil || (len(entries) == 0 && !onRAID) {
		return nil, err
	}
	if err := a.volumes.arrange(ctx, layouts); err != nil {
		return nil, err
	}
	var loads []*load
	for _, e := range entries {
		l, err := a.prepareEntry(ctx, e, started)
		if err != nil {
			return loads, fmt.Errorf("%s: %w", e.Name, err)
		}
		if l != nil {
			loads = append(loads, l)
		}
	}
	return loads, nil
}

// prepareEntry gives nil if the entry's time has passed.
func (a *agent) prepareEntry(ctx context.Context, e plan.Entry, started time.Duration) (*load, error) {
	s, tool := a.inHand(), a.Tools[e.Workload.Tool]
	seed := fnv.New64a()
	fmt.Fprintln(seed, a.Plan.RunID, a.VM.Name, a.state.Step, a.state.Attempt, e.Name)
	from := max(e.Offset(a.VM), started.Truncate(time.Millisecond))
	l := &load{length: s.Length(), spec: workload.Spec{
		RunID: a.Plan.RunID, VM: a.VM, Entry: e, Vars: a.Plan.Vars(s), Files: a.Plan.Files, Volumes: a.volumes.all(),
		Warmup: max(plan.Seconds(s.WarmupS)-from, 0), Seed: seed.Sum64(), Exporters: a.Plan.Exporters,
		Attempt: a.state.Attempt, Shelf: store.Sub(a.run.Store, record.ShelfFolder(a.VM.Name)),
		RawDir: filepath.Join(a.StateDir, "raw", e.Name), StateDir: filepath.Join(a.StateDir, "tools", e.Workload.Tool),
	}}
	l.audits = tools.Traits(e.Workload.Tool).AuditsAfterReboot
	if l.length > 0 {
		switch l.spec.Duration = l.length - from; {
		case e.Offset(a.VM) >= l.length:
			return nil, errors.New("it would start after the step's end; shorten at or stagger")
		case started == 0 || l.spec.Duration >= time.Second:
		case l.audits:
			l.spec.Duration = time.Millisecond
		default:
			return nil, nil
		}
	}
	err := errors.Join(os.RemoveAll(l.spec.RawDir), os.MkdirAll(l.spec.RawDir, 0o755), os.MkdirAll(l.spec.StateDir, 0o755))
	switch {
	case err != nil:
	case s.Prefill != nil:
		err = a.preparePrefill(ctx, l, *s.Prefill)
	default:
		l.job, err = tool.Prepare(ctx, l.spec)
	}
	return l, err
}

// preparePrefill leaves out the roles that an earlier run has filled as asked.
// Once this run has used the disks, a prefill is part of the experiment.
func (a *agent) preparePrefill(ctx context.Context, l *load, p plan.Prefill) (err error) {
	if len(a.journal.Earlier) > 0 && !a.state.Used {
		l.spec.Volumes = slices.DeleteFunc(l.spec.Volumes, func(v workload.Volume) bool {
			kept := a.volumes.holds(v.Role, p)
			if kept && v.Index == 0 {
				l.notes = append(l.notes, fmt.Sprintf("the %s disks still held an earlier run's prefill, and were not written again", v.Role))
			}
			return kept
		})
	}
	if len(l.spec.Volumes) == 0 {
		return nil
	}
	var bytes int64
	for _, v := range l.spec.Volumes {
		bytes += v.SizeBytes
	}
	a.live.filling(bytes)
	l.job, err = a.Tools[tools.Prefiller].(workload.Prefiller).Prefill(ctx, l.spec, p)
	return err
}
