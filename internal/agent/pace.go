package agent

import (
	"slices"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
)

// pace is how often a VM turns to the store. Larger fleets do so less often,
// which keeps the store's load within a few hundred requests a second.
type pace struct {
	silence time.Duration
	// patience is how long a store or a disk may do nothing at all.
	patience time.Duration
	// callLimit is how long a call can take without putting a VM at risk of seeming silent.
	callLimit time.Duration
	// beat is the time between heartbeats, and between looks for a failure or a stop.
	beat time.Duration
	// chunk is how much of a series is uploaded at a time, and so the most that a killed VM loses.
	// Where the plan cuts power it is shortChunk.
	chunk, shortChunk time.Duration
	// quickest is the least time between looks for a step's start.
	quickest time.Duration
}

func paceOf(p *plan.Plan) pace {
	n := time.Duration(len(p.VMs()))
	silence := plan.Seconds(p.Timeouts.SilenceS)
	beat := min(max(n*20*time.Millisecond, 3*time.Second), silence/4)
	return pace{
		silence: silence, beat: beat, callLimit: silence / 4,
		patience:   max(plan.Seconds(p.Timeouts.ArrivalS), silence),
		chunk:      max(2*beat, 10*time.Second),
		shortChunk: max(n*20*time.Millisecond, 2*time.Second),
		quickest:   max(n*5*time.Millisecond, 150*time.Millisecond),
	}
}

// poll is the time between looks for a start that has been due for so long.
// Every VM reckons the same, so the leader knows how much notice they need.
func (p pace) poll(due time.Duration) time.Duration {
	return max(p.quickest, min(due/20, 2*time.Second))
}

// actionPoll is the time between looks at a step's actions.
func (p pace) actionPoll() time.Duration { return max(p.quickest, time.Second) }

// notice is how far ahead the leader sets a start.
func (p pace) notice(due time.Duration) time.Duration {
	return p.poll(due)*3/2 + 400*time.Millisecond
}

// chunkOf is the length of a step's chunks.
func (p pace) chunkOf(s plan.Step) time.Duration {
	if slices.ContainsFunc(s.Actions, func(a plan.Action) bool { return a.Kind().Has(action.CutsPower) }) {
		return p.shortChunk
	}
	return p.chunk
}
