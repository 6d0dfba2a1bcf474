package series

import (
	"math"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// recentTicks is how many of a stream's last intervals give its rate before a power cut.
const recentTicks = 5

// boot begins the reading of an attempt.
func (r *reader) boot(a record.Attempt) {
	r.Turns = nil
	// Work that runs until it is done starts over after a reboot.
	if r.redone = r.Load.Step.DurationS == 0 && a.Number < r.Last; r.redone {
		r.Notes = append(r.Notes, "A reboot made work start over. What was done before it is drawn, but is not counted again.")
	}
	e := window.EntryResult(a, r.Load.Entry.Name)
	if e == nil {
		return
	}
	if r.Result == nil && len(r.Tracks) == 0 && a.Result.ReadyMs == 0 {
		r.SkewMs = float64(e.StartMs) - r.PlannedMs
	}
	r.Result, r.Outcome, r.Turns = a.Result, e.Outcome, turns(e)
}

// bridge ends the reading of an attempt. A VM takes its last seconds of record
// with it when its power is cut. They were no stall, so rates take them to be
// like the seconds before.
func (r *reader) bridge(lost span.Span) {
	for _, t := range r.Tracks {
		recent := t.recent
		if t.recent = nil; lost.Ms() == 0 || len(recent) == 0 {
			continue
		}
		var ops, bytes float64
		for _, iv := range recent {
			ops, bytes = ops+float64(iv.Ops), bytes+float64(iv.Bytes)
		}
		scale := lost.Ms() / max(lost.From-float64(recent[0].StartMs), 1)
		iv := &record.Interval{Job: t.Job, Role: t.Role, Direction: t.Direction, Ops: uint64(math.Round(ops * scale)), Bytes: uint64(bytes * scale)}
		r.evenly(&Work{Interval: iv, Span: lost, Track: t, Assumed: true, Redone: r.redone})
		r.Notes = append(r.Notes, "The record of the last seconds before a power cut was lost with it. They are a gap on the timeline, and rates take them to be like the seconds before.")
	}
}
