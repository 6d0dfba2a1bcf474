package agent

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"hcilab/internal/agent/guest"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// recorder collects one attempt's series and hands it to the spool in chunks.
type recorder struct {
	*agent
	folder string
	start  time.Time     // by the store's clock
	every  time.Duration // how often a chunk is spooled
	// jumps counts those of the store's clock that are accounted for.
	jumps int
	// origin is start on this machine's monotonic clock. Only one goroutine at a time moves it, or flushes.
	origin atomic.Pointer[time.Time]
	chunks int
	err    error

	mu    sync.Mutex
	lines []record.Line
	// worked is when each entry last completed anything.
	worked map[string]time.Time
}

func (a *agent) newRecorder(start time.Time) *recorder {
	r := &recorder{
		agent: a, folder: record.AttemptFolder(a.state.Step, a.VM.Name, a.state.Attempt), every: a.pace.chunkOf(a.inHand()),
		jumps: len(a.Store.Jumps()), start: start, worked: map[string]time.Time{},
	}
	r.origin.Store(r.estimateOrigin())
	return r
}

// estimateOrigin goes by the latest estimate of the store's clock.
func (r *recorder) estimateOrigin() *time.Time {
	return new(time.Now().Add(r.start.Sub(r.Store.Now())))
}

// elapsed is the time since the step's start.
func (r *recorder) elapsed() time.Duration { return time.Since(*r.origin.Load()) }

// Ms goes through the present, so that a tool's wall-clock time comes out right
// even if the wall clock was stepped earlier in the step.
func (r *recorder) Ms(t time.Time) int64 {
	now := time.Now()
	return (now.Sub(*r.origin.Load()) - now.Sub(t)).Round(time.Millisecond).Milliseconds()
}

// sleepUntil waits for an offset in the step, in short naps because the origin can move.
func (r *recorder) sleepUntil(ctx context.Context, offset time.Duration) error {
	for left := offset - r.elapsed(); left > 0; left = offset - r.elapsed() {
		if err := store.Sleep(ctx, min(left, time.Second)); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// lead is how long before a load's start the agent gets ready for it. At the start itself it only releases the tool.
const lead = 25 * time.Millisecond

// approach waits until the step is about to start, and sets the origin anew.
func (r *recorder) approach(ctx context.Context) {
	_ = r.sleepUntil(ctx, -lead) // the loads see the end
	origin := r.estimateOrigin()
	if len(r.Store.Jumps()) == r.jumps { // a jump is for followClock
		r.origin.Store(origin)
	}
}

func (r *recorder) add(line record.Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line)
	if line.Interval != nil && line.Interval.Ops > 0 {
		r.worked[line.Interval.Entry] = time.Now()
	}
}

func (r *recorder) lastWorked(entry string) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.worked[entry]
}

// flush spools the lines so far, and returns the first error that any flush has met.
func (r *recorder) flush() error {
	r.mu.Lock()
	lines := r.lines
	r.lines = nil
	r.mu.Unlock()
	if len(lines) == 0 {
		return r.err
	}
	if chunk, err := record.EncodeLines(lines); err == nil {
		r.spool.add(r.folder+record.SeriesName(r.chunks), chunk)
	} else if r.err == nil {
		r.err = fmt.Errorf("the series could not be encoded: %w", err)
	}
	r.chunks++
	return r.err
}

// sample takes the kernel's counters as they stand, and records their change at each whole second of the step, and once more when ctx ends.
func (r *recorder) sample(ctx context.Context, sampler *guest.Sampler) error {
	if _, err := sampler.Next(); err != nil {
		return err
	}
	since, flushed := max(r.elapsed(), 0), time.Now()
	for ctx.Err() == nil {
		_ = r.sleepUntil(ctx, since.Truncate(time.Second)+time.Second)
		sample, err := sampler.Next()
		if err != nil {
			return err
		}
		r.followClock()
		now := r.elapsed()
		if sample.StartMs, sample.EndMs = since.Milliseconds(), now.Milliseconds(); sample.EndMs > sample.StartMs {
			r.add(record.Line{Sample: sample})
		}
		if since = now; time.Since(flushed) >= r.every {
			if flushed = time.Now(); r.flush() != nil {
				break
			}
		}
	}
	return r.err
}

// entryRecorder is the workload.Recorder of one entry.
type entryRecorder struct {
	*recorder
	entry string
}

// Record stores a line under the entry's name.
func (r entryRecorder) Record(line record.Line) {
	switch {
	case line.Interval != nil:
		line.Interval.Entry = r.entry
		if r.live.count(line.Interval); r.outlook != nil {
			r.outlook.See(line.Interval)
		}
	case line.Event != nil:
		line.Event.Entry = r.entry
	case line.Metric != nil:
		line.Metric.Entry = r.entry
	}
	r.add(line)
}
