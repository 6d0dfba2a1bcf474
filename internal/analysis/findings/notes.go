package findings

import (
	"math"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
)

var notes = []Kind{{
	ID: "failed-over", Severity: summary.Note, Title: "A VM was restarted on another node",
	When: "A VM with `pinned: false` came back on another node after `node_power_off` cut its own",
	Why:  "hcilab leaves it there, so from then on the nodes are not loaded as planned, and it may read its data over the network.",
	Fix:  "If later steps should run as planned, add a `vm_migrate`.",
	ofRun: func(run *Run) *sighting {
		if len(run.Restarts) == 0 {
			return nil
		}
		r := run.Restarts[0]
		return saw(0, "%s came back on %s after %s cut %s (%s in all).", r.VM, r.To, r.Action, r.From, unit.Plural(len(run.Restarts), "restart"))
	},
}, {
	ID: "above-limit", Severity: summary.Note, Title: "Above a bus or link limit",
	When:  "One direction is above 110% of such a limit, so not all data crossed it",
	Why:   "Not all of the data crossed that bus or link: some was local, cached or compressed.",
	Fix:   "If it was meant to cross, enlarge the working set, and check `node_limits`.",
	ofRow: func(r *row) *sighting { return r.limits(true) },
}, {
	ID: "fits-in-memory", Severity: summary.Note, Title: "The working set fits in guest memory",
	When: "A database, or the working set of a buffered read, is no larger than the guest's memory",
	Why:  "Once it is cached, reads no longer reach the storage.",
	Fix:  "To measure reads from storage, raise `scale` or the size, or lower the group's `memory`.",
	ofVM: eachJob(func(r *row, vm *measure.VM, l *measure.Job) *sighting {
		database, memoryBytes := r.Tool.Database, r.fleet.Facts[vm.VM.VM].MemoryBytes
		if cached := database || (l.Buffered && l.Reads); !cached || l.WorkingSetBytes <= 0 || uint64(l.WorkingSetBytes) > memoryBytes {
			return nil
		}
		what := "a buffered working set"
		if database {
			what = "a database"
		}
		size, memory := float64(l.WorkingSetBytes), float64(memoryBytes)
		return saw(memory/size, "had %s of %s and %s of memory", what, unit.Bytes(size), unit.Bytes(memory))
	}),
}, {
	ID: "few-passes", Severity: summary.Note, Title: "Too few passes to warm a cache",
	When: "An unpaced uniform random read covered its working set under three times, counting the steps just before, so 1 - e^-passes is under 95%",
	Why:  "After p uniform random passes a cache holds at most 1 - e^-p of the working set, so a longer run may be faster.",
	Fix:  "To measure a warm cache, warm up for three passes or shrink the working set.",
	ofVM: eachJob(func(r *row, _ *measure.VM, l *measure.Job) *sighting {
		const leastPasses = 3
		var passes float64
		if l.WorkingSetBytes > 0 {
			passes = l.ReadBytes / float64(l.WorkingSetBytes)
		}
		if r.row.Passes != nil {
			passes += r.row.Timeline.PassesBefore
		}
		if !l.Uniform || !l.Reads || l.Paced || passes <= 0 || passes >= leastPasses {
			return nil
		}
		return saw(-passes, "made %s passes over its working set of %s%s, enough to warm %s of it",
			unit.Count(passes), unit.Bytes(float64(l.WorkingSetBytes)), inJob(l), unit.Percent(100*(1-math.Exp(-passes))))
	}),
}}
