package findings

import (
	"slices"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Written is what jobs have written in full, by VM. Reading that back needs no prefill.
type Written map[string][]region

// Reread marks the jobs of a step that read only what was written before they began.
type Reread map[*measure.Job]bool

// region is the first bytes of some disks of one role, and when a job had written them.
type region struct {
	role   string
	disks  []string
	layout plan.Layout
	bytes  int64
	step   int
	atMs   float64
}

// After gives what is written once a step's loads have run, and the jobs among them that read it back.
func (w Written) After(loads []*measure.Load) (Written, Reread) {
	next, reread := Written{}, Reread{}
	for vm, regions := range w {
		next[vm] = slices.Clone(regions)
	}
	for _, l := range loads {
		for _, vm := range l.VMs {
			name := vm.VM.VM
			for _, j := range vm.Jobs {
				r := region{j.Role, j.Disks, l.Step.Layouts[l.Member(name).VM.Group][j.Role], j.WorkingSetBytes, l.StepIndex, j.Worked.To}
				next[name] = slices.DeleteFunc(next[name], func(o region) bool { return o.role == r.role && (j.Trims || o.layout != r.layout) })
				switch {
				case !j.InOrder || j.Trims || r.bytes == 0 || vm.Contents[r.role] != record.Unwritten:
				case j.Reads:
					reread[j] = slices.ContainsFunc(next[name], func(o region) bool {
						// The tick in which one job ends and the next begins is both's.
						earlier := o.step < r.step || o.atMs <= j.Worked.From+span.Second+span.TickSlackMs
						return earlier && o.role == r.role && slices.Equal(o.disks, r.disks) && o.bytes >= r.bytes
					})
				case j.Writes && j.Bytes >= float64(r.bytes):
					next[name] = append(next[name], r)
				}
			}
		}
	}
	return next, reread
}
