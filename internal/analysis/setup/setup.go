// Package setup takes from a run's plan and its guests' accounts what a summary says of how the run was made.
package setup

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Of describes a run. facts is by VM, and images by record.Facts.Image.
func Of(p *plan.Plan, facts map[string]record.Facts, images map[string]record.Manifest) summary.Setup {
	s := summary.Setup{
		Blueprint: p.Blueprint, Files: p.Files, Groups: p.Groups, Exporters: p.Exporters, NodeLimits: p.NodeLimits,
		Joined: len(facts), Images: images,
	}
	for _, step := range p.Steps {
		planned := summary.PlannedStep{Phase: step.Phase}
		for _, e := range step.Run {
			planned.Loads = append(planned.Loads, summary.PlannedLoad{
				Entry: e.Name, Point: step.Point() + "/" + e.Name, VMs: e.Active, AtS: e.AtS, StaggerS: e.StaggerS, WorkID: workID(e),
			})
		}
		s.Steps = append(s.Steps, planned)
	}
	for _, vm := range slices.Sorted(maps.Keys(facts)) {
		if g := guest(facts[vm]); !slices.ContainsFunc(s.Guests, func(o summary.Guest) bool { return reflect.DeepEqual(o, g) }) {
			s.Guests = append(s.Guests, g)
		}
	}
	return s
}

func workID(e plan.Entry) string {
	work, _ := json.Marshal([]any{e.Rate, e.Workload}) // they were read from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(work))
}

func guest(f record.Facts) summary.Guest {
	g := summary.Guest{CPUModel: f.CPUModel, EmulatedCPU: f.EmulatedCPU, Machine: f.Machine, Kernel: f.Kernel, KernelArgs: f.KernelArgs, Agent: f.Agent}
	g.Disks = lists.Distinct(lists.Map(f.Disks, func(d record.DiskFacts) summary.DiskKind {
		return summary.DiskKind{Driver: d.Driver, Scheduler: d.Scheduler, QueueDepth: d.QueueDepth}
	}))
	return g
}

// Job is a row's part of what its first VM said of its job.
func Job(first record.Outcome, repeat int) summary.Job {
	if repeat > 1 {
		return summary.Job{Version: first.Version}
	}
	return summary.Job{Version: first.Version, AsRun: first.AsRun, Notes: first.Notes}
}
