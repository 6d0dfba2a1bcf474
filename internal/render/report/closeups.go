package report

import (
	"slices"
	"strconv"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

// closeUpBlocks has the time around each action, for each load of its step. The loads that the question is about come first, and are open.
func closeUpBlocks(s *summary.Summary) []page.Block {
	type closeUp struct {
		row   *summary.Row
		views []summary.View // one for each side
	}
	var all []closeUp
	rows := s.Leading()
	leading := len(rows)
	for i := range s.Results {
		if !slices.Contains(rows, &s.Results[i]) {
			rows = append(rows, &s.Results[i])
		}
	}
	for _, row := range rows {
		for _, v := range s.Views(row)[1:] {
			if n := len(all); v.Impact.CloseUp == nil {
				continue
			} else if n == 0 || all[n-1].row != row || all[n-1].views[0].Action.Name != v.Action.Name {
				all = append(all, closeUp{row: row})
			}
			all[len(all)-1].views = append(all[len(all)-1].views, v)
		}
	}
	blocks, left := within(sweepsBudget, upTo(len(all)), func(i int) page.Block {
		row, a := all[i].row, all[i].views[0].Action
		return page.Details{
			Title: "When " + a.Told(true), Aside: a.Name + ", in " + row.Name, Open: i < 4 && slices.Index(rows, row) < max(leading, 1),
			Blocks: []page.Block{closeUpCharts(s, row, all[i].views)},
		}
	})
	return andMore(blocks, left, "close-up")
}

// closeUpCharts counts time from the action.
func closeUpCharts(s *summary.Summary, row *summary.Row, views []summary.View) page.Charts {
	a := views[0].Action
	began := summary.OrZero(a.BeganS)
	var rates, latencies []chart.Series
	for _, v := range views {
		c := v.Impact.CloseUp
		name, color := strconv.Itoa(v.VMs)+" affected", chart.Orange
		if v.Side == summary.Others {
			name, color = strconv.Itoa(v.VMs)+" not affected", chart.Blue
		}
		since := each(c.Seconds, func(s float64) float64 { return s - began })
		rates, latencies = append(rates, chart.Series{Name: name, X: since, Y: c.Rate, Color: color}), append(latencies, chart.Series{Name: name, X: since, Y: c.MeanMs, Color: color})
	}
	var marks []chart.Mark
	for _, m := range startMarks(s, s.StepOf(row)) {
		m.At -= began
		marks = append(marks, m)
	}
	x := chart.TimeAxis("Time since " + a.Name + " began")
	return page.Charts{
		{Title: row.RateUnit() + " of the mean VM", X: x, Y: chart.Axis{Label: row.RateUnit(), Format: unit.Count}, Series: rates, Marks: marks},
		{Title: "Mean latency", X: x, Y: latencyAxis(latencies), Series: latencies, Marks: marks},
	}
}

// heatMap is a load's VMs over its step.
func (c stepCharts) heatMap(row summary.Row) chart.Heat {
	h := row.Heat
	heat := chart.Heat{Title: row.RateUnit() + " of each VM, in " + row.Name, Unit: row.RateUnit(), Seconds: h.Seconds, BinS: h.BinS, Marks: startMarks(c.s, c.step)}
	for _, line := range h.Lines {
		heat.Lines = append(heat.Lines, chart.HeatLine{Name: line.VM + " on " + line.Node, Values: line.Rate})
	}
	heat.Caption = when(h.Lines[0].VMs > 1, "Each line has the slowest, at each time, of "+unit.Plural(h.Lines[0].VMs, "VM")+".")
	return heat
}
