package workload

import (
	"maps"
	"regexp"
	"slices"

	"hcilab/internal/figure"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Traits is all that the rest of hcilab knows of a tool. The zero value is that of a tool which this build lacks.
type Traits struct {
	// Reports is what it measures. The planner refuses a bound on a figure that needs more.
	Reports figure.Source
	// Rate names the figure that counts its operations: iops, tps or ops_per_s.
	Rate string
	// IdleIsZero says that a series with no work in it is a rate of 0. Otherwise it is no rate at all.
	IdleIsZero bool

	// FreeForm says that it reports what and when it likes. Neither silence nor a long
	// operation is then a stall, all of its time is work, and its metrics are its results.
	FreeForm bool
	// Rests says that it is idle at times by design, and RestsBetweenStages that it is if it has several.
	Rests, RestsBetweenStages bool
	// HoldsTicks says that it reports nothing while it is stalled.
	HoldsTicks bool
	// ExactTotals says that its totals count just what its series does, and that each is
	// of one job on one disk: it is named "<job>.<disk>", and lasts as long as that ran.
	ExactTotals bool
	// ReadsOwnWrites says that it reads nothing but what it has written.
	ReadsOwnWrites bool
	// Database says that its working set is a cached database, and its depth a number of clients.
	Database bool
	// AuditsAfterReboot says that it has work to do after a reboot even if its step is by
	// then over. The agent prepares and runs it with a Duration of a millisecond.
	AuditsAfterReboot bool

	// Schedules gives the schedules that an entry kept on one VM. See Paces.
	Schedules func(plan.Entry, record.Outcome) []record.Pace
	// Random tells whether the pacer drew the times between operations. See ArrivesAtRandom.
	Random func(record.Outcome) bool
	// Contiguous tells whether the jobs' bytes say which blocks they touched. See CoversInOrder.
	Contiguous func(record.Outcome) bool

	// Exporter is the Prometheus exporter that it runs, if it has a Name.
	Exporter Exporter
	// Output describes the raw output that `hcilab summarize` takes from it, if any.
	Output string
}

// Exporter is a Prometheus endpoint in the guest.
type Exporter struct {
	Name string
	Port int
}

// Direction is what the tool's series calls an operation that has no direction of its own.
func (t Traits) Direction() string {
	if t.Rate == "tps" {
		return record.Transaction
	}
	return ""
}

// Paces gives the schedules that an entry kept on one VM, and none if it ran as fast as it could.
func (t Traits) Paces(e plan.Entry, o record.Outcome) []record.Pace {
	if t.Schedules == nil {
		return nil
	}
	return t.Schedules(e, o)
}

// ArrivesAtRandom reports whether the pacer drew the times between operations.
func (t Traits) ArrivesAtRandom(o record.Outcome) bool { return t.Random != nil && t.Random(o) }

// CoversInOrder reports whether the jobs' bytes say which blocks they touched.
func (t Traits) CoversInOrder(o record.Outcome) bool { return t.Contiguous != nil && t.Contiguous(o) }

// Says gives a test of whether a job, as it was run, has an option that matches a pattern.
func Says(pattern string) func(record.Outcome) bool {
	option := regexp.MustCompile(pattern)
	return func(o record.Outcome) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(o.AsRun)), option.MatchString)
	}
}

// Workers is the schedule of so many workers that share a rate, each with one operation under way.
func Workers(n int, opsPerS float64) []record.Copy {
	return []record.Copy{{Workers: max(n, 1), Depth: 1, Rates: []record.Rate{{Ops: opsPerS}}}}
}
