package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// settings is everything known about how a run was made, with each name's values.
type settings struct {
	order  []string
	values map[string][]string
}

func (s *settings) add(name string, value any) {
	s.order = append(s.order, name)
	s.values[name] = append(s.values[name], fmt.Sprint(value))
}

func addAll[V any](s *settings, prefix string, values map[string]V) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.add(prefix+key, values[key])
	}
}

func (s *settings) get(name string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(s.values[name]))), ", ")
}

func describe(run *summary.Summary) *settings {
	s := &settings{values: map[string][]string{}}
	s.add("blueprint", run.Name)
	s.add(runLabel, run.RunLabel)
	addAll(s, labelPrefix, run.Labels)
	s.add("platform", run.Platform.Name)
	addAll(s, "platform ", run.Platform.Settings)
	s.add("nodes", strings.Join(run.Nodes, ", "))
	s.addPlatform(run.PlatformFacts)
	s.add("fleet", fleet(run))
	addAll(s, "param ", run.Params)
	s.add("exporters", run.Setup.Exporters)
	for _, name := range slices.Sorted(maps.Keys(run.Setup.Groups)) {
		s.addGroup("group "+name+" ", run.Setup.Groups[name])
	}
	s.add(filePrefix+"blueprint.yaml", run.Setup.Blueprint)
	addAll(s, filePrefix, run.Setup.Files)
	for _, g := range run.Setup.Guests {
		s.addGuest(g)
	}
	for _, row := range run.Results {
		if row.Job.Version != "" {
			s.add(row.Tool+" version", row.Job.Version)
		}
	}
	for _, sum := range slices.Sorted(maps.Keys(run.Setup.Images)) {
		s.add("image", fmt.Sprintf("%.12s", sum))
		s.add("image base", run.Setup.Images[sum].Base)
		addAll(s, "package ", run.Setup.Images[sum].Packages)
	}
	return s
}

func fleet(run *summary.Summary) string {
	if !run.WarmFleet {
		return "fresh"
	}
	earlier := lists.Map(run.EarlierRuns, func(e record.EarlierRun) string { return e.RunID })
	return "warm, after " + unit.Names(earlier)
}

// addPlatform goes by kind of fact and not by name, since two clusters share no names.
func (s *settings) addPlatform(recorded *record.PlatformFacts) {
	var facts record.PlatformFacts
	if recorded != nil {
		facts = *recorded
	}
	add := func(name, value string) { s.add(name, cmp.Or(value, unavailable)) }
	add("platform version", facts.Version)
	add("high availability", facts.HA)
	if len(facts.Nodes) == 0 {
		facts.Nodes = make([]record.NodeFacts, 1)
	}
	for _, n := range facts.Nodes {
		var cores, memory string
		if n.Cores > 0 {
			cores = strconv.Itoa(n.Cores)
		}
		if n.MemoryBytes > 0 {
			memory = humanize.IBytes(uint64(n.MemoryBytes))
		}
		add("hypervisor", n.Hypervisor)
		add("node model", n.Model)
		add("node CPU", n.CPUModel)
		add("node cores", cores)
		add("node memory", memory)
	}
	if len(facts.Storage) == 0 {
		facts.Storage = make([]record.StorageFacts, 1)
	}
	for _, st := range facts.Storage {
		add("storage", st.Name)
		for _, fact := range [][2]string{
			{"type", st.Type}, {"replication", st.Replication}, {"compression", st.Compression}, {"deduplication", st.Deduplication}, {"policy", st.Policy},
			{"disk format", st.DiskFormat},
		} {
			if len(facts.Storage) > 1 {
				fact[1] = st.Name + ": " + cmp.Or(fact[1], unavailable)
			}
			add("storage "+fact[0], fact[1])
		}
	}
}

func (s *settings) addGroup(prefix string, g plan.Group) {
	s.add(prefix+"VMs", g.Count)
	s.add(prefix+"node indexes", g.Nodes)
	if g.Unpinned {
		s.add(prefix+"freedom to move", "not pinned")
	}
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

func (s *settings) addGuest(f summary.Guest) {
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
