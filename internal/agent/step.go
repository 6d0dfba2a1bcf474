package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/fio"
)

// attempt is always the first, since a reboot in a step fails the run.
const attempt = 1

// entries lists what this VM does in a step. A prefill is one entry, run by fio.
func (a *agent) entries(s plan.Step) []plan.Entry {
	if s.Prefill != nil && slices.Contains(s.Prefill.Groups, a.VM.Group) && len(a.Plan.Groups[a.VM.Group].Disks) > 0 {
		return []plan.Entry{{Name: record.PrefillEntry, Group: a.VM.Group, Workload: plan.Workload{Tool: "fio"}}}
	}
	return slices.DeleteFunc(slices.Clone(s.Run), func(e plan.Entry) bool { return !e.Runs(a.VM) })
}

// step prepares this VM's loads, meets the fleet, runs them and spools the results.
func (a *agent) step(ctx context.Context, index int) error {
	s := a.Plan.Steps[index]
	a.live.enter(index, record.Preparing)
	a.journal.Step = index
	if err := a.journal.save(); err != nil {
		return err
	}
	// Jobs are told to stop through Run, so that they can still write their totals.
	jobs, endJobs := context.WithCancel(context.WithoutCancel(ctx))
	defer endJobs()
	unwatch := context.AfterFunc(ctx, endJobs)
	loads, err := a.prepare(jobs, index)
	unwatch()
	defer func() {
		for _, l := range loads {
			l.close(a.Log)
		}
	}()
	if err != nil {
		return err
	}
	start, err := a.meet(ctx, index)
	if err != nil || len(loads) == 0 {
		return err
	}
	a.Log.Printf("step %d of %d: %s", index+1, len(a.Plan.Steps), s.Name())
	if err := a.measure(ctx, index, start, loads); err != nil {
		return err
	}
	if s.Prefill != nil {
		a.volumes.prefilled(*s.Prefill)
	}
	return nil
}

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

// prepare does all that must not be measured. It returns the loads that are ready, also with an error.
func (a *agent) prepare(ctx context.Context, index int) ([]*load, error) {
	s := a.Plan.Steps[index]
	entries := a.entries(s)
	layouts, keep := s.Layouts[a.VM.Group], entries
	if s.Prefill != nil {
		layouts = nil
	}
	if a.volumes.differs(layouts) {
		keep = nil
	}
	if err := a.closeTools(keep); err != nil || len(entries) == 0 {
		return nil, err
	}
	if err := a.volumes.arrange(ctx, layouts); err != nil {
		return nil, err
	}
	var loads []*load
	for _, e := range entries {
		spec, err := a.spec(index, e)
		if err != nil {
			return loads, err
		}
		l := &load{spec: spec}
		if s.Prefill != nil {
			var bytes int64
			for _, v := range spec.Volumes {
				bytes += v.SizeBytes
			}
			a.live.filling(bytes)
			l.job, err = fio.Prefill(ctx, spec, *s.Prefill)
		} else {
			l.job, err = a.Tools[e.Workload.Tool].Prepare(ctx, spec)
		}
		if err != nil {
			return loads, fmt.Errorf("%s: %w", e.Name, err)
		}
		loads = append(loads, l)
	}
	return loads, nil
}

func (a *agent) spec(index int, e plan.Entry) (workload.Spec, error) {
	s := a.Plan.Steps[index]
	seed := fnv.New64a()
	fmt.Fprintln(seed, a.Plan.RunID, a.VM.Name, index, attempt, e.Name)
	spec := workload.Spec{
		RunID: a.Plan.RunID, VM: a.VM, Entry: e, Vars: a.Plan.Vars(s), Files: a.Plan.Files, Volumes: a.volumes.all(),
		Warmup: max(plan.Seconds(s.WarmupS)-e.Offset(a.VM), 0), Seed: seed.Sum64(), Exporters: a.Plan.Exporters,
		RawDir: filepath.Join(a.StateDir, "raw", e.Name), StateDir: filepath.Join(a.StateDir, "tools", e.Workload.Tool),
	}
	if s.Length() > 0 {
		if spec.Duration = s.Length() - e.Offset(a.VM); spec.Duration <= 0 {
			return spec, fmt.Errorf("%s would start after the step's end; shorten at or stagger", e.Name)
		}
	}
	return spec, errors.Join(os.RemoveAll(spec.RawDir), os.MkdirAll(spec.RawDir, 0o755), os.MkdirAll(spec.StateDir, 0o755))
}

// measure runs the loads side by side. Whatever becomes of them, what they measured is spooled.
func (a *agent) measure(ctx context.Context, index int, start time.Time, loads []*load) error {
	sampler, err := a.Machine.NewSampler(a.disks)
	if err != nil {
		return err
	}
	a.live.state(record.Working)
	rec := a.newRecorder(record.AttemptFolder(index, a.VM.Name, attempt), start)
	result := record.Result{VM: a.VM.Name, Attempt: attempt, Contents: a.volumes.contents(), Clock: record.Clock{
		OffsetMs:      float64(a.Store.Now().Sub(time.Now().Round(0)).Microseconds()) / 1000,
		UncertaintyMs: float64(a.Store.Uncertainty().Microseconds()) / 1000,
	}}

	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sampling, endSampling := context.WithCancel(context.WithoutCancel(ctx))
	var samplers, runners sync.WaitGroup
	samplers.Go(func() {
		if err := rec.sample(sampling, sampler); err != nil {
			fail(err)
		}
	})
	for _, l := range loads {
		runners.Go(func() {
			if err := l.run(running, rec); err != nil {
				fail(fmt.Errorf("%s: %w", l.spec.Entry.Name, err))
			}
		})
	}
	runners.Wait()
	endSampling()
	samplers.Wait()

	a.live.state(record.Uploading)
	errs := []error{rec.flush()}
	whole := true
	for _, l := range loads {
		whole = whole && l.result != nil && !l.result.Interrupted && l.result.Error == ""
		if l.result != nil {
			errs = append(errs, a.spoolRaw(rec.folder, l))
			result.Entries = append(result.Entries, *l.result)
		}
	}
	data, err := json.Marshal(result)
	if err == nil {
		a.spool.add(rec.folder+record.ResultName, data)
	}
	// A stop that comes once the loads have ended has cut nothing short.
	if !whole || ctx.Err() == nil {
		errs = append(errs, context.Cause(running))
	}
	return errors.Join(append(errs, err)...)
}

// rawLimit is the most of one entry's own files that is uploaded; they pass through memory.
const rawLimit = 128 << 20

func (a *agent) spoolRaw(folder string, l *load) error {
	files, room := os.DirFS(l.spec.RawDir), int64(rawLimit)
	return fs.WalkDir(files, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		if info.Size() > room {
			l.result.Notes = append(l.result.Notes, fmt.Sprintf("%s (%d MiB) was not uploaded: raw output is limited to %d MiB", name, info.Size()>>20, rawLimit>>20))
			return nil
		}
		room -= info.Size()
		data, err := fs.ReadFile(files, name)
		if err == nil {
			a.spool.add(folder+record.RawFolder+l.spec.Entry.Name+"/"+name, data)
		}
		return err
	})
}
