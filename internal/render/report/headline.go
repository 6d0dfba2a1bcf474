package report

import (
	"cmp"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
)

// columnOf is a figure as a headline shows it, with the unit in its head if all lines share it. It is not ok for a chart's name.
func columnOf(h summary.Headline, name string) (c figure.Figure, sharedUnit, ok bool) {
	c, ok = figure.Find(name)
	units := map[string]bool{}
	for _, l := range h.Lines {
		if f, known := l.Figures[name]; known {
			units[f.Unit] = true
		}
	}
	if sharedUnit = len(units) == 1; sharedUnit && !units[""] {
		if u := keys(units)[0]; name == "rate" {
			c.Head = u
		} else {
			c.Head += " (" + u + ")"
		}
	}
	return c, sharedUnit, ok
}

// varies reports whether the lines differ in something.
func varies(h summary.Headline, of func(summary.HeadlineLine) string) bool {
	return slices.ContainsFunc(h.Lines, func(l summary.HeadlineLine) bool { return of(l) != of(h.Lines[0]) })
}

// headlineTable has a line for each point or period. Its first figure has its interval and gain.
func headlineTable(h summary.Headline) page.Table {
	var t page.Table
	add := func(head string, cell func(summary.HeadlineLine) string) { t.AddColumn(head, each(h.Lines, cell)) }
	load := func(l summary.HeadlineLine) string { return l.Load }
	periods := slices.ContainsFunc(h.Lines, func(l summary.HeadlineLine) bool { return l.Period != "" })
	if varies(h, load) || (len(h.Variables()) == 0 && !periods) {
		add("Load", load)
	}
	for _, variable := range h.Variables() {
		add(variable, func(l summary.HeadlineLine) string { return l.Values[variable] })
	}
	if periods {
		add("When", func(l summary.HeadlineLine) string { return l.Period })
	}
	if side := func(l summary.HeadlineLine) string { return l.Side }; varies(h, side) {
		add("Which VMs", side)
	}
	t.Left = len(t.Head)

	for _, name := range h.Figures {
		c, sharedUnit, ok := columnOf(h, name)
		if !ok {
			continue
		}
		first := len(t.Head) == t.Left
		add(c.Head, func(l summary.HeadlineLine) string { return headlineCell(l.Figures[name], c, first, !sharedUnit) })
		if first && slices.ContainsFunc(h.Lines, func(l summary.HeadlineLine) bool { return l.Figures[name].Gain != nil }) {
			add("Change", func(l summary.HeadlineLine) string {
				if l.Baseline {
					return "baseline"
				}
				return estimateText(l.Figures[name].Gain, unit.Change)
			})
		}
	}
	return t
}

func headlineCell(f summary.HeadlineFigure, c figure.Figure, withInterval, withUnit bool) string {
	switch {
	case f.NotReached:
		return notReached
	case f.Mean == nil:
		return unit.Unknown
	}
	text := c.Format(f.Mean.Value)
	if withInterval {
		text = estimateText(f.Mean, c.Format)
	}
	text = when(f.UpperBound, "≤ ") + text
	if withUnit {
		text = strings.TrimSpace(text + " " + f.Unit)
	}
	return text
}

// headlineHint says what the table covers, and gives the fits that it asks for.
func headlineHint(s *summary.Summary, h summary.Headline) string {
	var parts []string
	most := slices.MaxFunc(h.Lines, func(a, b summary.HeadlineLine) int { return cmp.Compare(a.Repeats, b.Repeats) })
	if most.Repeats > 1 {
		parts = append(parts, "Means of "+unit.Plural(most.Repeats, "repeat")+", with 95% intervals.")
	}
	if most.Repeats == 2 {
		parts = append(parts, "Two give very wide ones: use 3 or more.")
	}
	for _, name := range h.Figures {
		has := func(l summary.HeadlineLine) bool { _, ok := l.Figures[name]; return ok }
		if c, _, ok := columnOf(h, name); ok && !slices.ContainsFunc(h.Lines, has) {
			parts = append(parts, missingText(s, h, name, c.Head))
		}
	}
	if slices.ContainsFunc(h.Lines, func(l summary.HeadlineLine) bool { return l.Side != "" }) {
		parts = append(parts, "Times count from when each action began.")
	}
	if slices.Contains(h.Figures, figure.Scalability) {
		fitted := false
		for _, w := range sweepsOf(s, h) {
			if w.USL != nil {
				fitted, parts = true, append(append(parts, uslText(w.USL)), w.USL.Warnings...)
			}
		}
		if !fitted {
			parts = append(parts, "There is no scalability fit, which takes a sweep over four or more concurrencies.")
		}
	}
	return strings.Join(parts, " ")
}

// missingText accounts for a column without a value.
func missingText(s *summary.Summary, h summary.Headline, name, head string) string {
	if !strings.HasPrefix(name, figure.MetricPrefix) {
		return "This run has no figure for “" + head + "”."
	}
	reported := map[string]bool{}
	for _, row := range s.Results {
		if holds(h, row.Point) {
			for _, m := range row.Metrics {
				reported[m.Name] = true
			}
		}
	}
	return "No metric was reported as “" + head + "”; there was " + cmp.Or(unit.Names(keys(reported)), "none") + "."
}

func headlineTitle(h summary.Headline) string {
	if varies(h, func(l summary.HeadlineLine) string { return l.Load }) {
		return "Headline"
	}
	return "Headline: " + h.Lines[0].Load
}

// sweepsOf gives the sweeps whose points a headline holds.
func sweepsOf(s *summary.Summary, h summary.Headline) (all []sweep) {
	for _, w := range s.Sweeps {
		if holds(h, w.Values[0].PointName) {
			all = append(all, resolve(s, w))
		}
	}
	return all
}

func holds(h summary.Headline, point string) bool {
	return slices.ContainsFunc(h.Lines, func(l summary.HeadlineLine) bool { return l.PointName == point })
}

func headlineTables(s *summary.Summary) []titled {
	return each(s.Headlines, func(h summary.Headline) titled {
		return titled{headlineTitle(h), headlineHint(s, h), headlineTable(h)}
	})
}

// headlineBlocks sets each table beside its charts.
func headlineBlocks(s *summary.Summary) []page.Block {
	blocks, left := within(headlinesBudget, upTo(len(s.Headlines)), func(i int) page.Block {
		h := s.Headlines[i]
		return page.Beside{Title: headlineTitle(h), Blocks: append(bounded(headlineTable(h)), page.Hint(headlineHint(s, h))), Charts: headlineCharts(s, h)}
	})
	return andMore(blocks, left, "headline")
}
