package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
)

func provenanceBlocks(s *summary.Summary) []page.Block {
	platform := page.Facts{{"Name", s.Platform.Name}, {"Nodes", strings.Join(s.Nodes, ", ")}}
	platform = append(platform, platformSettings(s)...)
	for _, name := range keys(s.Setup.NodeLimits) {
		platform.Add("Limit: "+name, unit.BytesPerS(s.Setup.NodeLimits[name]))
	}
	panels := page.Columns{{Title: "Platform", Blocks: []page.Block{platform}}, {Title: "Guests", Blocks: []page.Block{guestFacts(s)}}}
	if len(s.Params) > 0 {
		panels = append(panels, page.Section{Title: "Params", Blocks: []page.Block{facts(s.Params)}})
	}
	if len(s.Labels) > 0 {
		panels = append(panels, page.Section{Title: "Labels", Blocks: []page.Block{facts(s.Labels)}})
	}

	files := []page.Block{page.Details{Title: "blueprint.yaml", Blocks: []page.Block{page.Code(s.Setup.Blueprint)}}}
	for _, sum := range keys(s.Setup.Images) {
		files = append(files, manifestDetails(s, sum))
	}
	for _, name := range keys(s.Setup.Files) {
		files = append(files, page.Details{Title: name, Aside: "as written", Blocks: []page.Block{page.Code(s.Setup.Files[name])}})
	}
	for _, row := range s.Results {
		if len(row.Job.AsRun)+len(row.Job.Notes) == 0 {
			continue
		}
		d := page.Details{Title: row.Point, Aside: "as run, on its first VM"}
		for _, note := range row.Job.Notes {
			d.Blocks = append(d.Blocks, page.Hint(note))
		}
		for _, name := range keys(row.Job.AsRun) {
			d.Blocks = append(d.Blocks, page.Heading(name), page.Code(row.Job.AsRun[name]))
		}
		files = append(files, d)
	}
	shown, left := within(filesBudget, upTo(len(files)), func(i int) page.Block { return files[i] })
	if len(shown) > 16 {
		shown = append(shown[:12:12], page.Details{Title: "More files", Aside: strconv.Itoa(len(shown) - 12), Blocks: shown[12:]})
	}
	if left > 0 {
		shown = append(shown, page.Hint(unit.Plural(left, "more file")+" are in the run's plan.json and result.json files."))
	}
	return slices.Concat([]page.Block{panels, groupsTable(s)}, history(s), storageSide(s), []page.Block{page.Heading("Files")}, shown)
}

func facts(m map[string]string) page.Facts {
	return each(keys(m), func(k string) [2]string { return [2]string{k, m[k]} })
}

// guestFacts gives each different value that the guests reported.
func guestFacts(s *summary.Summary) page.Facts {
	guests := s.Setup.Guests
	var disks []summary.DiskKind
	for _, g := range guests {
		disks = append(disks, g.Disks...)
	}
	return given(page.Facts{
		{"Joined", fmt.Sprintf("%d of %s", s.Setup.Joined, unit.Plural(s.VMs, "VM"))},
		{"CPU", distinct(guests, func(g summary.Guest) string { return g.CPUModel })},
		{"Machine", distinct(guests, func(g summary.Guest) string { return g.Machine })},
		{"Kernel", distinct(guests, func(g summary.Guest) string { return g.Kernel })},
		{"Kernel arguments", distinct(guests, func(g summary.Guest) string { return g.KernelArgs })},
		{"Disk drivers", distinct(disks, func(d summary.DiskKind) string { return d.Driver })},
		{"I/O schedulers", distinct(disks, func(d summary.DiskKind) string { return d.Scheduler })},
		{"Tools", distinct(s.Results, toolVersion)},
		{"Agent", distinct(guests, func(g summary.Guest) string { return g.Agent })},
	})
}

// distinct names the different values that some items have.
func distinct[T any](items []T, value func(T) string) string {
	values := nonEmpty(each(items, value)...)
	return unit.Names(slices.Compact(slices.Sorted(slices.Values(values))))
}

func toolVersion(row summary.Row) string {
	if version := row.Job.Version; strings.Contains(version, row.Tool) || version == "" {
		return version
	}
	return row.Tool + " " + row.Job.Version
}

func groupsTable(s *summary.Summary) page.Table {
	t := page.Table{Head: []string{"Group", "Nodes", "Disks of each VM", "VMs", "vCPUs", "Memory"}, Left: 3}
	for _, name := range keys(s.Setup.Groups) {
		g := s.Setup.Groups[name]
		var nodes, disks []string
		for _, i := range g.Nodes[:min(len(g.Nodes), g.Count)] {
			if !slices.Contains(nodes, s.Nodes[i]) {
				nodes = append(nodes, s.Nodes[i])
			}
		}
		count := map[string]int{}
		for _, d := range g.Disks {
			count[d.Role]++
		}
		for _, d := range g.Disks {
			if d.Index == 0 {
				text := fmt.Sprintf("%s: %d × %s", d.Role, count[d.Role], unit.Bytes(float64(d.SizeBytes)))
				disks = append(disks, text+when(d.Storage != "" && d.Storage != "default", " on "+d.Storage))
			}
		}
		t.Add("", name, unit.Names(nodes)+when(g.Unpinned, " at first, not pinned"), cmp.Or(strings.Join(disks, ", "), "none"),
			unit.Count(float64(g.Count)), strconv.Itoa(g.CPUs), unit.Bytes(float64(g.MemoryMiB)*(1<<20)))
	}
	return t
}

func manifestDetails(s *summary.Summary, sum string) page.Details {
	m := s.Setup.Images[sum]
	packages := page.Table{Head: []string{"Package", "Version"}, Left: 2}
	for _, name := range keys(m.Packages) {
		packages.Add("", name, m.Packages[name])
	}
	about := page.Facts{{"SHA-256", sum}, {"Base", m.Base}, {"Commit", m.Commit}, {"Features", cmp.Or(strings.Join(m.Features, ", "), "none")}}
	return page.Details{Title: "Image manifest", Aside: m.Base + ", " + unit.Plural(len(m.Packages), "package"), Blocks: []page.Block{about, packages}}
}
