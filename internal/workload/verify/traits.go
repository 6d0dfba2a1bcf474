package verify

import (
	"hcilab/internal/figure"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Traits describes verify.
var Traits = workload.Traits{
	Reports:           figure.IO | figure.Percentiles | figure.Flushes | figure.Depth | figure.Checks,
	Rate:              "iops",
	Rests:             true, // it stops to check
	ReadsOwnWrites:    true,
	AuditsAfterReboot: true,
	Schedules:         schedules,
}

func schedules(e plan.Entry, o record.Outcome) []record.Pace {
	if len(o.Loads) != 1 || !o.Loads[0].Paced {
		return nil
	}
	return []record.Pace{{Role: o.Loads[0].Role, Copies: workload.Workers(o.Loads[0].Depth, e.Rate)}}
}
