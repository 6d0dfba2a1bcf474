package fio

import (
	"slices"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// turn is when a job did its I/O.
type turn struct{ from, to time.Time }

// turns holds each job's, by name.
type turns map[string]turn

// observe narrows down when each job began. Before 3.36 fio does not say, but it was no later than any dump implies.
func (t turns) observe(d *dump) {
	for _, stats := range d.Jobs {
		from := time.UnixMilli(d.TimestampMs - stats.longestMs())
		if known, ok := t[stats.Name]; stats.longestMs() > 0 && (!ok || from.Before(known.from)) {
			t[stats.Name] = turn{from: from}
		}
	}
}

// of is the time from the first of some jobs to the last.
func (t turns) of(jobs []*job) (all turn) {
	for _, j := range jobs {
		own, ok := t[j.name]
		if ok && (all.from.IsZero() || own.from.Before(all.from)) {
			all.from = own.from
		}
		if own.to.After(all.to) {
			all.to = own.to
		}
	}
	return all
}

// settle gives each job its turn. fio writes its last dump some time after the I/O has ended, which must not count as a stall.
func (r *run) settle(t turns, final *dump, began time.Time) {
	for _, stats := range slices.Backward(final.Jobs) {
		j := r.job(stats.Name)
		if j == nil {
			continue
		}
		length := time.Duration(stats.longestMs()) * time.Millisecond
		if j.readsBack() && r.ramp == 0 { // its reads follow its writes
			length = max(length, time.Duration(stats.RuntimeMs/int64(j.workers()))*time.Millisecond)
		}
		from := t[j.name].from
		switch held := r.release != nil && j.stage == 0 && !j.searches(); {
		case stats.StartMs > 0 && r.ramp == 0:
			from = time.UnixMilli(stats.StartMs)
		case held:
			from = began
		case from.IsZero():
			continue
		default:
			if j.searches() { // earlier dumps are from before fio reset its figures
				from = time.UnixMilli(final.TimestampMs).Add(-length)
			}
			// A job that was over within one tick ended before those that waited for it began.
			after := t.of(those(r.jobs, func(o *job) bool { return o.stage > j.stage || o.get("wait_for") == j.name }))
			if latest := after.from.Add(-length); !after.from.IsZero() && latest.Before(from) {
				from = latest
			}
		}
		t[j.name] = turn{from, from.Add(length)}
	}
}

// addTurns says when each load ran, unless all began together.
func (r *run) addTurns(out *record.Outcome, rec workload.Recorder, t turns) {
	if r.together() {
		return
	}
	for i, l := range out.Loads {
		own := t.of(those(r.jobs, func(j *job) bool { return j.isPartOf(l) }))
		if own.to.After(own.from) {
			out.Loads[i].FromMs, out.Loads[i].ToMs = rec.Ms(own.from), rec.Ms(own.to)
		}
	}
}
