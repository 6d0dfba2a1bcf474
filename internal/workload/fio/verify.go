package fio

import (
	"fmt"
	"slices"

	"hcilab/internal/workload"
)

// verifies reports whether the job writes blocks that can be checked, or checks those that it reads.
func (j *job) verifies() bool {
	return j.on("verify") || (j.has("verify_pattern") && !j.has("verify"))
}

func (j *job) writes() bool { return j.mix()[1] > 0 }

// readsBack reports whether the job is to check its own writes.
func (j *job) readsBack() bool { return j.verifies() && j.writes() && j.get("do_verify") != "0" }

// checkTimedVerify refuses the checks that a phase's duration would defeat. fio reads
// back only after a whole pass, and takes a block that was never written for a bad one.
func (b *builder) checkTimedVerify() error {
	const fix = "run it in a phase without a duration"
	for _, j := range b.jobs {
		writesThere := func(other *job) bool { return other.writes() && other.shares(j) }
		switch {
		case !j.verifies():
		case j.writes() && (!j.readsBack() || j.on("verify_only")):
			return fmt.Errorf("[%s] writes or checks one whole pass for another job, which the phase's duration would cut short, so that sound disks fail; %s", j.section, fix)
		case j.writes() && !j.on("verify_backlog"):
			return fmt.Errorf("[%s] reads back only after a whole pass, so the phase could end with nothing verified; add verify_backlog=1024 to check as it goes, or %s", j.section, fix)
		case !j.writes() && slices.ContainsFunc(b.jobs, writesThere):
			return fmt.Errorf("[%s] checks blocks that another job may not have written when its share of the duration ends, so that sound disks fail; %s", j.section, fix)
		}
	}
	return nil
}

func (j *job) shares(other *job) bool {
	return slices.ContainsFunc(j.volumes, func(v workload.Volume) bool { return slices.Contains(other.volumes, v) })
}

// checkVerified fails a job that was to read back its writes, and ran out of time first.
func (b *builder) checkVerified(final *dump) error {
	for _, stats := range final.Jobs {
		j := b.job(stats.Name)
		if j != nil && j.readsBack() && stats.Write != nil && stats.Write.Issued > 0 && (stats.Read == nil || stats.Read.Issued == 0) {
			return fmt.Errorf("[%s] ended after %d writes and before it had read any back, so nothing was verified; give it a verify_backlog below that, or more time", j.section, stats.Write.Issued)
		}
	}
	return nil
}
