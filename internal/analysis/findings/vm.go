package findings

import (
	"math"

	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// The thresholds of the checks on one VM.
const (
	leastLittleShare  = 0.7 // of the depth asked for
	leastDeviceShare  = 0.5 // of the depth asked for, or of the tool's throughput
	leastRateShare    = 0.95
	leastPasses       = 3
	mostBusyPercent   = 90
	mostStealPercent  = 10
	mostLateMs        = 1000
	leastStallSeconds = 0.5
	// leastSeconds is how long a load must run for its means to be judged.
	leastSeconds = 1.5
)

var vmChecks = []struct {
	id   string
	test func(*Result, *VM) *sighting
}{
	{IOErrors, ioErrors},
	{UnwrittenBlocks, reading(record.Unwritten, "that no prefill or earlier job had covered")},
	{ZeroedBlocks, reading(record.Zeros, "that held zeros")},
	{NullData, eachLoad(nullData)},
	{Stalled, stalled},
	{RateMissed, rateMissed},
	{ServedFromCache, servedFromCache},
	{FitsInMemory, eachLoad(fitsInMemory)},
	{QueueDepth, queueDepth},
	{FewPasses, eachLoad(fewPasses)},
	{CPUSaturated, cpuSaturated},
	{CPUSteal, cpuSteal},
	{StartSkew, startSkew},
}

func eachLoad(test func(*Result, *VM, Load) *sighting) func(*Result, *VM) *sighting {
	return func(r *Result, vm *VM) (worst *sighting) {
		for _, l := range vm.Loads {
			worst = worse(worst, test(r, vm, l))
		}
		return worst
	}
}

// inJob names a load, after a verb's object.
func inJob(l Load) string {
	if l.Job == "" {
		return ""
	}
	return " in job " + l.Job
}

func ioErrors(_ *Result, vm *VM) *sighting {
	if vm.Errors == 0 {
		return nil
	}
	return saw(float64(vm.Errors), "had %s", unit.Plural(int(vm.Errors), "failed operation"))
}

func reading(contents, words string) func(*Result, *VM) *sighting {
	return eachLoad(func(r *Result, vm *VM, l Load) *sighting {
		// verify reads only what it has written itself.
		if !l.Reads || l.Written || r.Tool == "verify" || vm.Contents[l.Role] != contents {
			return nil
		}
		return saw(0, "read %s disks %s", l.Role, words)
	})
}

func nullData(_ *Result, _ *VM, l Load) *sighting {
	if !l.Writes || !l.WritesNulls {
		return nil
	}
	return saw(0, "wrote buffers filled or padded with zeros%s", inJob(l))
}

func stalled(_ *Result, vm *VM) *sighting {
	s := vm.Stall
	what := "completed nothing"
	switch {
	case s.Seconds == 0 || (s.Seconds < leastStallSeconds && !s.Paused):
		return nil
	case s.Paused:
		what = "was paused, or had its clock stepped,"
	case s.Role != "":
		what += " on its " + s.Role + " disks"
	}
	return saw(s.Seconds, "%s for %s, from %s into the step", what, unit.Seconds(s.Seconds), unit.Seconds(s.AtS))
}

// short reports whether a rate is below its target by more than the chance of random arrivals.
func short(got, target, seconds float64) bool {
	return seconds >= leastSeconds && got < leastRateShare*target && (target-got)*seconds > 3*math.Sqrt(target*seconds)
}

func rateMissed(r *Result, vm *VM) (worst *sighting) {
	if r.Unit != "" && short(vm.Rate, vm.RateCap, vm.Seconds) {
		return saw(1-vm.Rate/vm.RateCap, "reached %s of %s %s", unit.Count(vm.Rate), unit.Count(vm.RateCap), r.Unit)
	}
	for _, l := range vm.Loads {
		bytes := l.ReadBytesPerS + l.WriteBytesPerS
		// With both targets, the lower one holds the load back.
		opsShort, bytesShort := short(l.OpsPerS, l.RateOps, vm.Seconds), vm.Seconds >= leastSeconds && bytes < leastRateShare*l.RateBytes
		switch {
		case r.Unit == "" || (l.RateOps > 0 && !opsShort) || (l.RateBytes > 0 && !bytesShort):
		case opsShort:
			worst = worse(worst, saw(1-l.OpsPerS/l.RateOps, "reached %s of %s %s%s", unit.Count(l.OpsPerS), unit.Count(l.RateOps), r.Unit, inJob(l)))
		case bytesShort:
			worst = worse(worst, saw(1-bytes/l.RateBytes, "reached %s of %s%s", unit.BytesPerS(bytes), unit.BytesPerS(l.RateBytes), inJob(l)))
		}
	}
	return worst
}

// byRole sums the loads on each role whose devices can be compared with them.
// Jobs that take turns cannot: the kernel's mean covers all their turns.
func byRole(vm *VM, each func(role string, sum Load, d Device) *sighting) (worst *sighting) {
	if vm.Kernel == nil || vm.Seconds < leastSeconds {
		return nil
	}
	sums := map[string]*Load{}
	var roles []string
	for _, l := range vm.Loads {
		if l.Stage > 0 {
			return nil
		}
		if sums[l.Role] == nil {
			sums[l.Role], roles = &Load{}, append(roles, l.Role)
		}
		sum := sums[l.Role]
		sum.ReadBytesPerS += l.ReadBytesPerS
		sum.WriteBytesPerS += l.WriteBytesPerS
		if !l.Paced && !l.Buffered {
			sum.Depth += l.Depth
		}
	}
	for _, role := range roles {
		if d, ok := vm.Kernel.Devices[role]; ok {
			worst = worse(worst, each(role, *sums[role], d))
		}
	}
	return worst
}

func servedFromCache(_ *Result, vm *VM) *sighting {
	return byRole(vm, func(role string, l Load, d Device) (worst *sighting) {
		for _, c := range []struct {
			verb         string
			tool, device float64
		}{{"read", l.ReadBytesPerS, d.ReadBytesPerS}, {"wrote", l.WriteBytesPerS, d.WriteBytesPerS}} {
			if c.tool*vm.Seconds >= 1<<20 && c.device < leastDeviceShare*c.tool {
				worst = worse(worst, saw(1-c.device/c.tool, "%s %s, of which its %s disks saw %s", c.verb, unit.BytesPerS(c.tool), role, unit.BytesPerS(c.device)))
			}
		}
		return worst
	})
}

func fitsInMemory(r *Result, vm *VM, l Load) *sighting {
	database := r.Tool == "pgbench"
	if cached := database || (l.Buffered && l.Reads); !cached || l.WorkingSetBytes <= 0 || uint64(l.WorkingSetBytes) > vm.MemoryBytes {
		return nil
	}
	what := "a buffered working set"
	if database {
		what = "a database"
	}
	size, memory := float64(l.WorkingSetBytes), float64(vm.MemoryBytes)
	return saw(memory/size, "had %s of %s and %s of memory", what, unit.Bytes(size), unit.Bytes(memory))
}

func queueDepth(r *Result, vm *VM) *sighting {
	if vm.RateCap > 0 || vm.Seconds < leastSeconds {
		return nil
	}
	little := eachLoad(func(_ *Result, _ *VM, l Load) *sighting {
		asked := float64(l.Depth)
		if l.Paced || l.Depth < 2 || l.Outstanding == 0 || l.Outstanding >= leastLittleShare*asked {
			return nil
		}
		return saw(1-l.Outstanding/asked, "kept %s of %d operations outstanding%s (rate times latency)", unit.Count(l.Outstanding), l.Depth, inJob(l))
	})(r, vm)
	if little != nil || r.Tool == "pgbench" { // clients are no queue on a disk
		return little
	}
	return byRole(vm, func(role string, l Load, d Device) *sighting {
		if asked := float64(l.Depth); l.Depth >= 4 && d.Depth < leastDeviceShare*asked {
			return saw(1-d.Depth/asked, "asked for a depth of %d, and its %s disks saw %s", l.Depth, role, unit.Count(d.Depth))
		}
		return nil
	})
}

func fewPasses(_ *Result, _ *VM, l Load) *sighting {
	if !l.Uniform || !l.Reads || l.Paced || l.Passes <= 0 || l.Passes >= leastPasses {
		return nil
	}
	return saw(-l.Passes, "made %s passes over its working set of %s%s, enough to warm %s of it",
		unit.Count(l.Passes), unit.Bytes(float64(l.WorkingSetBytes)), inJob(l), unit.Percent(100*(1-math.Exp(-l.Passes))))
}

func cpuSaturated(_ *Result, vm *VM) *sighting {
	if vm.Kernel == nil || vm.Kernel.BusyPercent+vm.Kernel.StealPercent < mostBusyPercent || vm.Kernel.BusyPercent < 50 {
		return nil
	}
	return saw(vm.Kernel.BusyPercent, "kept its CPUs %s busy", unit.Percent(vm.Kernel.BusyPercent))
}

func cpuSteal(_ *Result, vm *VM) *sighting {
	if vm.Kernel == nil || vm.Kernel.StealPercent < mostStealPercent {
		return nil
	}
	return saw(vm.Kernel.StealPercent, "lost %s of its CPU time to the hypervisor", unit.Percent(vm.Kernel.StealPercent))
}

func startSkew(_ *Result, vm *VM) *sighting {
	switch {
	case vm.LateMs > mostLateMs:
		return saw(vm.LateMs, "began %s late", unit.Seconds(vm.LateMs/1000))
	case vm.ClockUncertaintyMs > mostLateMs:
		return saw(vm.ClockUncertaintyMs, "knew the store's time only to within %s", unit.Seconds(vm.ClockUncertaintyMs/1000))
	}
	return nil
}
