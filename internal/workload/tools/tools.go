// Package tools lists the benchmark tools.
package tools

import (
	"hcilab/internal/workload"
	"hcilab/internal/workload/fio"
	"hcilab/internal/workload/pgbench"
	"hcilab/internal/workload/script"
	"hcilab/internal/workload/vdbench"
	"hcilab/internal/workload/verify"
)

// New gives a fresh value of each tool, by its name in a blueprint.
func New() map[string]workload.Tool {
	return map[string]workload.Tool{"fio": fio.New(), "pgbench": pgbench.New(), "vdbench": vdbench.New(), "script": script.New(), "verify": verify.New()}
}
