package fio

import (
	"slices"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// searches reports whether the job looks for the deepest queue that meets a
// latency, and then throws its figures away for one last window at that depth.
func (j *job) searches() bool { return j.on("latency_target") && !j.on("latency_run") }

// steadyJobs are those whose figures only grow, and can be recorded as they run.
func (b *builder) steadyJobs() []*job {
	return slices.DeleteFunc(slices.Clone(b.jobs), (*job).searches)
}

// addSearches records each search's last window, which is fio's own result, and returns its operations.
func (r *run) addSearches(out *record.Outcome, rec workload.Recorder, final *dump, t turns, released time.Time) (ops uint64) {
	for _, j := range r.jobs {
		if own, ok := t[j.name]; ok && j.searches() {
			series := newReducer(rec, []*job{j}, own.from)
			series.add(final, own.to)
			ops += series.ops
			out.Notes = append(out.Notes, "["+j.name+"] is measured as fio measures it: in its last latency_window, at the depth that it found")
		}
	}
	if all := t.of(r.jobs); ops > 0 && !slices.ContainsFunc(r.steadyJobs(), func(j *job) bool { return !j.diskless() }) {
		out.Began, out.Ended, out.Ramp = all.from, all.to, all.from.Sub(released)
	}
	return ops
}
