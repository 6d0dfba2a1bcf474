package fio

import (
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
	Random:      workload.Says(`(?m)^\s*rate_process\s*=\s*poisson`),
	Contiguous:  func(o record.Outcome) bool { return !scattered(o) },
	Output:      "fio's JSON (--output-format=json+)",
}

// scattered finds the options with which a job's bytes do not say which blocks it touched.
var scattered = workload.Says(`(?m)^\s*(offset|fileoffset|random_distribution|norandommap|percentage_random|zone|read_iolog|(rw|readwrite)\s*=.*:)`)
