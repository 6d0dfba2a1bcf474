package fio

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

func (b *builder) job(name string) *job {
	if i := slices.IndexFunc(b.jobs, func(j *job) bool { return j.name == name }); i >= 0 {
		return b.jobs[i]
	}
	return nil
}

// those gives a new list of the jobs that pass a test.
func those(jobs []*job, passes func(*job) bool) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !passes(j) })
}

// order points each wait_for at a job as fio gets it, and numbers the turns.
func (b *builder) order() error {
	first, last := 0, 0
	for i, j := range b.jobs {
		if i > 0 && j.stage != b.jobs[i-1].stage {
			first = last + 1
		}
		j.turn = first
		if j.has("wait_for") {
			awaited, err := b.awaited(j)
			if err != nil {
				return fmt.Errorf("[%s]: wait_for=%s %w", j.section, j.get("wait_for"), err)
			}
			j.options, j.turn = j.with("wait_for", awaited.name), max(first, awaited.turn+1)
		}
		last = max(last, j.turn)
	}
	return nil
}

// awaited finds the job that j waits for. fio takes only one, so of a section
// that runs once for each disk it is the copy on j's own.
func (b *builder) awaited(j *job) (*job, error) {
	named := those(b.jobs, func(o *job) bool { return o.origin < j.origin && o.section == j.get("wait_for") })
	switch {
	case len(named) == 0:
		return nil, errors.New("names no job above it; correct the name, or move that job up")
	case named[0].origin != named[len(named)-1].origin:
		return nil, errors.New("could mean several sections; give each a name of its own")
	case len(named) == 1:
		return named[0], nil
	}
	beside := those(named, func(o *job) bool { return slices.Equal(o.volumes, j.volumes) })
	copies := those(b.jobs, func(o *job) bool { return o.origin == j.origin })
	if len(beside) != 1 || len(copies) != len(named) {
		return nil, errors.New("runs once for each disk, and fio can wait for only one of those; use stonewall, or the same ${ROLE} in both")
	}
	b.note("on each disk, [%s] waits for the [%s] of that disk", j.section, named[0].section)
	return beside[0], nil
}

func (j *job) waits() bool { return j.on("startdelay") || j.has("wait_for") }

// together reports whether all jobs begin at once.
func (b *builder) together() bool {
	return !slices.ContainsFunc(b.jobs, func(j *job) bool { return j.turn > 0 || j.get("startdelay") != b.jobs[0].get("startdelay") })
}

// firstDelay is how long after fio's launch the first I/O is due.
func (b *builder) firstDelay() time.Duration {
	var delays []time.Duration
	for _, j := range b.jobs {
		least, _ := durationOf(separator.Split(j.get("startdelay"), 2)[0])
		// A stonewall holds nothing back while no job has begun.
		if !j.diskless() && (!j.has("wait_for") || len(delays) == 0) && (j.stage == 0 || len(delays) == 0 || slices.Min(delays) > 0) {
			delays = append(delays, least)
		}
	}
	return slices.Min(delays)
}

// endTogether keeps the reach of exitall, which is a group, now that each job
// is a group of its own. In one job it holds for all, whatever its value.
func (b *builder) endTogether() error {
	exits := slices.ContainsFunc(b.jobs, func(j *job) bool { return j.has("exitall") })
	splits := slices.ContainsFunc(b.jobs, func(j *job) bool {
		return j.on("new_group") && slices.ContainsFunc(b.jobs, func(o *job) bool { return o.stage == j.stage && o.origin < j.origin })
	})
	for _, j := range b.jobs {
		if j.has("steadystate_duration") && j.on("group_reporting") && len(b.jobs) > b.stages() && b.spec.Duration == 0 {
			b.note("each job is tested for a steady state by itself, not with its group")
		}
		switch {
		case exits && j.has("exit_what") && j.get("exit_what") != "group":
		case !exits || (b.stages() == 1 && !splits):
			j.options = j.with("exit_what", "all")
		case splits || slices.ContainsFunc(b.jobs, (*job).waits):
			return errors.New("exitall cannot keep to a group that has new_group, startdelay or wait_for beside it; add exit_what=stonewall or exit_what=all")
		default:
			j.options = j.with("exit_what", "stonewall")
		}
	}
	return nil
}
