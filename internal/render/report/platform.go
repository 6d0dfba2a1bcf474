package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

const unavailable = "unavailable"

// platformMetric is a series that a platform may offer.
type platformMetric struct {
	name, title string
	axis        chart.Axis
	format      func(float64) string
	// rare is for one that most platforms lack, and whose absence is not worth a word.
	rare bool
}

var storageIOPS = platformMetric{summary.StorageIOPS, "IOPS, as the platform saw it", chart.Axis{Label: "IOPS"}, unit.Count, false}

var platformMetrics = []platformMetric{
	storageIOPS,
	{summary.StorageLatency, "Latency, as the platform saw it", msAxis, unit.Ms, false},
	{summary.StorageDegraded, "Missing copies of the data", chart.Axis{Label: "Share of all copies", Format: unit.Percent}, unit.Percent, true},
	{summary.StorageRecovery, "Rate of rebuilding", chart.Axis{Label: "Data", Format: unit.BytesPerS}, unit.BytesPerS, true},
	{summary.NodeCPU, "Node CPU", percentAxis("Share of the node's CPUs"), unit.Percent, false},
	{summary.ControllerCPU, "Storage controller's CPU", percentAxis("Share of the CPUs that it has"), unit.Percent, false},
}

func metricOf(step summary.Step, name string) (summary.PlatformMetric, bool) {
	if i := slices.IndexFunc(step.Platform, func(m summary.PlatformMetric) bool { return m.Metric == name }); i >= 0 {
		return step.Platform[i], true
	}
	return summary.PlatformMetric{}, false
}

// busiest names the few series of a metric that are drawn, and gives a caption.
func busiest(steps []summary.Step, name string) (names []string, caption string) {
	const most = 8
	sums := map[string]float64{}
	var sampleS float64
	for _, step := range steps {
		m, _ := metricOf(step, name)
		sampleS = max(sampleS, m.SampleS)
		for of, values := range m.Series {
			for _, v := range values {
				if !math.IsNaN(v) {
					sums[of] += v
				}
			}
		}
	}
	names, caption = keys(sums), "Each of the platform's samples covers "+unit.Seconds(sampleS)+"."
	if len(names) > most {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(sums[b], sums[a]) })
		names, caption = slices.Sorted(slices.Values(names[:most])), fmt.Sprintf("%s The highest %d of %d are drawn.", caption, most, len(sums))
	}
	return names, caption
}

func (c stepCharts) platformChart(kind platformMetric, m summary.PlatformMetric) chart.Chart {
	out := c.overTime(kind.title, kind.axis)
	names, caption := busiest(c.s.Steps, m.Metric)
	for i, of := range names {
		out.Series = append(out.Series, chart.Series{Name: of, X: m.Seconds, Y: m.Series[of], Color: i})
	}
	out.Caption = caption
	return out
}

// platform charts the storage side of a step, with its means.
func (c stepCharts) platform() []page.Block {
	var charts page.Charts
	var means page.Facts
	for _, kind := range platformMetrics {
		m, ok := metricOf(c.step, kind.name)
		if !ok {
			if !kind.rare {
				means.Add(kind.title, unavailable)
			}
			continue
		}
		text := "no sample lies within the measured time"
		if m.Mean != nil {
			text = fmt.Sprintf("mean %s; highest %s (%s)", kind.format(*m.Mean), unit.Of(kind.format, m.Highest), m.HighestOf)
		}
		charts, means = append(charts, c.platformChart(kind, m)), append(means, [2]string{kind.title, text})
	}
	if len(charts) == 0 {
		return nil
	}
	return []page.Block{page.Heading("As the platform saw it"), charts, means}
}

// storageSide is what the platform said of itself, and what it did not.
func storageSide(s *summary.Summary) []page.Block {
	blocks := []page.Block{page.Heading("The storage side")}
	f := s.PlatformFacts
	if f == nil {
		return append(blocks, page.Hint("Unavailable: hcilab records it only while it waits for a run, and only from a platform that offers it."))
	}
	or := func(text string) string { return cmp.Or(text, unavailable) }
	about := given(page.Facts{{"Version", or(f.Version)}, {"High availability", or(f.HA)}, {"Manager", f.Manager}})
	for _, kind := range platformMetrics {
		recorded := slices.ContainsFunc(s.Steps, func(step summary.Step) bool { _, ok := metricOf(step, kind.name); return ok })
		if _, explained := f.Unavailable[kind.name]; !recorded && !explained && !kind.rare {
			about.Add(kind.name, unavailable+": no sample was recorded during a step")
		}
	}
	for _, name := range keys(f.Unavailable) {
		about.Add(name, unavailable+": "+f.Unavailable[name])
	}
	nodes := page.Table{Head: []string{"Node", "Hypervisor", "Model", "CPU", "Cores", "Memory"}, Left: 4}
	for _, n := range f.Nodes {
		cores, memory := when(n.Cores > 0, strconv.Itoa(n.Cores)), when(n.MemoryBytes > 0, unit.Bytes(float64(n.MemoryBytes)))
		nodes.Add("", n.Name, or(n.Hypervisor), or(n.Model), or(n.CPUModel), or(cores), or(memory))
	}
	storage := page.Table{Head: []string{"Storage", "Type", "Replication", "Compression", "Deduplication", "Policy", "Disk format"}, Left: 7}
	for _, x := range f.Storage {
		storage.Add("", x.Name, or(x.Type), or(x.Replication), or(x.Compression), or(x.Deduplication), or(x.Policy), or(x.DiskFormat))
	}
	blocks = append(blocks, about)
	for _, t := range []page.Table{nodes, storage} {
		if len(t.Rows) > 0 {
			blocks = append(blocks, t)
		}
	}
	return blocks
}

// provisioningSetting is the platform's setting that asks for a format of data disks.
const provisioningSetting = "disk_provisioning"

// platformSettings are those that the run asked for, with what the platform made of them where that differs.
func platformSettings(s *summary.Summary) page.Facts {
	settings := maps.Clone(s.Platform.Settings)
	if asked := settings[provisioningSetting]; asked != "" && s.PlatformFacts != nil {
		for _, x := range s.PlatformFacts.Storage {
			if x.DiskFormat != "" && x.DiskFormat != asked {
				settings[provisioningSetting] += fmt.Sprintf("; but the disks on %s are %s", x.Name, x.DiskFormat)
			}
		}
	} else if asked != "" {
		settings[provisioningSetting] += " as asked; what the disks became was not recorded"
	}
	return facts(settings)
}

// unpinnedText says where the VMs that were free to move ended up, if that is not where the plan put them.
func unpinnedText(s *summary.Summary) string {
	planned, last := map[string]string{}, map[string]string{}
	for _, m := range s.Moves {
		if group := m.VM[:max(strings.LastIndex(m.VM, "-"), 0)]; s.Setup.Groups[group].Unpinned {
			planned[m.VM], last[m.VM] = cmp.Or(planned[m.VM], m.From), m.To
		}
	}
	away := nonEmpty(each(keys(last), func(vm string) string { return when(last[vm] != planned[vm], vm+" on "+last[vm]) })...)
	return when(len(away) > 0, "Last seen off the planned node: "+unit.Names(away)+".")
}

// history is what the fleet did before, and where its VMs went.
func history(s *summary.Summary) (blocks []page.Block) {
	if s.WarmFleet {
		t := page.Table{Head: []string{"Run", "Blueprint", "Label", "Steps begun"}, Left: 3}
		for _, run := range s.EarlierRuns {
			t.Add("", run.RunID, run.Name, run.RunLabel, strconv.Itoa(run.Steps))
		}
		blocks = append(append(blocks, page.Heading("Earlier runs on this fleet")), bounded(t)...)
	}
	if len(s.Moves) > 0 {
		t := page.Table{Head: []string{"VM", "From", "To", "Seen at", "Cause"}, Left: 5}
		for _, m := range s.Moves {
			tone, cause := page.Warn, "not planned"
			if m.Planned {
				tone, cause = "", "an action"
			}
			t.Add(tone, m.VM, m.From, m.To, m.At.UTC().Format("15:04:05 UTC"), cause)
		}
		blocks = append(append(blocks, page.Heading("VMs that changed node")), bounded(t)...)
	}
	return blocks
}
