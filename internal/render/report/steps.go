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

// stepBlocks has a part that folds away for each step. If not all fit, those
// with trouble come first, then first repeats.
func stepBlocks(s *summary.Summary) []page.Block {
	troubled := map[string]bool{}
	for _, f := range s.Findings {
		for _, name := range f.Results[:min(len(f.Results), 5)] {
			troubled[name] = troubled[name] || f.Severity != summary.Note
		}
	}
	for _, e := range s.Unmet() {
		troubled[e.Result] = true
	}
	rows, rank := map[int][]summary.Row{}, map[int]int{}
	for _, row := range s.Results {
		rows[row.StepIndex] = append(rows[row.StepIndex], row)
		if row.Partial || row.Answer || troubled[row.Name] {
			rank[row.StepIndex] = -1
		} else if rank[row.StepIndex] == 0 {
			rank[row.StepIndex] = max(row.Repeat, 1) + row.Trial
		}
	}
	rankOf := func(i int) int { return cmp.Or(rank[s.Steps[i].Index], 2) } // prefills wait for the first repeats
	order := upTo(len(s.Steps))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rankOf(a), rankOf(b)) })

	colors := roleColors(s)
	blocks, left := within(stepsBudget, order, func(i int) page.Block {
		step := s.Steps[i]
		d := stepDetails(stepCharts{s, step, colors}, rows[step.Index])
		d.Open = len(s.Results) > 0 && step.Index == s.Results[0].StepIndex
		return d
	})
	if left > 0 {
		blocks = append(blocks, page.Hint(fmt.Sprintf("To keep this file small, %s have no charts here. Their figures are under Results and in summary.json.", unit.Plural(left, "step"))))
	}
	return blocks
}

func stepDetails(c stepCharts, rows []summary.Row) page.Details {
	step := c.step
	d := page.Details{Title: step.Name}
	d.Blocks = append(d.Blocks, page.Hint(fmt.Sprintf("Began at %s, and ran for %s.", step.StartedAt.UTC().Format("15:04:05 UTC"), unit.Seconds(step.Seconds))))
	var asides []string
	if step.Prefill != nil {
		asides = append(asides, "prefill: "+prefillText(step.Prefill))
		d.Blocks = append(d.Blocks, c.prefill())
	}
	for _, row := range rows {
		asides = append(asides, row.Entry+": "+rateText(row.Figures))
		title := fmt.Sprintf("%s: %s on %s", row.Entry, row.Tool, unit.Plural(row.VMs, "VM"))
		if row.Window != nil {
			title += ", measured from " + windowText(*row.Window)
		}
		d.Blocks = append(d.Blocks, page.Heading(title))
		for _, note := range row.Notes {
			d.Blocks = append(d.Blocks, page.Hint(note))
		}
		if d.Blocks = append(d.Blocks, c.row(row)); row.Heat != nil {
			d.Blocks = append(d.Blocks, c.heatMap(row))
		}
		if row.Window != nil {
			d.Blocks = append(d.Blocks, partsTable(row), fleetDetails(row))
		}
	}
	if guests := c.guests(); len(guests) > 0 {
		d.Blocks = append(d.Blocks, page.Heading("As the guests' kernels saw it"), guests)
	}
	d.Blocks = append(d.Blocks, c.platform()...)
	if n := len(step.Actions); n > 0 {
		asides = append(asides, unit.Plural(n, "action"))
	}
	d.Aside = strings.Join(asides, " · ")
	return d
}

// partsTable splits a row by direction, role and job, wherever there is more than one.
func partsTable(row summary.Row) page.Table {
	t := page.Table{Head: figureHead("Part")}
	add := func(name string, part summary.Part) {
		t.Add("", figureCells(part.Figures, name)...)
		for _, direction := range several(part.ByDirection) {
			t.Add(page.Minor, figureCells(part.ByDirection[direction], direction)...)
		}
	}
	add("All", summary.Part{Figures: row.Figures, ByDirection: row.ByDirection})
	for _, role := range several(row.ByRole) {
		add(role+" disks", row.ByRole[role])
	}
	for _, job := range jobsInTurn(row) {
		if part := row.ByJob[job]; part.Window != nil {
			add("job "+job+", "+windowText(*part.Window), part)
		} else if len(row.ByJob) > 1 {
			add("job "+job, part)
		}
	}
	return t
}

// fleetDetails holds each node and VM against the fleet's mean VM.
func fleetDetails(row summary.Row) page.Details {
	const mostVMs = 40
	fleet, _ := row.Rate()
	against := func(f summary.Figures, vms int) string {
		if fleet == nil {
			return unit.Unknown
		}
		return change(new(*fleet*float64(vms)/float64(row.VMs)), rateOf(f))
	}
	nodes := page.Table{Head: figureHead("Node", "VMs", "Against the fleet")}
	for _, n := range row.ByNode {
		nodes.Add("", figureCells(n.Figures, n.Node, strconv.Itoa(n.VMs), against(n.Figures, n.VMs))...)
	}
	vms := page.Table{Head: figureHead("VM", "Node", "Against the fleet"), Left: 2}
	shown := row.ByVM
	if len(shown) > mostVMs {
		shown = slices.Concat(shown[:mostVMs/2], shown[len(shown)-mostVMs/2:])
	}
	var sum float64
	for _, vm := range row.ByVM {
		sum += summary.Value(rateOf(vm.Figures))
	}
	// VMs that finish at different times each have a rate over their own time.
	if len(row.ByVM) == row.VMs && fleet != nil {
		fleet = &sum
	}
	for _, vm := range shown {
		vms.Add("", figureCells(vm.Figures, vm.VM, vm.Node, against(vm.Figures, 1))...)
	}
	d := page.Details{Title: "Each node and VM", Blocks: []page.Block{nodes, vms}}
	if len(shown) < row.VMs {
		d.Blocks = append(d.Blocks, page.Hint(fmt.Sprintf("The %d slowest and the %d fastest of %s.", len(shown)/2, len(shown)/2, unit.Plural(row.VMs, "VM"))))
	}
	return d
}
