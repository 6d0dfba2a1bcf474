package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/run"
	"hcilab/internal/run/engine"
	"hcilab/internal/store/locate"
)

// Options is how a suite is run.
type Options struct {
	// Results gets each run's folder, and the suite's. Terraform is the program, and empty finds one.
	Results, Terraform string
	// Fresh begins anew, though the last sitting was not finished. CheckOnly ends after the check.
	Fresh, CheckOnly bool
	Say              func(string)
}

type runner struct {
	*Suite
	Options
	sites   []*site
	sitting *sitting
	locks   []*flock.Flock
}

// Run checks the suite, makes the runs that are not yet made, destroys the fleets however it ends, and writes the documents.
// It gives nil after a check alone.
func (s *Suite) Run(ctx context.Context, o Options) (written *Written, err error) {
	r := &runner{Suite: s, Options: o}
	defer func() {
		for _, lock := range r.locks {
			_ = lock.Unlock() // the lock ends with the process anyway
		}
	}()
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	// What an hcilab that was killed has left would be in the way of the checks, and of the measurements.
	if !r.CheckOnly {
		if err := r.destroy(ctx, slices.Sorted(maps.Keys(r.sitting.Standing))...); err != nil {
			return nil, err
		}
	}
	jobs, err := r.check(ctx)
	if err != nil {
		return nil, err
	}
	anew := r.Fresh || r.sitting.Finished
	left := lists.Where(jobs, func(j job) bool { _, done := r.sitting.Done[j.key()]; return anew || !done })
	if len(left) < len(jobs) {
		r.Say(fmt.Sprintf("Resuming %s, which has %d of its %d runs.", filepath.Base(r.sitting.dir), len(jobs)-len(left), len(jobs)))
	}
	r.Say(fmt.Sprintf("%s to make. Their timed steps take %s, besides making the VMs, prefills, and steps that last until their work is done.", unit.Plural(len(left), "run"), estimate(left)))
	if r.CheckOnly {
		return nil, nil
	} else if anew {
		if r.sitting, err = newSitting(r.Results, r.Name); err != nil {
			return nil, err
		}
	}
	err = r.work(ctx, left, len(jobs))
	if err = errors.Join(err, r.destroy(ctx, slices.Sorted(maps.Keys(r.sitting.Standing))...)); ctx.Err() != nil {
		if err != nil {
			r.Say(err.Error())
		}
		r.Say("The same command goes on from here.")
		return nil, ctx.Err()
	}
	written, unwritten := r.write(ctx, jobs)
	if err = errors.Join(err, unwritten); err != nil {
		return written, err
	}
	r.sitting.Finished = true
	return written, r.sitting.save()
}

func (r *runner) begin(ctx context.Context) (err error) {
	if r.Results, err = filepath.Abs(r.Results); err == nil {
		err = os.MkdirAll(filepath.Join(r.Results, Folder), 0o755)
	}
	if err != nil {
		return fmt.Errorf("the results folder cannot be written: %w; choose another with --results", err)
	}
	if err := r.lock(filepath.Join(r.Results, Folder, "."+r.Name+".lock")); err != nil {
		return err
	}
	if r.sitting, err = lastSitting(r.Results, r.Name); err != nil {
		return err
	}
	return cmp.Or(writeCatalogue(r.catalogue()), r.open(ctx))
}

func (r *runner) catalogue() string { return filepath.Join(r.Results, Folder, "."+r.Name+".catalogue") }

func (r *runner) lock(path string) error {
	lock := flock.New(path)
	if free, err := lock.TryLock(); !free {
		return cmp.Or(err, fmt.Errorf("another hcilab is running the suite %s; wait for it to end", r.Name))
	}
	r.locks = append(r.locks, lock)
	return nil
}

// work goes on after a run that fails. Its error is one that would make the next run's record or figures unsound.
func (r *runner) work(ctx context.Context, left []job, of int) error {
	defer context.AfterFunc(ctx, func() { r.Say("Interrupted. What is being made must first be whole, and is then destroyed.") })()
	for i, j := range left {
		// The other sides of one root may be on the very nodes that are about to be taken.
		for _, other := range r.sites {
			if other != j.site && other.engine.Dir == j.site.engine.Dir && j.actsOnNodes() {
				if err := r.destroy(ctx, other.workspace); err != nil {
					return err
				}
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		count := fmt.Sprintf("[%d/%d] ", of-len(left)+i+1, of)
		r.Say(fmt.Sprintf("%s%s, round %d of %d. The timed steps that are left take %s.", count, j.pairing, j.round, *r.Rounds, estimate(left[i:])))
		sound, err := r.make(ctx, j, func(line string) { r.Say(count + line) })
		again := slices.ContainsFunc(left[i+1:], func(later job) bool { return later.site == j.site })
		if err == nil && (!sound || !again || !*r.KeepFleet) {
			err = r.destroy(ctx, j.site.workspace)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// make applies a job, and notes what came of it. sound says that its fleet saw the run to its end.
func (r *runner) make(ctx context.Context, j job, say func(string)) (sound bool, err error) {
	s, folder := j.site, private(j.site.engine, j.site.workspace)
	// A new label is what gives a kept fleet a new run.
	if err := r.writeInputs(j.pairing, fmt.Sprintf("%s, round %d, %s", j.pairing, j.round, time.Now().UTC().Format("2 Jan 15:04:05"))); err != nil {
		return false, err
	}
	r.sitting.Standing[s.workspace] = s.engine
	if err := r.sitting.save(); err != nil {
		return false, err
	}
	var o outcome
	_, failure := s.engine.Plan(ctx, folder)
	if failure == nil {
		failure = s.engine.Apply(ctx, folder, func(e engine.Event) {
			if line := e.Hook.Output; strings.TrimSpace(line) != "" && !strings.HasPrefix(strings.TrimPrefix(line, "local-exec: "), "Executing: ") {
				o.RunID = cmp.Or(o.RunID, run.Announced(line))
				say(line)
			}
		})
	}
	if err := os.RemoveAll(filepath.Join(folder, engine.PlanFile)); err != nil {
		return false, err
	}
	if failure != nil && o.RunID != "" {
		if err := run.RestoreAfter(context.WithoutCancel(ctx), r.Results, o.RunID, say); err != nil {
			return false, err
		}
	}
	if ctx.Err() != nil && failure != nil {
		return false, nil //nolint:nilerr // an interrupted run is no failure, and is made again
	}
	sum, unread := r.read(context.WithoutCancel(ctx), o.RunID)
	if unread != nil {
		o = outcome{Error: engine.LastWords(cmp.Or(failure, unread))}
	}
	if failure != nil {
		say("This run failed, and the suite goes on: " + engine.LastWords(failure))
	}
	r.sitting.Done[j.key()] = o
	return unread == nil && sum.Status == summary.Complete, r.sitting.save()
}

func (r *runner) read(ctx context.Context, runID string) (*summary.Summary, error) {
	if runID == "" {
		return nil, errors.New("the apply made no run; the root must pass wait and run_label on to the platform's module")
	}
	return run.Analyze(ctx, locate.Options{}, filepath.Join(r.Results, runID))
}

// destroy removes the fleets of some workspaces, however ctx has ended. One that cannot be removed stays noted.
func (r *runner) destroy(ctx context.Context, workspaces ...string) (failures error) {
	ctx = context.WithoutCancel(ctx)
	for _, workspace := range workspaces {
		e, standing := r.sitting.Standing[workspace]
		if !standing {
			continue
		}
		r.Say("Destroying the fleet in the workspace " + workspace)
		folder := private(e, workspace)
		_, err := e.Plan(ctx, folder, "-destroy")
		if err == nil {
			err = e.Apply(ctx, folder, func(engine.Event) {})
		}
		if err = errors.Join(err, os.RemoveAll(filepath.Join(folder, engine.PlanFile))); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the fleet in the workspace %s of %s may still stand: %s\nMend that, and run the suite again, which destroys it first", workspace, e.Dir, engine.LastWords(err)))
			continue
		}
		e.Env = nil
		_, _ = e.Run(ctx, "workspace", "delete", "-no-color", workspace) // an empty one does no harm
		delete(r.sitting.Standing, workspace)
		failures = errors.Join(failures, r.sitting.save())
	}
	return failures
}
