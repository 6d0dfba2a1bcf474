package analysis

import (
	"math"

	"hcilab/internal/record"
)

// recentTicks is how many of a stream's last intervals give its rate before a power cut.
const recentTicks = 5

// boot begins the reading of an attempt.
func (v *vmLoad) boot(a record.Attempt) {
	v.turns = nil
	// Work that runs until it is done starts over after a reboot.
	if v.redone = v.load.step.DurationS == 0 && a.Number < v.member.last; v.redone {
		v.load.note("A reboot made work start over. What was done before it is drawn, but is not counted again.")
	}
	e := entryResult(a.Result, v.load.entry.Name)
	if e == nil {
		return
	}
	if v.result == nil && len(v.tracks) == 0 && a.Result.ReadyMs == 0 {
		v.lateMs = float64(e.StartMs) - v.member.plannedMs
	}
	v.result, v.outcome, v.turns = a.Result, e.Outcome, turns(e)
}

// bridge ends the reading of an attempt. A VM takes its last seconds of record
// with it when its power is cut. They were no stall, so rates take them to be
// like the seconds before.
func (v *vmLoad) bridge(attempt int) {
	lost := v.member.lost[attempt]
	for _, key := range sortedStreams(v.tracks) {
		t := v.tracks[key]
		recent := t.recent
		if t.recent = nil; lost.ms() == 0 || len(recent) == 0 {
			continue
		}
		var ops, bytes float64
		for _, iv := range recent {
			ops, bytes = ops+float64(iv.Ops), bytes+float64(iv.Bytes)
		}
		scale := lost.ms() / max(lost.from-float64(recent[0].StartMs), 1)
		iv := &record.Interval{Job: key.job, Role: key.role, Direction: key.direction, Ops: uint64(math.Round(ops * scale)), Bytes: uint64(bytes * scale)}
		v.add(&work{Interval: iv, span: lost, pieces: []piece{{lost, 1}}, assumed: true, redone: v.redone})
		v.load.note("The record of the last seconds before a power cut was lost with it. They are a gap on the timeline, and rates take them to be like the seconds before.")
	}
}
