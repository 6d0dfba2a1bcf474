package findings

import (
	"cmp"
	"math"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/rows"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

var warnings = []Kind{{
	ID: summary.EmulatedCPUFinding, Severity: summary.Warning, Title: "Emulated CPUs",
	When: "A guest ran under QEMU's software emulation",
	Why:  "The figures measure the emulator. They show that the experiment works, and say nothing about the storage.",
	Fix:  "Run on a machine where KVM works, or on a cluster.",
	ofRun: func(run *Run) *sighting {
		vms := run.vms(func(f record.Facts, _ bool) bool { return f.EmulatedCPU })
		return sawIf(len(vms) > 0, 0, "%s ran under QEMU's software emulation.", unit.Names(vms))
	},
}, {
	ID: "stall", Severity: summary.Warning, Title: "Work stalled",
	When: "A VM, or one role of its disks, [completed nothing](figures.md#over-time) for half a second or more; or it was [paused](figures.md#pauses) outside an action",
	Why:  "Applications feel all of it. A paced load's latency counts all that was due meanwhile; any other load sends nothing, so only its worst latency shows it.",
	Fix:  "Find that moment on the timeline, and in the hypervisor's and the storage's logs.",
	ofVM: func(_ *row, vm *measure.VM) *sighting {
		const leastStallSeconds = 0.5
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
	},
}, {
	ID: "rate-missed", Severity: summary.Warning, Title: "Target rate missed", undisturbed: true,
	When: "A VM or job is over 5% below its target rate, and by more than random arrivals explain (three standard deviations)",
	Why:  "Work that is due piles up, so the response time grows with the length of the run, and the service time belongs to a lighter load.",
	Fix:  "If latency is low, raise the queue depth or the number of clients. If it is high, the system cannot hold this rate.",
	ofVM: func(r *row, vm *measure.VM) (worst *sighting) {
		const leastRateShare = 0.95
		// short reports whether a rate is below its target by more than the chance of random arrivals.
		short := func(got, target float64) bool {
			return got < leastRateShare*target && (target-got)*vm.Seconds > 3*math.Sqrt(target*vm.Seconds)
		}
		if r.unit == "" || vm.Seconds < leastSeconds {
			return nil
		}
		if short(rate(vm), r.Entry.Rate) {
			return saw(1-rate(vm)/r.Entry.Rate, "reached %s of %s %s", unit.Count(rate(vm)), unit.Count(r.Entry.Rate), r.unit)
		}
		for _, l := range vm.Jobs {
			bytes := l.ReadBytesPerS + l.WriteBytesPerS
			// With both targets, the lower one holds the load back.
			opsShort, bytesShort := short(l.OpsPerS, l.RateOps), bytes < leastRateShare*l.RateBytes
			switch {
			case !l.Measured || (l.RateOps > 0 && !opsShort) || (l.RateBytes > 0 && !bytesShort):
			case opsShort:
				worst = worse(worst, saw(1-l.OpsPerS/l.RateOps, "reached %s of %s %s%s", unit.Count(l.OpsPerS), unit.Count(l.RateOps), r.unit, inJob(l)))
			case bytesShort:
				worst = worse(worst, saw(1-bytes/l.RateBytes, "reached %s of %s%s", unit.BytesPerS(bytes), unit.BytesPerS(l.RateBytes), inJob(l)))
			}
		}
		return worst
	},
}, {
	ID: "search-out-of-range", Severity: summary.Warning, Title: "The limit lies outside the search",
	When: "Even the lowest rate of a `search` missed, or the highest held",
	Why:  "The search shows only on which side of its range the limit lies.",
	Fix:  "Widen the search's `rate`. If the lowest missed at a light load, no rate can hold these bounds.",
	ofSearch: func(s *summary.Search) *sighting {
		if s.Outcome == summary.NoneHeld {
			return saw(1, "even %s %s for each VM missed: %s.", unit.Count(s.Low), s.Unit, s.NearestMiss().Why)
		}
		return sawIf(s.Outcome == summary.HighestHeld, 0, "the highest rate held, which is %s %s for each VM.", unit.Count(s.High), s.Unit)
	},
}, {
	ID: "search-unsettled", Severity: summary.Warning, Title: "A search did not settle",
	When: "No repeat confirmed a search's answer, or the limit may well lie over 10% above it",
	Why:  "Its trials disagreed, or all rests on one that missed, so the limit is known less well than to 5%.",
	Fix:  "Lengthen `duration`, so that each trial is less a matter of chance, and look for stalls and other tenants.",
	ofSearch: func(s *summary.Search) *sighting {
		const widest = 1.1
		switch gap := summary.Value(s.AtMost) / summary.Value(s.Rate); {
		case s.Rate == nil || s.Outcome == summary.Unfinished:
			return nil
		case gap > widest:
			return saw(gap, "the limit may lie anywhere from %s to %s %s for each VM.", unit.Count(*s.Rate), unit.Count(*s.Rate*gap), s.Unit)
		}
		return sawIf(!s.Confirmed, 1, "%s %s for each VM held only once.", unit.Count(*s.Rate), s.Unit)
	},
}, {
	ID: "search-waited", Severity: summary.Warning, Title: "The limit may be the guest's",
	When: "The nearest trial that missed would have held by its service times, and their mean was at most three times the lowest of any trial",
	Why:  "Operations waited in the guest, for a free place in the queue or for a CPU, while the storage answered in time.",
	Fix:  "Raise the queue depth or the group's `cpus`, and search again. If the answer stays, it is the storage's.",
	ofSearch: func(s *summary.Search) *sighting {
		miss := *cmp.Or(s.NearestMiss(), &summary.Trial{})
		// Storage that is at its own limit answers ever more slowly, though a short queue keeps that within the bounds.
		slowed := slices.ContainsFunc(s.Trials, func(t summary.Trial) bool { return summary.Value(miss.ServiceMs) > 3*summary.Value(t.ServiceMs) })
		return sawIf(miss.WaitedInGuest && !slowed, 0, "%s %s for each VM missed (%s), with service times within the bounds.", unit.Count(miss.Rate), s.Unit, miss.Why)
	},
}, {
	ID: "zeroed-blocks", Severity: summary.Warning, Title: "Reading zeroed blocks",
	When: "A job reads disks that were prefilled with zeros",
	Why:  "Most storage keeps no data for blocks of zeros, and reads them without touching a drive.",
	Fix:  "Prefill with `data: random` before the reads.",
	ofVM: reading(record.Zeros, "that held zeros"),
}, {
	ID: "null-data", Severity: summary.Warning, Title: "Writing data made of zeros",
	When: "A job writes zeros, or compressible buffers whose filler is zeros",
	Why:  "Storage drops runs of zeros before it compresses, so this measures zero suppression.",
	Fix:  "Remove `zero_buffers`. For compressible data set `refill_buffers=1` and a `buffer_pattern` that is not zero.",
	ofVM: eachJob(func(_ *row, _ *measure.VM, l *measure.Job) *sighting {
		return sawIf(l.Writes && l.WritesNulls, 0, "wrote buffers filled or padded with zeros%s", inJob(l))
	}),
}, {
	ID: "served-from-cache", Severity: summary.Warning, Title: "Served from the guest's cache",
	When: "A role's devices moved under half the bytes that the tool read, or wrote",
	Why:  "The figures describe the guest's memory more than the storage.",
	Fix:  "Use direct I/O (`direct=1` in fio), or a working set several times the guest's memory.",
	ofVM: func(_ *row, vm *measure.VM) *sighting {
		return byRole(vm, func(role string, l *measure.Job, d measure.Device) (worst *sighting) {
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
	},
}, {
	ID: "queue-depth", Severity: summary.Warning, Title: "Queue depth not reached", undisturbed: true,
	When: "With no rate cap: rate times mean service time is under 70% of a depth of 2 or more, or the devices' mean queue is under half of a depth of 4 or more",
	Why:  "The storage saw a lighter load than the one asked for, so the rate is not its limit at that depth.",
	Fix:  "In fio use `ioengine=libaio` or `io_uring` with `direct=1`. Give the guest more CPUs, or spread the load over more disks.",
	ofVM: func(r *row, vm *measure.VM) *sighting {
		const leastLittleShare = 0.7 // of the depth asked for
		if r.Entry.Rate > 0 || vm.Seconds < leastSeconds {
			return nil
		}
		little := eachJob(func(_ *row, _ *measure.VM, l *measure.Job) *sighting {
			asked := float64(l.Depth)
			if l.Paced || l.Depth < 2 || l.Outstanding == 0 || l.Outstanding >= leastLittleShare*asked {
				return nil
			}
			return saw(1-l.Outstanding/asked, "kept %s of %d operations outstanding%s (rate times latency)", unit.Count(l.Outstanding), l.Depth, inJob(l))
		})(r, vm)
		if little != nil || r.Tool.Database { // clients are no queue on a disk
			return little
		}
		return byRole(vm, func(role string, l *measure.Job, d measure.Device) *sighting {
			if asked := float64(l.Depth); l.Depth >= 4 && d.Depth < leastDeviceShare*asked {
				return saw(1-d.Depth/asked, "asked for a depth of %d, and its %s disks saw %s", l.Depth, role, unit.Count(d.Depth))
			}
			return nil
		})
	},
}, {
	ID: "still-warming-up", Severity: summary.Warning, Title: "Still warming up",
	When: "The fleet's rate in the last third differs from the first by over 10%, and by over three times its noise. Needs 12 s, and stops where another load joins",
	Why:  "The rate had not settled, so the mean depends on how long the step ran.",
	Fix:  "Lengthen `warmup` until the timeline is flat where measuring begins.",
	ofRow: func(r *row) *sighting {
		if r.row.Window == nil || r.Staged() {
			return nil
		}
		// A stall has a finding of its own, and is no trend.
		rates := lists.Where(r.Bins.Rates(r.Calm.Clip(r.Frame.Span)), func(rate float64) bool { return rate != 0 })
		first, last, trend := rows.Drift(rates)
		return sawIf(trend, math.Abs(last-first)/max(first, last), "the rate went from %s %s in the first third of the measured time to %s in the last.",
			unit.Count(first), r.unit, unit.Count(last))
	},
}, {
	ID: "cpu-saturated", Severity: summary.Warning, Title: "Load generator saturated", limiting: true,
	When: "Busy and stolen time reach 90% of the guest's CPUs, with at least 50% busy",
	Why:  "The guest's CPUs set the rate, and time spent waiting for them counts as latency.",
	Fix:  "Raise the group's `cpus`, or spread the load over more VMs.",
	ofVM: func(_ *row, vm *measure.VM) *sighting {
		const mostBusyPercent = 90
		if vm.Kernel == nil || vm.Kernel.BusyPercent+vm.Kernel.StealPercent < mostBusyPercent || vm.Kernel.BusyPercent < 50 {
			return nil
		}
		return saw(vm.Kernel.BusyPercent, "kept its CPUs %s busy", unit.Percent(vm.Kernel.BusyPercent))
	},
}, {
	ID: "cpu-steal", Severity: summary.Warning, Title: "Guests waited for the host's CPUs", limiting: true,
	When: "Steal time reaches 10%",
	Why:  "Time that the hypervisor gave to others counts as storage latency.",
	Fix:  "Put fewer vCPUs on each node, or move other work off it.",
	ofVM: func(_ *row, vm *measure.VM) *sighting {
		const mostStealPercent = 10
		if vm.Kernel == nil || vm.Kernel.StealPercent < mostStealPercent {
			return nil
		}
		return saw(vm.Kernel.StealPercent, "lost %s of its CPU time to the hypervisor", unit.Percent(vm.Kernel.StealPercent))
	},
}, {
	ID: "start-skew", Severity: summary.Warning, Title: "The fleet did not start together",
	When: "A VM began over 1 s late, or knew the store's time no better than that",
	Why:  "Fleet figures need every VM at work at once, and a late one shortens or thins that time.",
	Fix:  "Look for a starved guest or a slow path to the store, or lengthen `warmup` to cover the delay.",
	ofVM: func(_ *row, vm *measure.VM) *sighting {
		const mostLateMs = 1000
		switch {
		case vm.SkewMs > mostLateMs:
			return saw(vm.SkewMs, "began %s late", unit.Seconds(vm.SkewMs/1000))
		case vm.ClockUncertaintyMs > mostLateMs:
			return saw(vm.ClockUncertaintyMs, "knew the store's time only to within %s", unit.Seconds(vm.ClockUncertaintyMs/1000))
		}
		return nil
	},
}, {
	ID: "misplaced-vm", Severity: summary.Warning, Title: "A VM ran off its node",
	When: "The platform had a pinned VM on another node than the planned one, and no earlier migration, maintenance or node power cut accounts for it",
	Why:  "The nodes were not loaded as planned, and a VM away from its data may read over the network.",
	Fix:  "Turn on the platform's placement rules, and check that no node is in maintenance.",
	ofRun: func(run *Run) *sighting {
		count, m := run.strays(false)
		return sawIf(count > 0, 0, "%s ran off the planned node: %s was on %s, not %s.", unit.Plural(count, "VM"), m.VM, m.To, m.From)
	},
}, {
	ID: "moved-by-platform", Severity: summary.Warning, Title: "The platform moved an unpinned VM",
	When: "A VM with `pinned: false` was off its node or changed it, and no earlier migration, maintenance or node power cut accounts for it",
	Why:  "The nodes were not loaded as planned, a move costs time, and a VM away from its data may read over the network.",
	Fix:  "Look in the platform's events for a failover or a rebalancing. To rule those out, pin the group.",
	ofRun: func(run *Run) *sighting {
		count, m := run.strays(true)
		return sawIf(count > 0, 0, "%s changed node: %s went from %s to %s.", unit.Plural(count, "VM"), m.VM, m.From, m.To)
	},
}, {
	ID: "placement-unknown", Severity: summary.Warning, Title: "Where VMs ran is not known",
	When: "A group has `pinned: false`, and hcilab recorded no VM's node",
	Why:  "The figures of each node go by the plan, and the VMs may have run elsewhere.",
	Fix:  "Give hcilab the platform's login in its environment, and keep it running for the whole run.",
	ofRun: func(run *Run) *sighting {
		free := run.unpinned()
		return sawIf(len(free) > 0 && !run.Located && !run.Running, 0, "The platform could move %s, and never said where any VM was.", unit.Names(free))
	},
}, {
	ID: "outlier-vm", Severity: summary.Warning, Title: "One VM is far from the rest", undisturbed: true,
	When:  "A VM's rate is 1.5 times above or below the others' median, or its mean service time is twice theirs",
	Why:   "Identical VMs should fare alike, and the fleet's mean hides one that does not.",
	Fix:   "Compare the VM's node, data placement and CPU with the others'.",
	ofRow: func(r *row) *sighting { return farthest(r.peers(), 1.5, r.unit) },
}, {
	ID: "outlier-node", Severity: summary.Warning, Title: "One node is far from the rest", undisturbed: true,
	When:  "The same for a node's mean VM, at 1.25 times the rate. Needs the same number of VMs on each node, two or more",
	Why:   "A node with a fault or another tenant shifts the fleet's figures.",
	Fix:   "Check the node's drives, links and other VMs.",
	ofRow: func(r *row) *sighting { return farthest(meanOfEachNode(r.peers()), 1.25, r.unit+" for each VM") },
}, {
	ID: "emulated-controller", Severity: summary.Warning, Title: "Emulated disk controller",
	When: "A data disk is behind an LSI, BusLogic, MegaRAID, AHCI or IDE controller",
	Why:  "An emulated controller costs more CPU for each I/O and has short queues.",
	Fix:  "Use the paravirtual controller, unless the controller is what you are testing.",
	ofRun: func(run *Run) *sighting {
		// These drive controllers that a hypervisor imitates register by register.
		emulated := []string{"mptsas", "mptspi", "sym53c8xx", "BusLogic", "am53c974", "megaraid_sas", "ahci", "ata_piix"}
		var driver string
		vms := run.vms(func(f record.Facts, _ bool) bool {
			i := slices.IndexFunc(f.Disks, func(d record.DiskFacts) bool { return slices.Contains(emulated, d.Driver) })
			if i >= 0 {
				driver = cmp.Or(driver, f.Disks[i].Driver)
			}
			return i >= 0
		})
		return sawIf(len(vms) > 0, 0, "%s reached data disks through the %s driver.", unit.Names(vms), driver)
	},
}, {
	ID: "at-limit", Severity: summary.Warning, Title: "At a bus or link limit",
	When:  "A node's throughput from all loads, in sum or in one direction, is 85% to 110% of one of `node_limits`",
	Why:   "The bus or link sets the throughput, so faster storage would give the same figure.",
	Fix:   "Add links or nodes, or report the figure as the link's limit.",
	ofRow: func(r *row) *sighting { return r.limits(false) },
}}
