package pgbench

import (
	"hcilab/internal/figure"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Traits describes pgbench.
var Traits = workload.Traits{
	Reports:    figure.Transactions | figure.Percentiles | figure.Depth | figure.Metrics,
	Rate:       "tps",
	IdleIsZero: true,
	Database:   true,
	Schedules:  schedules,
	Random:     func(record.Outcome) bool { return true },
	Exporter:   workload.Exporter{Name: "postgres", Port: exporterPort},
	Output:     "pgbench's output or log",
}

const exporterPort = 9187

func schedules(e plan.Entry, _ record.Outcome) []record.Pace {
	if e.Rate <= 0 {
		return nil
	}
	return []record.Pace{{Copies: workload.Workers(1, e.Rate), Random: true, FromDue: true}}
}
