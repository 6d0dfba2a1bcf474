package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
	"hcilab/internal/workload/tools"
)

// load is one prepared entry.
type load struct {
	spec workload.Spec
	// job is nil for a prefill that need not be done.
	job   workload.Job
	notes []string
	// length is the step's.
	length time.Duration
	// audits says that the tool must end by itself, even after the step's end.
	audits bool
	// result is nil if the load never started.
	result *record.EntryResult
	// stuck says that the tool could not be ended, as when it hangs on a dead disk.
	stuck bool
}

type ending struct {
	record.Outcome
	err error
}

// run starts the load at its offset and waits for it, within a deadline.
func (l *load) run(ctx, timeUp context.Context, rec *recorder) error {
	offset := l.spec.Entry.Offset(l.spec.VM)
	if rec.sleepUntil(ctx, offset-lead) != nil {
		return nil //nolint:nilerr // the cause is the step's to report
	}
	if l.job == nil {
		l.result = &record.EntryResult{Name: l.spec.Entry.Name, Tool: l.spec.Entry.Workload.Tool, Skipped: true, Outcome: record.Outcome{Notes: l.notes}}
		return nil
	}
	running, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(timeUp, end)()
	wait := max(offset-rec.elapsed(), 0)
	began := time.Now().Add(wait)
	// A load that starts late, as after a reboot, still ends with the step.
	if l.spec.Duration > 0 && !l.audits && rec.elapsed()+wait+l.spec.Duration > l.length+time.Second {
		defer time.AfterFunc(max(l.length-rec.elapsed(), time.Second), end).Stop()
	}
	ended := make(chan ending, 1)
	go func() {
		_ = store.SleepExactly(running, time.Until(began)) // the tool sees the end
		outcome, err := l.job.Run(running, entryRecorder{rec, l.spec.Entry.Name})
		ended <- ending{outcome, err}
	}()

	var e ending
	var overdue error
	var cancelled time.Time
	tick := time.Tick(time.Second)
waiting:
	for {
		select {
		case e = <-ended:
			break waiting
		case <-tick:
		}
		if overdue == nil {
			if overdue = l.overdue(rec, began); overdue != nil {
				end()
			}
		}
		if running.Err() != nil {
			cancelled = cmp.Or(cancelled, time.Now())
			if l.stuck = time.Since(cancelled) > 2*process.Grace; l.stuck {
				e.err = errors.New("the tool could not be ended; a disk may have stopped answering")
				break
			}
		}
	}
	e.Notes = append(l.notes, e.Notes...)
	l.result = &record.EntryResult{
		Name: l.spec.Entry.Name, Tool: l.spec.Entry.Workload.Tool, Outcome: e.Outcome,
		PlannedMs: (offset + e.Ramp).Milliseconds(), StartMs: rec.Ms(cmp.Or(e.Began, began)), EndMs: rec.Ms(cmp.Or(e.Ended, time.Now())),
		Interrupted: ctx.Err() != nil,
	}
	err := errors.Join(overdue, e.err)
	if err != nil {
		l.result.Error = err.Error()
	}
	return err
}

// overdue says why a load that has not ended should have. A script that has no
// duration may be silent for as long as it likes.
func (l *load) overdue(rec *recorder, began time.Time) error {
	patience := rec.pace.patience
	if l.spec.Duration > 0 {
		// Reading everything back comes after the step's end, and takes its time.
		if l.audits {
			began = began.Add(patience)
		}
		if over := time.Since(began) - l.spec.Duration; over > max(rec.pace.silence, time.Minute) {
			return fmt.Errorf("it was still running %s after the step's end; a disk may have stopped answering", over.Round(time.Second))
		}
		return nil
	}
	idle := time.Since(cmp.Or(rec.lastWorked(l.spec.Entry.Name), began))
	if !tools.Traits(l.spec.Entry.Workload.Tool).FreeForm && idle > patience {
		return fmt.Errorf("it completed nothing for %s; a disk may have stopped answering", idle.Round(time.Second))
	}
	return nil
}

// whole reports whether the load ran to its end.
func (l *load) whole() bool { return l.result != nil && !l.result.Interrupted && l.result.Error == "" }

func (l *load) close(logger *log.Logger) {
	if l.stuck || l.job == nil {
		return
	}
	if err := l.job.Close(); err != nil {
		logger.Printf("%s: %v", l.spec.Entry.Name, err)
	}
}
