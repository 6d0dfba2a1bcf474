package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
)

// resultsTable has a line for each row, with its parts under it. Roles and
// directions come only with split; jobs that took turns always do, as do flushes and a service time that differs.
func resultsTable(rows []summary.Row, split bool) page.Table {
	t := page.Table{Head: figureHead("Result", "VMs")}
	for _, row := range rows {
		name := row.Name + when(row.Partial, " (partial)")
		vms := strconv.Itoa(row.VMs) + when(row.VMs < row.VMsPlanned, " of "+strconv.Itoa(row.VMsPlanned))
		t.Add(when(row.Partial, page.Warn), figureCells(row.Figures, name, vms)...)
		minor := func(name string, f summary.Figures) { t.Add(page.Minor, figureCells(f, name, "")...) }
		// These have no rate of their own.
		times := func(name string, l summary.Latency) {
			t.Add(page.Minor, slices.Concat([]string{name, "", "", ""}, latencyCells(l))...)
		}
		if waited(row.Figures) {
			times("service time", row.Service)
		}
		if row.Flush != nil {
			times("flushes", *row.Flush)
		}
		for _, job := range jobsInTurn(row) {
			if part := row.ByJob[job]; part.Window != nil {
				minor("job "+job, part.Figures)
			}
		}
		if split {
			for _, direction := range several(row.ByDirection) {
				minor(direction, row.ByDirection[direction])
			}
			for _, role := range several(row.ByRole) {
				minor(role+" disks", row.ByRole[role].Figures)
			}
		}
	}
	return t
}

func jobsInTurn(row summary.Row) []string {
	from := func(job string) float64 { return cmp.Or(row.ByJob[job].Window, &summary.Window{}).FromS }
	jobs := keys(row.ByJob)
	slices.SortStableFunc(jobs, func(a, b string) int { return cmp.Compare(from(a), from(b)) })
	return jobs
}

// pointsTable has the points that were repeated or have a baseline.
func pointsTable(points []summary.Point) page.Table {
	t := page.Table{Head: []string{"Result", "Repeats", "Rate", "Mean ms", "p99 ms"}}
	gains := slices.ContainsFunc(points, func(p summary.Point) bool { return p.Gain != nil })
	if gains {
		t.Head = append(t.Head, "Gain in rate")
	}
	for _, p := range points {
		isBaseline := slices.ContainsFunc(points, func(o summary.Point) bool { return o.Gain != nil && o.Gain.Baseline == p.Name })
		if p.Repeats < 2 && p.Gain == nil && !isBaseline {
			continue
		}
		cells := []string{p.Name, strconv.Itoa(p.Repeats), estimateText(p.Rate, unit.Count) + " " + p.Unit, estimateText(p.MeanMs, unit.Count), p99Text(&p, unit.Count)}
		switch {
		case p.Gain != nil:
			cells = append(cells, estimateText(p.Gain.Rate, unit.Change))
		case isBaseline:
			cells = append(cells, "baseline")
		case gains:
			cells = append(cells, "")
		}
		t.Add("", cells...)
	}
	return t
}

func p99Text(p *summary.Point, format func(float64) string) string {
	return when(p.P99UpperBound, "≤ ") + estimateText(p.P99Ms, format)
}

// briefP99 leaves out the interval, but for that of an upper bound.
func briefP99(p *summary.Point, format func(float64) string) string {
	if p.P99UpperBound {
		return p99Text(p, format)
	}
	return format(mid(p.P99Ms))
}

const pointsHint = "Means over the repeats, with 95% intervals."

// metricsTable has the figures that scripts and tools report under their own names.
func metricsTable(rows []summary.Row) page.Table {
	t := page.Table{Head: []string{"Result", "Metric", "VMs", "Mean", "Sum over VMs", "Least", "Most"}, Left: 2}
	for _, row := range rows {
		for _, m := range row.Metrics {
			name := m.Name + when(m.Unit != "", " ("+m.Unit+")")
			t.Add("", row.Name, name, strconv.Itoa(m.VMs), unit.Count(m.Mean), unit.Count(m.Sum), unit.Count(m.Min), unit.Count(m.Max))
		}
	}
	return t
}

// timesTable has the rows that finished their work or settled, as asked for.
func timesTable(rows []summary.Row) page.Table {
	t := page.Table{Head: []string{"Result", "Time to finish", "Time to steady state"}}
	for _, row := range rows {
		if row.FinishS != nil || (row.SteadyS != nil && *row.SteadyS > 0) {
			t.Add("", row.Name, unit.Of(unit.Seconds, row.FinishS), unit.Of(unit.Seconds, row.SteadyS))
		}
	}
	return t
}

func change(before, after *float64) string {
	if before == nil || after == nil || *before == 0 {
		return unit.Unknown
	}
	return unit.Change(100 * (*after / *before - 1))
}

// joinsTable has each load before and after a later one began.
func joinsTable(rows []summary.Row) page.Table {
	t := page.Table{Head: []string{"Result", "Time", "Rate", "Throughput", "Mean ms", "p99 ms"}, Left: 2}
	for _, row := range rows {
		for _, j := range row.Joins {
			for i, p := range []summary.Period{j.Before, j.After} {
				t.Add("", row.Name+[]string{" before ", " with "}[i]+strings.Join(j.Entries, " and "), windowText(p.Window), rateText(p.Figures),
					unit.Of(unit.BytesPerS, p.BytesPerS), unit.Of(unit.Count, p.Latency.Mean), unit.Of(unit.Count, p.Latency.P99))
			}
			t.Add(page.Minor, "change", "", change(rateOf(j.Before.Figures), rateOf(j.After.Figures)), change(j.Before.BytesPerS, j.After.BytesPerS),
				change(j.Before.Latency.Mean, j.After.Latency.Mean), change(j.Before.Latency.P99, j.After.Latency.P99))
		}
	}
	return t
}

// titled is a table that follows the results, in every format that has tables.
type titled struct {
	title, hint string
	page.Table
}

func furtherTables(s *summary.Summary) []titled {
	return slices.DeleteFunc([]titled{
		{"Actions", actionsHint, actionsTable(s.Steps)},
		{"What the actions did", impactsHint, impactsTable(s.Results)},
		{"Data read back", verifiedHint, verifiedTable(s.Results)},
		{"Repeats and gains", pointsHint, pointsTable(s.Points)},
		{"Before and after a load joined", "", joinsTable(s.Results)},
		{"Times", "", timesTable(s.Results)},
		{"Metrics", "", metricsTable(s.Results)},
	}, func(t titled) bool { return len(t.Rows) == 0 })
}

func expectationsTable(s *summary.Summary, all []summary.Expectation) page.Table {
	t := page.Table{Head: []string{"Verdict", "Result", "Bound on each VM", "Seen"}, Left: 4}
	for _, e := range all {
		t.Add(when(s.Fails(e), page.Bad), e.Verdict, e.Result, e.Text, e.Detail)
	}
	return t
}
