package rows

import (
	"cmp"
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
)

// heat gives each VM's rate over time, by node, in at most so many lines.
func heat(l *measure.Load, mostLines int) *summary.Heat {
	_, spans := l.Coarse.Over(drawn(l))
	if mostLines == 0 || len(l.VMs) < 2 || len(spans) < 2 || l.Streams.Sum().AllOps() == 0 {
		return nil
	}
	h := &summary.Heat{Seconds: span.Middles(spans), BinS: l.Coarse.WidthMs / span.Second}
	vms := slices.Clone(l.VMs)
	slices.SortStableFunc(vms, func(a, b *measure.VM) int { return cmp.Compare(a.Node, b.Node) })
	for some := range slices.Chunk(vms, (len(vms)+mostLines-1)/mostLines) {
		ends := []*measure.VM{some[0], some[len(some)-1]}
		between := func(of func(*measure.VM) string) string {
			return strings.Join(lists.Distinct(lists.Map(ends, of)), " to ")
		}
		line := summary.HeatLine{VM: between(func(vm *measure.VM) string { return vm.VM.VM }), Node: between(func(vm *measure.VM) string { return vm.Node }), VMs: len(some)}
		for _, s := range spans {
			bin := l.Coarse.Index(s.Middle())
			line.Rate = append(line.Rate, summary.Brief(slices.Min(lists.Map(some, func(vm *measure.VM) float64 { return vm.Coarse[bin] }))/s.Seconds()))
		}
		h.Lines = append(h.Lines, line)
	}
	return h
}
