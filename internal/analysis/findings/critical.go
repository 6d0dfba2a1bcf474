package findings

import (
	"fmt"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// DataMismatch is the id of the finding that stands even in a run that is not complete, and MissingVM of the one that such a run has as a rule.
const (
	DataMismatch = "data-mismatch"
	MissingVM    = "missing-vm"
)

var critical = []Kind{{
	ID: DataMismatch, Severity: summary.Critical, Title: "Data was lost or changed",
	When: "`verify` read back a block that was corrupt, lost or misplaced",
	Why:  "The storage acknowledged these writes, and then gave back something else.",
	Fix:  "Keep the VMs and their disks as evidence, and look for a write cache that ignores flushes.",
	ofRow: func(r *row) *sighting {
		v := r.Verified
		if v == nil || v.Mismatched == 0 {
			return nil
		}
		first := lists.Map(v.Mismatches[:min(len(v.Mismatches), 3)], summary.Mismatch.String)
		return saw(float64(v.Mismatched), "%s did not hold what was written: %s.", unit.Plural(int(v.Mismatched), "block"), strings.Join(first, "; "))
	},
}, {
	ID: "unplanned-reboot", Severity: summary.Critical, Title: "A VM rebooted by itself",
	When: "A VM rebooted more often in a step than its power was cut, allowing once for each hook",
	Why:  "Its time down counts as zeros, along with its last seconds before that, and it came back with cold caches.",
	Fix:  "Look for the cause in the VM's console and the platform's events, then run again.",
	ofRun: func(run *Run) *sighting {
		var vms []string
		times, elsewhere := 0, ""
		for _, r := range run.Reboots {
			if times, vms = times+r.Times, append(vms, r.VM); len(r.Route) > 1 {
				elsewhere = fmt.Sprintf(" %s also went from %s to %s, as when HA restarts the VMs of a node that has failed.", r.VM, r.Route[0], r.Route[1])
			}
		}
		if times == 0 {
			return nil
		}
		return saw(0, "%s rebooted though no action cut the power (%s, the last in step %s).%s",
			unit.Names(lists.Distinct(vms)), unit.Plural(times, "reboot"), run.Reboots[len(run.Reboots)-1].Step, elsewhere)
	},
}, {
	ID: MissingVM, Severity: summary.Critical, Title: "Part of the fleet is missing", neverMeant: true,
	When: "A VM never joined, recorded no measured work, or its record ends before the step does",
	Why:  "The figures cover fewer VMs, or less time, than the blueprint asked for.",
	Fix:  "Read the run's failure and the VM's console, then run again.",
	ofRun: func(run *Run) *sighting {
		absent := run.vms(func(_ record.Facts, joined bool) bool { return !joined && !run.Running })
		return sawIf(len(absent) > 0, float64(len(absent)), "%s never joined the run.", unit.Names(absent))
	},
	ofRow: func(r *row) *sighting {
		if left := r.members(func(m *window.Member) bool { return !m.Counted }); len(left) > 0 {
			return saw(float64(len(left)), "the figures leave out %s, which recorded no measured work.", unit.Names(left))
		}
		cut := r.members(func(m *window.Member) bool { return m.Cut })
		return sawIf(len(cut) > 0, 0, "the record of %s ends early, so the figures stop at %s.", unit.Names(cut), unit.Seconds(r.window.ToS))
	},
}, {
	ID: "missing-time", Severity: summary.Critical, Title: "Part of the measured time is missing", neverMeant: true,
	When: "A VM began a timed load so late that it lost over 5 s and over 2% of its measured time, or over half of it and 1.5 s",
	Why:  "A load that begins late still ends with its step, so the figures cover less time than the blueprint asked for.",
	Fix:  "Look for a slow store or a starved guest, or lengthen `warmup` to cover the delay, then run again.",
	ofRow: func(r *row) *sighting {
		var lostS float64
		late := r.members(func(m *window.Member) bool {
			if m.Counted && !m.Cut {
				lostS = max(lostS, m.LateMs/span.Second)
			}
			return m.Counted && !m.Cut && m.LateMs > 0
		})
		return sawIf(len(late) > 0, lostS, "%s began late, and lost up to %s of the measured time.", unit.Names(late), unit.Seconds(lostS))
	},
}, {
	ID: "no-figures", Severity: summary.Critical, Title: "A load has no figures", neverMeant: true,
	When: "No VM of a load completed an operation in its measured time. For a script, a metric or its time to finish will do",
	Why:  "Nothing in it was measured, so the run says nothing about it.",
	Fix:  "Read the tool's raw output and the VM's console. Give a script that is not meant to report anything `prepare: true`.",
	ofRow: func(r *row) *sighting {
		perS, _ := r.row.Rate()
		worked := r.row.Ops > 0 || summary.OrZero(perS) > 0 || (r.Verified != nil && r.Verified.Blocks > 0)
		told := r.Tool.FreeForm && (len(r.row.Metrics) > 0 || r.row.FinishS != nil) // the time that a silent script took is a figure
		empty := r.row.Window == nil || (!worked && !told)
		// With no VM at all, the fleet is missing.
		return sawIf(empty && !r.fleet.Running && len(r.VMs) > 0, 0, "no VM completed an operation or reported a figure in the measured time.")
	},
}, {
	ID: "search-unjudged", Severity: summary.Critical, Title: "A search has no answer", neverMeant: true,
	When: "Three trials in a row were void, or the last ones left nothing to go by",
	Why:  "It is not known whether the fleet holds any rate.",
	Fix:  "Bound a figure that the load reports. If VMs were late, lengthen `warmup`.",
	ofSearch: func(s *summary.Search) *sighting {
		return sawIf(s.Outcome == summary.Unjudged, 0, "the last trial was void: %s.", s.Trials[len(s.Trials)-1].Why)
	},
}, {
	ID: "io-errors", Severity: summary.Critical, Title: "Operations failed",
	When: "The tool counted a failed operation or transaction, also in warm-up",
	Why:  "A failed operation often returns at once, which flatters both rate and latency.",
	Fix:  "Read the tool's raw output and the guest's kernel log, and mend the cause before you compare figures.",
	ofVM: func(_ *row, vm *measure.VM) *sighting {
		return sawIf(vm.AllErrors > 0, float64(vm.AllErrors), "had %s", unit.Plural(int(vm.AllErrors), "failed operation"))
	},
}, {
	ID: "unwritten-blocks", Severity: summary.Critical, Title: "Reading blocks that were never written",
	When: "A job other than `verify` reads raw disks that no prefill has covered, nor an earlier fio job that wrote the same disks from their start to as far",
	Why:  "Thin storage answers such reads from metadata, far faster than it can read data.",
	Fix:  "Add a phase with `prefill` for this group before the reads, or `accept` this finding if such reads are the subject.",
	ofVM: reading(record.Unwritten, "that no prefill or earlier job had covered"),
}}
