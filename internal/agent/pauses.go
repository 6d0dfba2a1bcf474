package agent

import (
	"context"
	"fmt"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

// A guest's clock stands still while it is migrated, so no tool sees that pause.
// Only the store's time shows it.

// seekPauses checks the clock until ctx ends, and more often where an action may have to answer for a pause.
func (r *recorder) seekPauses(ctx context.Context, hasActions bool) {
	every := 5 * r.pace.beat
	if hasActions {
		every = r.pace.beat
	}
	for ctx.Err() == nil {
		_ = r.Store.Check(ctx)      // the next check finds what this one would have
		_ = store.Sleep(ctx, every) // the loop sees the end
	}
}

// seekLastPause looks once more when the loads have ended. That takes up to a
// second, which a step too short for a second check is spared.
func (r *recorder) seekLastPause(ctx context.Context, hasActions bool) {
	if hasActions || r.elapsed() > 5*r.pace.beat {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		_ = r.Store.Check(ctx) // the results must not wait for a store that is down
	}
	r.followClock()
}

// followClock keeps the origin on the store's time, and marks the time that has gone missing.
func (r *recorder) followClock() {
	// Drift is followed in steps that are too small to read as anything.
	const mostDrift = 20 * time.Millisecond
	jumps := r.Store.Jumps()[r.jumps:]
	r.jumps += len(jumps)
	before := r.elapsed()
	off := r.Store.Now().Sub(r.start) - before
	if len(jumps) == 0 && off.Abs() < r.elapsed()-before+2*r.Store.Uncertainty()+mostDrift {
		return
	}
	for _, jump := range jumps {
		r.add(record.Line{Event: &record.Event{
			Kind: record.ClockJump, StartMs: before.Milliseconds(), EndMs: (before + max(jump.By, 0)).Milliseconds(),
			BeganWithin: &[2]int64{r.Ms(jump.From), r.Ms(jump.To)},
			Text:        fmt.Sprintf("the store's clock moved %+.3f s (to within %.3f s) against the guest's", jump.By.Seconds(), jump.Uncertainty.Seconds()),
		}})
	}
	r.origin.Store(new(r.origin.Load().Add(-off)))
}
