package testenv

import "hcilab/internal/plan"

// DiskBytes is the size of the disks in Plan.
const DiskBytes = 16 << 20

// Plan is a run of one group, "vm", on two nodes. Each VM has two "data" disks.
// Change what the test needs before handing it to NewLab.
func Plan(vms int, files map[string]string, steps ...plan.Step) *plan.Plan {
	return &plan.Plan{
		Format: plan.Format, RunID: "test-20260101-000000-0a1b2c3d", FleetID: "0a1b2c3d", Name: "test",
		Files: files, Steps: steps, Nodes: []string{"node-a", "node-b"},
		Platform: plan.Platform{Name: "processes"},
		Timeouts: plan.Timeouts{ArrivalS: 120, SilenceS: 60},
		Groups: map[string]plan.Group{"vm": {Count: vms, Nodes: []int{0, 1}, CPUs: 1, MemoryMiB: 1024, Disks: []plan.Disk{
			{Role: "data", Index: 0, SizeBytes: DiskBytes, Target: 1},
			{Role: "data", Index: 1, SizeBytes: DiskBytes, Target: 2},
		}}},
	}
}

// PrefillStep fills group "vm" with random data.
func PrefillStep() plan.Step {
	return plan.Step{Phase: "fill", Prefill: &plan.Prefill{Groups: []string{"vm"}, Data: "random"}}
}

// FioStep runs a job file on the first VMs of group "vm", as the entry "load".
func FioStep(phase, file string, active int, seconds float64) plan.Step {
	return plan.Step{Phase: phase, DurationS: seconds, Run: []plan.Entry{{
		Name: "load", Group: "vm", Active: active, Workload: plan.Workload{Name: "load", Tool: "fio", File: file},
	}}}
}
