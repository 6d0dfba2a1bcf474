package script

import (
	"hcilab/internal/figure"
	"hcilab/internal/workload"
)

// Traits describes a script.
var Traits = workload.Traits{
	Reports:  figure.IO | figure.Transactions | figure.OtherOps | figure.Metrics,
	Rate:     "ops_per_s",
	FreeForm: true,
	Rests:    true,
	// A job file within the script may be paced at random.
	Random: workload.Says(`(?m)^\s*rate_process\s*=\s*poisson`),
}
