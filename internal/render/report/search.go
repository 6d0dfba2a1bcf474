package report

import (
	"cmp"
	"slices"
	"strconv"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/chart"
	"hcilab/internal/render/page"
)

const trialsHint = "Rates are for all VMs together. A trial holds if the fleet delivers its rate, and keeps the bounds."

func trialsTable(x summary.Search) page.Table {
	t := page.Table{Head: []string{"Trial", "Verdict", "Asked " + x.Unit, "Delivered"}, Left: 2}
	for _, bound := range x.Hold {
		t.Head = append(t.Head, figure.Named(bound.Metric).Head)
	}
	for i, trial := range x.Trials {
		verdict := trial.Verdict + when(trial.EndedEarly, ", ended early") + when(trial.Verdict == summary.Void, ": "+trial.Why)
		cells := []string{strconv.Itoa(i + 1), verdict, unit.Count(trial.FleetRate), unit.Of(unit.Count, trial.Delivered)}
		for k, bound := range x.Hold {
			cells = append(cells, figure.Named(bound.Metric).Format(trial.Figures[k]))
		}
		t.Add(when(trial.Verdict == summary.Held && trial.Rate == summary.Value(x.Rate), page.Good), cells...)
	}
	return t
}

func trialsTables(s *summary.Summary) []titled {
	return each(s.Searches, func(x summary.Search) titled { return titled{"Search: " + x.Name, trialsHint, trialsTable(x)} })
}

// searchCharts draws each bound's figure against the load, or the p99 or mean latency if there is no bound.
func searchCharts(s *summary.Summary, x summary.Search) (charts page.Charts) {
	for k, bound := range x.Hold {
		c := curve(x, figure.Named(bound.Metric), func(t summary.Trial) float64 { return t.Figures[k] })
		c.Levels = []chart.Mark{{At: *cmp.Or(bound.Max, bound.Min), Label: bound.Text, Color: chart.Red}}
		charts = append(charts, c)
	}
	if len(charts) == 0 {
		charts = append(charts, curve(x, figure.Named("mean_ms"), func(t summary.Trial) float64 {
			return summary.Value(s.Results[slices.IndexFunc(s.Results, func(row summary.Row) bool { return row.Name == t.Result })].Latency.Mean)
		}))
	}
	return charts
}

func curve(x summary.Search, f figure.Figure, of func(summary.Trial) float64) chart.Chart {
	trials := slices.DeleteFunc(slices.Clone(x.Trials), func(t summary.Trial) bool { return t.Verdict == summary.Void })
	slices.SortStableFunc(trials, func(a, b summary.Trial) int { return cmp.Compare(a.Rate, b.Rate) })
	line := chart.Series{Color: chart.Grey, Quiet: true}
	dots := map[string]*chart.Series{
		summary.Held:   {Name: "held", Color: chart.Green, Style: chart.Dots},
		summary.Missed: {Name: "missed", Color: chart.Orange, Style: chart.Dots},
	}
	for _, t := range trials {
		line.Add(t.FleetRate, of(t))
		dots[t.Verdict].Add(t.FleetRate, of(t))
	}
	c := chart.Chart{
		Title: f.Head + " against load", Series: []chart.Series{line, *dots[summary.Held], *dots[summary.Missed]},
		X: chart.Axis{Label: x.Unit + " asked of the fleet", Format: unit.Count, Log: len(trials) > 0 && line.X[len(trials)-1] > 8*line.X[0]},
		Y: chart.Axis{Label: f.Label, Format: f.Format, Log: f.Unit == figure.Ms},
	}
	if x.FleetRate != nil {
		c.Marks = []chart.Mark{{At: *x.FleetRate, Label: unit.Count(*x.FleetRate) + " " + x.Unit, Color: chart.Green}}
	}
	return c
}

func searchBlocks(s *summary.Summary) []page.Block {
	blocks, left := within(headlinesBudget, upTo(len(s.Searches)), func(i int) page.Block {
		x := s.Searches[i]
		return page.Beside{Title: "Search: " + x.Name, Blocks: []page.Block{trialsTable(x), page.Hint(trialsHint)}, Charts: searchCharts(s, x), ChartsFirst: true}
	})
	return andMore(blocks, left, "search result")
}
