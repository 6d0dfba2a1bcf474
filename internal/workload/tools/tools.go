// Package tools lists the benchmark tools. Nothing else outside a tool's folder names it.
package tools

import (
	"maps"
	"slices"

	"hcilab/internal/workload"
	"hcilab/internal/workload/fio"
	"hcilab/internal/workload/pgbench"
	"hcilab/internal/workload/script"
	"hcilab/internal/workload/vdbench"
	"hcilab/internal/workload/verify"
)

// list has each tool by its name in a blueprint.
var list = map[string]struct {
	make   func() workload.Tool
	traits workload.Traits
}{
	"fio":     {fio.New, fio.Traits},
	"pgbench": {pgbench.New, pgbench.Traits},
	"script":  {script.New, script.Traits},
	"vdbench": {vdbench.New, vdbench.Traits},
	"verify":  {verify.New, verify.Traits},
}

// Prefiller names the tool that fills disks. It is a workload.Prefiller.
const Prefiller = "fio"

// Names lists the tools in alphabetical order.
func Names() []string { return slices.Sorted(maps.Keys(list)) }

// Traits gives the traits of the tool of that name.
func Traits(name string) workload.Traits { return list[name].traits }

// New gives a fresh value of each tool, by its name.
func New() map[string]workload.Tool {
	all := map[string]workload.Tool{}
	for name, tool := range list {
		all[name] = tool.make()
	}
	return all
}
