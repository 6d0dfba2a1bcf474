package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"hcilab/internal/record"
)

// measure runs the loads side by side. Whatever becomes of them, what they measured is spooled.
// timeUp ends them early, with nothing cut short.
func (a *agent) measure(ctx, timeUp context.Context, start time.Time, started time.Duration, loads []*load) error {
	sampler, err := a.Machine.NewSampler(a.disks)
	if err != nil {
		return err
	}
	a.live.state(record.Working)
	rec := a.newRecorder(start)
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sampling, endSampling := context.WithCancel(context.WithoutCancel(ctx))
	var samplers, runners sync.WaitGroup
	hasActions := len(a.inHand().Actions) > 0
	samplers.Go(func() { rec.seekPauses(sampling, hasActions) })
	rec.approach(ctx)
	result := record.Result{VM: a.VM.Name, Attempt: a.state.Attempt, ReadyMs: started.Milliseconds(), Contents: a.volumes.contents(), Clock: record.Clock{
		OffsetMs:      float64(a.Store.Now().Sub(time.Now().Round(0)).Microseconds()) / 1000,
		UncertaintyMs: float64(a.Store.Uncertainty().Microseconds()) / 1000,
	}}
	samplers.Go(func() {
		if err := rec.sample(sampling, sampler); err != nil {
			fail(err)
		}
	})
	for _, l := range loads {
		runners.Go(func() {
			if err := l.run(running, timeUp, rec); err != nil {
				fail(fmt.Errorf("%s: %w", l.spec.Entry.Name, err))
			}
		})
	}
	runners.Wait()
	endSampling()
	samplers.Wait()

	a.live.state(record.Uploading)
	rec.seekLastPause(running, hasActions)
	errs := []error{rec.flush()}
	result.Chunks = rec.chunks
	whole := true
	for _, l := range loads {
		whole = whole && l.whole()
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
