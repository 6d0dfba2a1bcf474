package analysis

import (
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// written is what jobs have written in full, by VM. Reading that back needs no prefill.
type written map[string][]region

// region is the first bytes of some disks of one role, and when a job had written or began to read them.
type region struct {
	role   string
	disks  []string
	layout plan.Layout
	bytes  int64
	step   int
	atMs   float64
}

// scattered finds the options with which a job's bytes do not say which blocks it touched.
var scattered = regexp.MustCompile(`(?m)^\s*(offset|fileoffset|random_distribution|norandommap|percentage_random|zone|read_iolog|(rw|readwrite)\s*=.*:)`)

// note keeps what a VM's jobs wrote, and marks those that read only what was written before they began.
func (w written) note(v *vmLoad, loads []findings.Load) {
	vm, l := v.member.vm, v.load
	known := l.entry.Workload.Tool == "fio"
	for _, text := range v.outcome.AsRun {
		known = known && !scattered.MatchString(text)
	}
	for i, asked := range loads {
		r := region{role: asked.Role, layout: l.step.Layouts[vm.Group][asked.Role], bytes: asked.WorkingSetBytes, step: l.index}
		w[vm.Name] = slices.DeleteFunc(w[vm.Name], func(o region) bool { return o.role == r.role && (asked.Trims || o.layout != r.layout) })
		if !known || asked.Trims || r.bytes == 0 || v.result == nil || v.result.Contents[r.role] != record.Unwritten {
			continue
		}
		for _, total := range v.outcome.Totals { // a section's copies are named "<section>.<disk>"
			if disk, ok := strings.CutPrefix(total.Name, asked.Job+"."); ok {
				r.disks = append(r.disks, disk)
			}
		}
		r.disks = slices.Compact(slices.Sorted(slices.Values(r.disks)))
		ran, bytes := never, 0.0
		for key, t := range v.tracks {
			if asks(asked.Load, key) {
				ran, bytes = ran.union(t.span), bytes+t.bytes
			}
		}
		switch {
		case asked.Reads:
			loads[i].Written = slices.ContainsFunc(w[vm.Name], func(o region) bool {
				// The tick in which one job ends and the next begins is both's.
				earlier := o.step < r.step || o.atMs <= ran.from+second+tickSlackMs
				return earlier && o.role == r.role && slices.Equal(o.disks, r.disks) && o.bytes >= r.bytes
			})
		case asked.Writes && bytes >= float64(r.bytes):
			r.atMs = ran.to
			w[vm.Name] = append(w[vm.Name], r)
		}
	}
}
