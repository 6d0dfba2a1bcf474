// Package findings says when a run should not be believed. Each check reads
// the evidence that package analysis gathers, and says what was seen, why it
// matters and what to change.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Set gathers a run's findings, one step at a time, and keeps the worst case of each.
type Set struct {
	plan  *plan.Plan
	found map[string]*found

	rebooted []string
	reboots  int
}

type found struct {
	summary.Finding
	worst float64
}

// New starts the findings of a run.
func New(p *plan.Plan) *Set { return &Set{plan: p, found: map[string]*found{}} }

// Step checks the rows of one step.
func (s *Set) Step(results []Result) {
	for i := range results {
		r := &results[i]
		for _, check := range vmChecks {
			if !r.Disturbed || (check.id != RateMissed && check.id != QueueDepth) {
				s.eachVM(r, check.id, check.test)
			}
		}
		if r.Mismatched > 0 {
			s.add(DataMismatch, r.Name, float64(r.Mismatched), "%s did not hold what was written: %s.",
				unit.Plural(int(r.Mismatched), "block"), strings.Join(r.Mismatches[:min(len(r.Mismatches), 3)], "; "))
		}
		s.trend(r)
		s.missing(r)
		if !r.Disturbed {
			s.outliers(r)
		}
		s.limits(r, results)
	}
}

// Guests checks the guests' facts, which are by VM.
func (s *Set) Guests(facts map[string]record.Facts) {
	var emulated, controllers []string
	var driver string
	for _, vm := range s.plan.VMs() {
		f, ok := facts[vm.Name]
		if !ok {
			continue
		}
		if f.EmulatedCPU {
			emulated = append(emulated, vm.Name)
		}
		if i := slices.IndexFunc(f.Disks, func(d record.DiskFacts) bool { return emulatedDrivers[d.Driver] }); i >= 0 {
			controllers, driver = append(controllers, vm.Name), cmp.Or(driver, f.Disks[i].Driver)
		}
	}
	if len(emulated) > 0 {
		s.add(EmulatedCPU, "", 0, "%s ran under QEMU's software emulation.", record.Names(emulated))
	}
	if len(controllers) > 0 {
		s.add(EmulatedController, "", 0, "%s reached data disks through the %s driver.", record.Names(controllers), driver)
	}
}

// Misplaced records VMs that ran off their nodes, with the first case in words.
func (s *Set) Misplaced(vms int, first string) {
	if vms > 0 {
		s.add(MisplacedVM, "", float64(vms), "%s ran off the planned node: %s.", unit.Plural(vms, "VM"), first)
	}
}

// Rebooted records how often a VM rebooted in a step with no action to account for it.
func (s *Set) Rebooted(vm, step string, times int) {
	if times == 0 {
		return
	}
	if !slices.Contains(s.rebooted, vm) {
		s.rebooted = append(s.rebooted, vm)
	}
	s.reboots += times
	s.add(UnplannedReboot, "", float64(s.reboots), "%s rebooted though no action cut the power (%s, the last in step %s).",
		record.Names(s.rebooted), unit.Plural(s.reboots, "reboot"), step)
}

// Absent records VMs that never joined a run that has ended.
func (s *Set) Absent(vms []string) {
	if len(vms) > 0 {
		s.add(MissingVM, "", float64(len(vms)), "%s never joined the run.", record.Names(vms))
	}
}

// emulatedDrivers drive controllers that a hypervisor imitates register by register.
var emulatedDrivers = map[string]bool{
	"mptsas": true, "mptspi": true, "sym53c8xx": true, "BusLogic": true, "am53c974": true,
	"megaraid_sas": true, "ahci": true, "ata_piix": true,
}

// List gives the findings, worst first.
func (s *Set) List() []summary.Finding {
	list := []summary.Finding{}
	for _, severity := range []string{summary.Critical, summary.Warning, summary.Note} {
		for _, kind := range catalogue {
			if f := s.found[kind.ID]; f != nil && f.Severity == severity {
				f.Accepted = slices.Contains(s.plan.Accept, f.ID) && slices.Contains(Acceptable(), f.ID)
				list = append(list, f.Finding)
			}
		}
	}
	return list
}

// add records a case, and describes it if it is the worst so far.
func (s *Set) add(id, result string, badness float64, format string, args ...any) {
	f := s.found[id]
	first := f == nil
	if first {
		f = &found{Finding: catalogue[slices.IndexFunc(catalogue, func(f summary.Finding) bool { return f.ID == id })]}
		s.found[id] = f
	}
	if first || badness > f.worst {
		f.worst, f.Seen = badness, fmt.Sprintf(format, args...)
		if result != "" {
			f.Seen = "In " + result + ", " + f.Seen
		}
	}
	if result != "" && !slices.Contains(f.Results, result) {
		f.Results = append(f.Results, result)
	}
}

// sighting is one case on one VM. Its text follows the VM's name.
type sighting struct {
	badness float64
	text    string
}

func saw(badness float64, format string, args ...any) *sighting {
	return &sighting{badness, fmt.Sprintf(format, args...)}
}

func worse(a, b *sighting) *sighting {
	if a == nil || (b != nil && b.badness > a.badness) {
		return b
	}
	return a
}

func (s *Set) eachVM(r *Result, id string, test func(*Result, *VM) *sighting) {
	var worst *sighting
	var name, others string
	count := 0
	for i := range r.VMs {
		if seen := test(r, &r.VMs[i]); seen != nil {
			if count++; worse(worst, seen) == seen {
				worst, name = seen, r.VMs[i].Name
			}
		}
	}
	if count > 1 {
		others = fmt.Sprintf(" This was seen on %d of %d VMs.", count, len(r.VMs))
	}
	if worst != nil {
		s.add(id, r.Name, worst.badness, "%s %s.%s", name, worst.text, others)
	}
}
