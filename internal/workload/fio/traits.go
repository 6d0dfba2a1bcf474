package fio

import (
	"regexp"

	"hcilab/internal/figure"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Traits describes fio.
var Traits = workload.Traits{
	Reports:     figure.IO | figure.Percentiles | figure.Flushes | figure.Depth | figure.WorkingSet,
	Rate:        "iops",
	IdleIsZero:  true,
	HoldsTicks:  true,
	ExactTotals: true,
	Schedules:   schedules,
	Random:      func(o record.Outcome) bool { return workload.Says(o, poisson) },
	Contiguous:  func(o record.Outcome) bool { return !workload.Says(o, scattered) },
	Output:      "fio's JSON (--output-format=json+)",
}

var (
	poisson = regexp.MustCompile(`(?m)^\s*rate_process\s*=\s*poisson`)
	// scattered finds the options with which a job's bytes do not say which blocks it touched.
	scattered = regexp.MustCompile(`(?m)^\s*(offset|fileoffset|random_distribution|norandommap|percentage_random|zone|read_iolog|(rw|readwrite)\s*=.*:)`)
)
