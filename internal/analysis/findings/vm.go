package findings

import (
	"fmt"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/summary"
)

const (
	// leastDeviceShare is of the depth asked for, or of the tool's throughput.
	leastDeviceShare = 0.5
	// leastSeconds is how long a load must run for its means to be judged.
	leastSeconds = 1.5
)

func rate(vm *measure.VM) float64 {
	perS, _ := vm.Rate()
	return summary.OrZero(perS)
}

// eachVM names the worst VM, and says how many there were.
func eachVM(r *row, test func(*row, *measure.VM) *sighting) *sighting {
	var worst *sighting
	var name, others string
	count := 0
	for _, vm := range r.VMs {
		if seen := test(r, vm); seen != nil {
			if count++; worse(worst, seen) == seen {
				worst, name = seen, vm.VM.VM
			}
		}
	}
	if count == 0 {
		return nil
	} else if count > 1 {
		others = fmt.Sprintf(" This was seen on %d of %d VMs.", count, len(r.VMs))
	}
	return saw(worst.badness, "%s %s.%s", name, worst.text, others)
}

func eachJob(test func(*row, *measure.VM, *measure.Job) *sighting) func(*row, *measure.VM) *sighting {
	return func(r *row, vm *measure.VM) (worst *sighting) {
		for _, l := range vm.Jobs {
			worst = worse(worst, test(r, vm, l))
		}
		return worst
	}
}

// inJob names a job, after a verb's object.
func inJob(l *measure.Job) string {
	if l.Job == "" {
		return ""
	}
	return " in job " + l.Job
}

func reading(contents, words string) func(*row, *measure.VM) *sighting {
	return eachJob(func(r *row, vm *measure.VM, l *measure.Job) *sighting {
		reads := l.Reads && !r.reread[l] && !r.Tool.ReadsOwnWrites
		return sawIf(reads && vm.Contents[l.Role] == contents, 0, "read %s disks %s", l.Role, words)
	})
}

// byRole sums the loads on each role whose devices can be compared with them.
// Jobs that take turns cannot: the kernel's mean covers all their turns.
func byRole(vm *measure.VM, each func(role string, sum *measure.Job, d measure.Device) *sighting) (worst *sighting) {
	if vm.Kernel == nil || vm.Seconds < leastSeconds || slices.ContainsFunc(vm.Jobs, func(l *measure.Job) bool { return l.Stage > 0 }) {
		return nil
	}
	for _, jobs := range lists.Groups(vm.Jobs, func(l *measure.Job) string { return l.Role }) {
		role, sum := jobs[0].Role, &measure.Job{}
		for _, l := range jobs {
			sum.ReadBytesPerS += l.ReadBytesPerS
			sum.WriteBytesPerS += l.WriteBytesPerS
			if !l.Paced && !l.Buffered {
				sum.Depth += l.Depth
			}
		}
		if d, ok := vm.Kernel.Devices[role]; ok {
			worst = worse(worst, each(role, sum, d))
		}
	}
	return worst
}
