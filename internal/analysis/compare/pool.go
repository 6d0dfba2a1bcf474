package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
)

// newSide refuses runs that cannot be pooled.
func newSide(name string, runs []*summary.Summary) (Side, error) {
	side := Side{Name: name}
	for _, run := range runs {
		if slices.Contains(side.RunIDs, run.RunID) {
			return side, fmt.Errorf("side %s names %s twice, which would count it twice", name, run.RunID)
		}
		if how := differ(runs[0], run); how != "" {
			return side, fmt.Errorf("side %s would pool different blueprints: %s and %s %s; name the runs of one, or give each a label of its own",
				name, runs[0].RunID, run.RunID, how)
		}
		side.RunIDs = append(side.RunIDs, run.RunID)
	}
	return side, nil
}

// differ says how the blueprints of two runs differ, and is empty if they are the same experiment.
// Comments, bounds and headlines may change over a baseline's months, and params are the operator's.
func differ(a, b *summary.Summary) string {
	if a.Name != b.Name {
		return fmt.Sprintf("are of %s and %s", a.Name, b.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Setup.Files)) {
		if other, ok := b.Setup.Files[name]; ok && !slices.Equal(statements(a.Setup.Files[name]), statements(other)) {
			return "have different versions of " + name
		}
	}
	ours, theirs := loads(a), loads(b)
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		if work, ok := theirs[name]; ok && work != ours[name] && a.Setup.Blueprint != b.Setup.Blueprint {
			return "run different loads as " + name
		}
	}
	return ""
}

// statements gives a job file's lines without the blank ones and the comments.
func statements(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.ContainsAny(line[:1], "#;*") && !strings.HasPrefix(line, "-- ") {
			lines = append(lines, line)
		}
	}
	return lines
}

// loads gives the WorkID of each planned load, by the name of its result.
func loads(run *summary.Summary) map[string]string {
	all := map[string]string{}
	for _, step := range run.Setup.Steps {
		for _, l := range step.Loads {
			all[l.Point] = l.WorkID
		}
	}
	return all
}

// acceptedBy gives the findings that any of the runs accepts. They go
// for the baseline too, whose runs may be from before the blueprint said so.
func acceptedBy(runs []*summary.Summary) map[string]bool {
	accepted := map[string]bool{}
	for _, run := range runs {
		for _, f := range run.Findings {
			accepted[f.ID] = accepted[f.ID] || f.Accepted
		}
	}
	return accepted
}

// Usable leaves out, from the runs that a label chose for the baseline, those that are
// on another side or have a critical finding, unless none would be left. It says which.
func Usable(baseline []*summary.Summary, others [][]*summary.Summary) (kept []*summary.Summary, notes []string) {
	all := slices.Concat(others...)
	accepted := acceptedBy(all)
	var judged, critical []string
	for _, run := range baseline {
		switch {
		case slices.ContainsFunc(all, func(o *summary.Summary) bool { return o.RunID == run.RunID }):
			judged = append(judged, run.RunID)
		case slices.ContainsFunc(run.Critical(), func(f summary.Finding) bool { return !accepted[f.ID] }):
			critical = append(critical, run.RunID)
		default:
			kept = append(kept, run)
		}
	}
	if len(kept) == 0 {
		return baseline, nil
	}
	if len(judged) > 0 {
		notes = append(notes, "A leaves out what is being judged against it: "+unit.Names(judged)+".")
	}
	if len(critical) > 0 {
		notes = append(notes, "A leaves out the runs with a critical finding: "+unit.Names(critical)+".")
	}
	return kept, notes
}
