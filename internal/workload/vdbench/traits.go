package vdbench

import (
	"hcilab/internal/figure"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Traits describes vdbench.
var Traits = workload.Traits{
	Reports:            figure.IO | figure.OtherOps | figure.Percentiles | figure.Flushes | figure.Depth | figure.WorkingSet,
	Rate:               "iops",
	IdleIsZero:         true,
	RestsBetweenStages: true,
	Schedules:          schedules,
	Random:             atRandom,
	Output:             "vdbench's output folder",
}

// atRandom is so unless the parameter file says otherwise.
func atRandom(o record.Outcome) bool { return !evenArrivals(o) }
