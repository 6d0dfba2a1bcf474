package compare

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
)

// Difference is one thing that was not the same in all the runs.
type Difference struct {
	Name string `json:"name"`
	// Values has one element for each side. That of a file holds the lines
	// that not every run has, and that of a pool its runs' values between " | ".
	Values []string `json:"values"`
}

const (
	filePrefix  = "file "
	labelPrefix = "label "
	runLabel    = "run label"
	absent      = "(none)"
	unavailable = "unavailable"
)

// The labels that a suite gives its runs.
const (
	SideLabel  = "side"
	SuiteLabel = "suite"
)

// Unequal gives what could explain a difference between sides. It leaves out what only names a run.
func Unequal(sides [][]*summary.Summary) []Difference {
	found, _ := differences(sides, func(run *summary.Summary) *settings {
		s := describe(run)
		s.values["fleet"] = []string{map[bool]string{false: "fresh", true: "warm"}[run.WarmFleet]}
		for _, name := range []string{runLabel, labelPrefix + SideLabel, labelPrefix + SuiteLabel} {
			delete(s.values, name)
		}
		return s
	})
	// Sides that each have a fresh fleet and then a warm one are equal in that.
	return slices.DeleteFunc(found, func(d Difference) bool {
		return len(lists.Distinct(lists.Where(d.Values, func(value string) bool { return value != "" }))) < 2
	})
}

// OfTheTest reports whether it lies in what was run, and not in the system that it ran on.
func (d Difference) OfTheTest() bool {
	return slices.ContainsFunc([]string{"blueprint", "param ", "group ", filePrefix, "fleet", "exporters", "emulated", "agent", "image"},
		func(start string) bool { return strings.HasPrefix(d.Name, start) })
}

// differences also names, by side, those in which its own runs differ. Labels are meant to.
func differences(sides [][]*summary.Summary, describe func(*summary.Summary) *settings) (found []Difference, mixed [][]string) {
	setups := lists.Map(sides, func(runs []*summary.Summary) []*settings { return lists.Map(runs, describe) })
	var names []string
	for _, s := range slices.Concat(setups...) {
		names = append(names, s.order...)
	}
	found, mixed = []Difference{}, make([][]string, len(sides))
	for _, name := range lists.Distinct(names) {
		all := lists.Map(slices.Concat(setups...), func(s *settings) string { return s.get(name) })
		if len(lists.Distinct(all)) == 1 {
			continue
		}
		d := Difference{Name: name}
		for i, pool := range setups {
			var values []string
			for _, s := range pool {
				value := s.get(name)
				if value == "" {
					value = absent
				} else if strings.HasPrefix(name, filePrefix) {
					value = ownLines(value, all)
				}
				values = append(values, value)
			}
			values = lists.Distinct(values)
			d.Values = append(d.Values, strings.Join(values, " | "))
			if len(values) > 1 && name != runLabel && !strings.HasPrefix(name, labelPrefix) {
				mixed[i] = append(mixed[i], name)
			}
		}
		found = append(found, d)
	}
	return found, mixed
}

// ownLines gives the first few lines of a text that some other version has fewer of.
func ownLines(text string, versions []string) string {
	var counts []map[string]int
	for _, version := range versions {
		count := map[string]int{}
		for line := range strings.SplitSeq(version, "\n") {
			count[line]++
		}
		counts = append(counts, count)
	}
	var own []string
	seen := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		seen[line]++
		if strings.TrimSpace(line) != "" && slices.ContainsFunc(counts, func(count map[string]int) bool { return count[line] < seen[line] }) {
			own = append(own, fmt.Sprintf("line %d: %s", i+1, strings.TrimSpace(line)))
		}
	}
	const most = 8
	switch {
	case len(own) == 0:
		return fmt.Sprintf("no line of its own (SHA-256 %.4x)", sha256.Sum256([]byte(text)))
	case len(own) > most:
		own = append(own[:most], fmt.Sprintf("and %d more lines", len(own)-most))
	}
	return strings.Join(own, "\n")
}
