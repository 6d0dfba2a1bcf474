package tools

import (
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload/fio"
	"hcilab/internal/workload/vdbench"
)

// Paces gives the schedules that an entry kept on one VM, and none if it ran as fast as it could.
func Paces(e plan.Entry, o record.Outcome) []record.Pace {
	whole := func(workers int) []record.Copy {
		return []record.Copy{{Workers: max(workers, 1), Depth: 1, Rates: []record.Rate{{Ops: e.Rate}}}}
	}
	switch tool := e.Workload.Tool; {
	case tool == "fio":
		return fio.Paces(o)
	case tool == "vdbench":
		return vdbench.Paces(o)
	case tool == "pgbench" && e.Rate > 0:
		return []record.Pace{{Copies: whole(1), Random: true, FromDue: true}}
	case tool == "verify" && len(o.Loads) == 1 && o.Loads[0].Paced:
		return []record.Pace{{Role: o.Loads[0].Role, Copies: whole(o.Loads[0].Depth)}}
	}
	return nil
}
