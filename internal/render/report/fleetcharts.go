package report

import (
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// sample is some work's figures at a place on a chart's X axis.
type sample struct {
	x   float64
	vms int
	summary.Figures
}

func (s sample) rate() float64 { return summary.Value(rateOf(s.Figures)) }

func plotted(samples []sample, s chart.Series, y func(sample) float64) chart.Series {
	for _, at := range samples {
		s.Add(at.x, y(at))
	}
	return s
}

func latencyChart(title string, x chart.Axis, samples []sample, style chart.Style) chart.Chart {
	series := []chart.Series{
		plotted(samples, chart.Series{Name: "mean", Color: meanColor, Style: style}, func(s sample) float64 { return summary.Value(s.Latency.Mean) }),
		plotted(samples, chart.Series{Name: "p99", Color: p99Color, Style: style}, func(s sample) float64 { return summary.Value(s.Latency.P99) }),
	}
	return chart.Chart{Title: title, X: x, Y: latencyAxis(series), Series: series}
}

// rampCharts shows a staggered start as a sweep over the number of VMs.
func rampCharts(row summary.Row) page.Charts {
	if len(row.Ramp) == 0 {
		return nil
	}
	ramp := each(row.Ramp, func(p summary.Period) sample { return sample{float64(p.VMs), p.VMs, p.Figures} })
	rate := plotted(ramp, chart.Series{Name: "measured", Color: chart.Blue, Style: chart.LineDots}, sample.rate)
	linear := plotted(ramp, chart.Series{Name: "linear", Color: chart.Grey, Style: chart.Dashed}, func(s sample) float64 { return ramp[0].rate() * s.x / ramp[0].x })
	name, x, last := row.RateUnit(), chart.Axis{Label: "VMs at work", Format: unit.Count, At: rate.X}, len(ramp)-1
	return page.Charts{
		{Title: name + " as VMs join", X: x, Y: chart.Axis{Label: name}, Series: []chart.Series{linear, rate},
			Caption: "With all VMs at work the rate is " + unit.Percent(100*rate.Y[last]/linear.Y[last]) + " of linear."},
		latencyChart("Latency as VMs join", x, ramp, chart.LineDots),
	}
}

// fleetCharts sets each node and VM against the fleet.
func fleetCharts(row summary.Row) page.Charts {
	fleet, name := row.Rate()
	if fleet == nil || row.VMs < 2 {
		return nil
	}
	against := func(what string, x chart.Axis, samples []sample, style chart.Style) page.Charts {
		rates := plotted(samples, chart.Series{Color: chart.Blue, Style: style}, func(s sample) float64 { return s.rate() / float64(s.vms) })
		return page.Charts{
			{Title: "Each " + what + " against the fleet", X: x, Y: chart.Axis{Label: name + " for each VM"}, Series: []chart.Series{rates},
				Levels: []chart.Mark{{At: *fleet / float64(row.VMs), Label: "fleet mean", Color: chart.Ink}}},
			latencyChart("Each "+what+"'s latency", x, samples, chart.Dots),
		}
	}
	x, style, firstRank := chart.Axis{Label: "VMs, slowest first", Format: unit.Count}, chart.Dots, 1
	if row.VMs <= 10 && len(row.ByVM) == row.VMs {
		x, style, firstRank = chart.Axis{Categories: each(row.ByVM, func(vm summary.VM) string { return vm.VM })}, chart.Bars, 0
	}
	var vms, nodes []sample
	for i, vm := range row.ByVM {
		if i >= len(row.ByVM)/2 {
			i += row.VMs - len(row.ByVM)
		}
		vms = append(vms, sample{float64(firstRank + i), 1, vm.Figures})
	}
	charts := against("VM", x, vms, style)
	charts[0].Caption = when(len(row.ByVM) < row.VMs, "Only the slowest and the fastest VMs are kept.")
	if len(row.ByNode) > 1 && len(row.ByNode) < row.VMs {
		for i, n := range row.ByNode {
			nodes = append(nodes, sample{float64(i), n.VMs, n.Figures})
		}
		charts = append(charts, against("node", chart.Axis{Categories: each(row.ByNode, func(n summary.Node) string { return n.Node })}, nodes, chart.Bars)...)
	}
	return charts
}
