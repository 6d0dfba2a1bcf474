package report

import (
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

func latencyChart(title string, x chart.Axis, xs []float64, latencies []summary.Latency, style chart.Style) chart.Chart {
	series := []chart.Series{{Name: "mean", X: xs, Color: meanColor, Style: style}, {Name: "p99", X: xs, Color: p99Color, Style: style}}
	for _, l := range latencies {
		series[0].Y, series[1].Y = append(series[0].Y, summary.Value(l.Mean)), append(series[1].Y, summary.Value(l.P99))
	}
	return chart.Chart{Title: title, X: x, Y: latencyAxis(series), Series: series}
}

// rampCharts shows a staggered start as a sweep over the number of VMs.
func rampCharts(row summary.Row) page.Charts {
	if len(row.Ramp) == 0 {
		return nil
	}
	name := row.RateUnit()
	rate := chart.Series{Name: "measured", Color: chart.Blue, Style: chart.LineDots}
	linear := chart.Series{Name: "linear", Color: chart.Grey, Style: chart.Dashed}
	var latencies []summary.Latency
	first, _ := row.Ramp[0].Rate()
	var xs []float64
	for _, p := range row.Ramp {
		r, _ := p.Rate()
		xs, rate.Y = append(xs, float64(p.VMs)), append(rate.Y, summary.Value(r))
		linear.Y = append(linear.Y, summary.Value(first)*float64(p.VMs)/float64(row.Ramp[0].VMs))
		latencies = append(latencies, p.Latency)
	}
	rate.X, linear.X = xs, xs
	x, last := chart.Axis{Label: "VMs at work", Format: unit.Count, At: xs}, len(xs)-1
	return page.Charts{
		{Title: name + " as VMs join", X: x, Y: chart.Axis{Label: name}, Series: []chart.Series{linear, rate},
			Caption: "With all VMs at work the rate is " + unit.Percent(100*rate.Y[last]/linear.Y[last]) + " of linear."},
		latencyChart("Latency as VMs join", x, xs, latencies, chart.LineDots),
	}
}

// fleetCharts sets each node and VM against the fleet.
func fleetCharts(row summary.Row) page.Charts {
	fleet, name := row.Rate()
	if fleet == nil || row.VMs < 2 {
		return nil
	}
	y, level := chart.Axis{Label: name + " for each VM"}, []chart.Mark{{At: *fleet / float64(row.VMs), Label: "fleet mean", Color: chart.Ink}}
	vms := chart.Chart{Title: "Each VM against the fleet", Y: y, Levels: level, Series: []chart.Series{{Color: chart.Blue, Style: chart.Bars}}}
	var latencies []summary.Latency
	named := row.VMs <= 10 && len(row.ByVM) == row.VMs
	for i, vm := range row.ByVM {
		rate, _ := vm.Rate()
		rank := i
		if i >= len(row.ByVM)/2 {
			rank += row.VMs - len(row.ByVM)
		}
		if named {
			vms.X.Categories = append(vms.X.Categories, vm.VM)
		} else {
			rank++
			vms.X, vms.Series[0].Style = chart.Axis{Label: "VMs, slowest first", Format: unit.Count}, chart.Dots
		}
		vms.Series[0].X, vms.Series[0].Y = append(vms.Series[0].X, float64(rank)), append(vms.Series[0].Y, summary.Value(rate))
		latencies = append(latencies, vm.Latency)
	}
	if len(row.ByVM) < row.VMs {
		vms.Caption = "Only the slowest and the fastest VMs are kept."
	}
	charts := page.Charts{vms, latencyChart("Each VM's latency", vms.X, vms.Series[0].X, latencies, chart.Dots)}
	if len(row.ByNode) > 1 && len(row.ByNode) < row.VMs {
		nodes := chart.Chart{Title: "Each node against the fleet", Y: y, Levels: level, Series: []chart.Series{{Color: chart.Blue, Style: chart.Bars}}}
		for i, n := range row.ByNode {
			rate, _ := n.Rate()
			nodes.X.Categories = append(nodes.X.Categories, n.Node)
			nodes.Series[0].X, nodes.Series[0].Y = append(nodes.Series[0].X, float64(i)), append(nodes.Series[0].Y, summary.Value(rate)/float64(n.VMs))
		}
		var latencies []summary.Latency
		for _, n := range row.ByNode {
			latencies = append(latencies, n.Latency)
		}
		charts = append(charts, nodes, latencyChart("Each node's latency", nodes.X, nodes.Series[0].X, latencies, chart.Dots))
	}
	return charts
}
