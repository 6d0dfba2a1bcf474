// Package findings says when a run should not be believed. Each check reads
// what the earlier stages gave, and says what was seen, why it matters and what to change.
//
// To add a finding, give it an entry in critical.go, warnings.go or notes.go, and run `make generate`.
package findings

import (
	"cmp"
	"fmt"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Kind is one thing that can be found: its words, and its check.
type Kind struct {
	ID, Severity, Title string
	// When is its line in the docs.
	When, Why, Fix string

	// It looks at the run as a whole, at each row, or at each VM of each row.
	ofRun func(*Run) *sighting
	ofRow func(*row) *sighting
	ofVM  func(*row, *measure.VM) *sighting
	// ofSearch looks at each search. limiting says that a finding may be why a trial missed.
	ofSearch func(*summary.Search) *sighting
	limiting bool
	// undisturbed turns it off where an action began during the row, since a shortfall is then the experiment's subject.
	undisturbed bool
	// neverMeant says that no blueprint provokes it on purpose.
	neverMeant bool
}

// Kinds lists every finding that there is, worst first.
func Kinds() []Kind { return slices.Concat(critical, warnings, notes) }

// Acceptable reports whether a blueprint's `accept` may name it.
func (k Kind) Acceptable() bool { return k.Severity == summary.Critical && !k.neverMeant }

// Fleet is what is known of a run before its steps are read.
type Fleet struct {
	Plan    *plan.Plan
	Running bool
	// Facts is by VM.
	Facts map[string]record.Facts
}

// Run is what the checks of a whole run read.
type Run struct {
	Fleet
	Moves    []summary.Move
	Reboots  []window.Reboot
	Restarts []window.Restart
	// Located says that the platform told where the VMs were.
	Located bool
}

// unpinned names the VMs that are free to move.
func (r *Run) unpinned() []string {
	free := lists.Where(r.Plan.VMs(), func(vm plan.VM) bool { return r.Plan.Groups[vm.Group].Unpinned })
	return lists.Map(free, func(vm plan.VM) string { return vm.Name })
}

// strays counts the VMs, unpinned or else pinned, with a move that no action accounts for, and gives the first such move.
func (r *Run) strays(unpinned bool) (count int, first summary.Move) {
	free, seen := r.unpinned(), map[string]bool{}
	for _, m := range r.Moves {
		if !m.Planned && slices.Contains(free, m.VM) == unpinned {
			seen[m.VM], first = true, cmp.Or(first, m)
		}
	}
	return len(seen), first
}

// vms names those whose facts pass a test.
func (f Fleet) vms(test func(facts record.Facts, joined bool) bool) (names []string) {
	for _, vm := range f.Plan.VMs() {
		if facts, joined := f.Facts[vm.Name]; test(facts, joined) {
			names = append(names, vm.Name)
		}
	}
	return names
}

// row is what the checks of a row read.
type row struct {
	*measure.Load
	row *summary.Row
	// unit is that of its rates, and window is zero if it has none.
	unit   string
	window summary.Window
	// step has all the rows of its step.
	step   []*row
	fleet  Fleet
	reread Reread
}

// members names the load's VMs that pass a test, unless the rest is still to come.
func (r *row) members(test func(*window.Member) bool) (names []string) {
	for _, m := range r.Members {
		if !r.fleet.Running && test(m) {
			names = append(names, m.VM.Name)
		}
	}
	return names
}

// Case is the worst that one check saw in one row.
type Case struct {
	id, result string
	*sighting
}

// OfStep checks a step's rows, which are those of the loads.
func OfStep(fleet Fleet, loads []*measure.Load, rows []summary.Row, reread Reread) (cases []Case) {
	step := make([]*row, len(rows))
	for i := range rows {
		_, unit := rows[i].Rate()
		step[i] = &row{loads[i], &rows[i], unit, *cmp.Or(rows[i].Window, &summary.Window{}), step, fleet, reread}
	}
	for _, k := range Kinds() {
		for _, r := range step {
			if seen := k.check(r); seen != nil {
				cases = append(cases, Case{k.ID, r.row.Name, saw(seen.badness, "In %s, %s", r.row.Name, seen.text)})
			}
		}
	}
	return cases
}

func (k Kind) check(r *row) *sighting {
	switch {
	case k.undisturbed && r.DisturbedMs < r.Window().To:
	case k.ofRow != nil:
		return k.ofRow(r)
	case k.ofVM != nil:
		return eachVM(r, k.ofVM)
	}
	return nil
}

// List checks the run as a whole, and gives each finding once, with its worst case there or in any step.
func List(run *Run, cases []Case) []summary.Finding {
	list := []summary.Finding{}
	for _, k := range Kinds() {
		var worst *sighting
		if k.ofRun != nil {
			worst = k.ofRun(run)
		}
		var results []string
		for _, c := range cases {
			if c.id == k.ID {
				worst, results = worse(worst, c.sighting), append(results, c.result)
			}
		}
		if worst != nil {
			list = append(list, summary.Finding{
				ID: k.ID, Severity: k.Severity, Title: k.Title, Seen: worst.text, Why: k.Why, Fix: k.Fix, Results: lists.Distinct(results),
				Accepted: k.Acceptable() && slices.Contains(run.Plan.Accept, k.ID),
			})
		}
	}
	return list
}

// sighting is what a check saw. On a VM, its text follows the VM's name.
type sighting struct {
	badness float64
	text    string
}

func saw(badness float64, format string, args ...any) *sighting {
	return &sighting{badness, fmt.Sprintf(format, args...)}
}

func sawIf(seen bool, badness float64, format string, args ...any) *sighting {
	if !seen {
		return nil
	}
	return saw(badness, format, args...)
}

func worse(a, b *sighting) *sighting {
	if a == nil || (b != nil && b.badness > a.badness) {
		return b
	}
	return a
}
