package script

import (
	"regexp"

	"hcilab/internal/figure"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Traits describes a script.
var Traits = workload.Traits{
	Reports:  figure.IO | figure.Transactions | figure.OtherOps | figure.Metrics,
	Rate:     "ops_per_s",
	FreeForm: true,
	Rests:    true,
	Random:   func(o record.Outcome) bool { return workload.Says(o, poisson) },
}

// poisson finds a job file, within the script, that is paced at random.
var poisson = regexp.MustCompile(`(?m)^\s*rate_process\s*=\s*poisson`)
