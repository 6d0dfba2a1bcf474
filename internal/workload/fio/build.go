package fio

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"hcilab/internal/workload"
)

// builder turns a user's job file into the one that fio runs.
type builder struct {
	spec  workload.Spec
	jobs  []*job
	notes []string
	// ramp is the file's own ramp_time, where that was kept.
	ramp time.Duration
}

func build(spec workload.Spec) (*builder, error) {
	file := spec.Entry.Workload.File
	sections, err := readSections(spec.Files, file)
	if err != nil {
		return nil, err
	}
	b := &builder{spec: spec}
	expand := func() error { return b.expand(sections) }
	for _, step := range []func() error{expand, b.checkWhole, b.order, b.endTogether, b.time, b.pace} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	for _, j := range b.jobs {
		b.record(j)
	}
	return b, nil
}

func (b *builder) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.notes, note) {
		b.notes = append(b.notes, note)
	}
}

// record sets what the series needs: total latency with its histogram, for each job apart.
func (b *builder) record(j *job) {
	for _, key := range []string{"gtod_reduce", "disable_lat", "disable_clat", "unified_rw_reporting"} {
		if j.on(key) && j.get(key) != "none" {
			b.note("%s was dropped, since the series needs each direction's latency", key)
		}
		j.options = j.without(key)
	}
	j.options = j.without("stats", "slat_percentiles").
		with("lat_percentiles", "1").with("clat_percentiles", "0").
		with("new_group", "").with("group_reporting", "").with("exitall_on_error", "")
	if !j.has("thread") {
		// Forked workers leave the process group, and would outlive a killed agent.
		j.options = j.with("thread", "")
	}
	switch {
	case j.has("randseed"):
		b.note("the file's own randseed was kept, so every VM uses the same offsets and may write the same data")
	case !j.verifies():
		// fio multiplies the seed by the job's number, so an odd one keeps jobs apart.
		j.options = j.without("randrepeat").with("randseed", strconv.FormatUint(b.spec.Seed>>2|1, 10))
	}
}

func (b *builder) stages() int { return b.jobs[len(b.jobs)-1].stage + 1 }

// keepOrDropRamp keeps ramp_time only where it means one warm-up that the phase does not give.
func (b *builder) keepOrDropRamp() {
	written := b.jobs[0].get("ramp_time")
	ramp, ok := durationOf(written)
	differs := slices.ContainsFunc(b.jobs, func(j *job) bool { return j.get("ramp_time") != written })
	if ok && !differs && b.together() && b.spec.Duration == 0 && b.spec.Warmup == 0 {
		b.ramp = ramp
		return
	}
	for _, j := range b.jobs {
		if j.on("ramp_time") {
			b.note("ramp_time=%s was dropped; the phase's warmup takes its place", j.get("ramp_time"))
		}
		j.options = j.without("ramp_time")
	}
}

// time makes the jobs last for the phase's duration, if it has one.
func (b *builder) time() error {
	b.keepOrDropRamp()
	if b.spec.Duration == 0 {
		for _, j := range b.jobs {
			if (j.on("time_based") || j.diskless()) && !j.on("runtime") {
				return fmt.Errorf("[%s] runs by time but has no runtime; give the phase a duration", j.section)
			}
		}
		return nil
	}
	if err := b.checkTimedVerify(); err != nil {
		return err
	}
	share := ((b.spec.Duration - b.spec.Warmup) / time.Duration(b.stages())).Truncate(time.Millisecond)
	if b.stages() > 1 {
		b.note("the phase's duration was divided over %d stonewalled stages, %s each", b.stages(), share)
	}
	for _, j := range b.jobs {
		length := share
		if j.stage == 0 {
			length += b.spec.Warmup
		}
		if j.on("startdelay") {
			delay, ok := durationOf(j.get("startdelay"))
			if !ok || j.stage > 0 || delay >= length {
				return fmt.Errorf("[%s]: startdelay=%s must be one time, within the phase and before any stonewall; use `at` on a run entry instead", j.section, j.get("startdelay"))
			}
			length -= delay
		}
		switch own, _ := durationOf(j.get("runtime")); {
		case j.has("wait_for"):
			return errors.New("wait_for cannot share a phase's duration; use stonewall, or a phase without a duration")
		case length < time.Millisecond:
			return errors.New("the phase leaves it no time to run")
		case j.has("runtime") && own != length:
			b.note("runtime=%s gave way to the phase's duration", j.get("runtime"))
		}
		if j.searches() {
			b.note("latency_run=1 was added, so that the job holds latency_target for the phase's duration and does not end at the first depth that it finds")
			j.options = j.with("latency_run", "1")
		}
		// steadystate_duration turns the test on by itself.
		for _, key := range []string{"loops", "number_ios", "io_size", "steadystate", "steadystate_duration"} {
			if j.has(key) {
				b.note("%s was dropped, since the job runs for the phase's duration", key)
				j.options = j.without(key)
			}
		}
		j.options = j.with("time_based", "").with("runtime", formatDuration(length))
	}
	return nil
}
