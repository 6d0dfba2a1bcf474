package compare

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"hcilab/internal/analysis"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Difference is one thing that was not the same in all the runs.
type Difference struct {
	Name string `json:"name"`
	// Values has one element for each side. That of a file holds the lines
	// that not every run has, and that of a pool its runs' values between " | ".
	Values []string `json:"values"`

	mixed []bool // by side: its own runs differ
}

const (
	filePrefix  = "file "
	labelPrefix = "label "
	runLabel    = "run label"
	absent      = "(none)"
)

func (d Difference) onlyALabel() bool {
	return d.Name == runLabel || strings.HasPrefix(d.Name, labelPrefix)
}

// setup is everything known about how a run was made, with each name's values.
type setup struct {
	order  []string
	values map[string][]string
}

func (s *setup) add(name string, value any) {
	text := fmt.Sprint(value)
	if s.values[name] == nil {
		s.order = append(s.order, name)
	}
	if !slices.Contains(s.values[name], text) {
		s.values[name] = append(s.values[name], text)
	}
}

func addAll[V any](s *setup, prefix string, values map[string]V) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.add(prefix+key, values[key])
	}
}

func (s *setup) get(name string) string {
	return strings.Join(slices.Sorted(slices.Values(s.values[name])), ", ")
}

func describe(run *analysis.Summary) *setup {
	s := &setup{values: map[string][]string{}}
	s.add("blueprint", run.Name)
	s.add(runLabel, run.RunLabel)
	addAll(s, labelPrefix, run.Labels)
	s.add("platform", run.Platform.Name)
	addAll(s, "platform ", run.Platform.Settings)
	s.add("nodes", strings.Join(run.Nodes, ", "))
	addAll(s, "param ", run.Params)
	if p := run.Plan; p != nil {
		s.add("exporters", p.Exporters)
		for _, name := range slices.Sorted(maps.Keys(p.Groups)) {
			s.addGroup("group "+name+" ", p.Groups[name])
		}
		s.add(filePrefix+"blueprint.yaml", p.Blueprint)
		addAll(s, filePrefix, p.Files)
	}
	for _, vm := range slices.Sorted(maps.Keys(run.Facts)) {
		s.addFacts(run.Facts[vm])
	}
	for _, row := range run.Results {
		if row.Job.Version != "" {
			s.add(row.Tool+" version", row.Job.Version)
		}
	}
	for _, sum := range slices.Sorted(maps.Keys(run.Manifests)) {
		s.add("image", fmt.Sprintf("%.12s", sum))
		s.add("image base", run.Manifests[sum].Base)
		addAll(s, "package ", run.Manifests[sum].Packages)
	}
	return s
}

func (s *setup) addGroup(prefix string, g plan.Group) {
	s.add(prefix+"VMs", g.Count)
	s.add(prefix+"node indexes", g.Nodes)
	s.add(prefix+"CPUs", g.CPUs)
	s.add(prefix+"memory", humanize.IBytes(uint64(g.MemoryMiB)<<20))
	s.add(prefix+"kernel arguments", strings.Join(g.KernelArgs, " "))
	for i, d := range g.Disks {
		if i+1 == len(g.Disks) || g.Disks[i+1].Role != d.Role {
			size := humanize.Comma(d.SizeBytes>>20) + " MiB"
			s.add(prefix+d.Role+" disks", strings.Join(strings.Fields(fmt.Sprint(d.Index+1, " x ", size, " ", d.Controller, " ", d.Storage)), " "))
		}
	}
}

func (s *setup) addFacts(f record.Facts) {
	s.add("CPU", f.CPUModel)
	s.add("emulated CPU", f.EmulatedCPU)
	s.add("machine", f.Machine)
	s.add("kernel", f.Kernel)
	s.add("agent", f.Agent)
	for _, d := range f.Disks {
		s.add("disk driver", d.Driver)
		s.add("disk scheduler", d.Scheduler)
		s.add("disk queue depth", d.QueueDepth)
	}
}

func differences(sides []Side) []Difference {
	setups := make([][]*setup, len(sides))
	var names []string
	seen := map[string]bool{}
	for i, side := range sides {
		for _, run := range side.runs {
			s := describe(run)
			setups[i] = append(setups[i], s)
			for _, name := range s.order {
				if !seen[name] {
					seen[name], names = true, append(names, name)
				}
			}
		}
	}
	found := []Difference{}
	for _, name := range names {
		var all []string
		for _, s := range slices.Concat(setups...) {
			all = append(all, s.get(name))
		}
		if !slices.ContainsFunc(all, func(value string) bool { return value != all[0] }) {
			continue
		}
		d := Difference{Name: name}
		for _, pool := range setups {
			var values []string
			for _, s := range pool {
				value := s.get(name)
				if value == "" {
					value = absent
				} else if strings.HasPrefix(name, filePrefix) {
					value = ownLines(value, all)
				}
				if !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
			d.Values, d.mixed = append(d.Values, strings.Join(values, " | ")), append(d.mixed, len(values) > 1)
		}
		found = append(found, d)
	}
	return found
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
