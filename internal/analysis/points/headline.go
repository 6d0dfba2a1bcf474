package points

import (
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
)

// Names of the period ahead of a step's first action or late load, and of all the periods together.
const (
	before     = "before"
	throughout = "throughout"
)

// periods gives the views of a row in order of time, each with its period and side.
func periods(row *summary.Row, views []summary.View, each func(period, side string, v summary.View)) {
	for i, j := range row.Joins {
		if i == 0 {
			each(before, "", j.Before.View(j.Before.VMs))
		}
		each("with "+strings.Join(j.Entries, " and "), "", j.After.View(j.After.VMs))
	}
	// Which VMs are affected can differ from one action to the next, so each side has the first `before` that it was given.
	had := map[string]bool{}
	for _, x := range row.Impacts {
		if x.Before != nil && !had[x.Side] {
			had[x.Side] = true
			each(before, x.Side, x.Before.View(x.Before.VMs))
		}
	}
	for _, v := range views[1:] {
		each("after "+v.Action.Name, v.Side, v)
	}
	if len(row.Joins)+len(row.Impacts) == 0 {
		each("", "", views[0])
	} else {
		each(throughout, "", views[0])
	}
}

// line is a HeadlineLine with what its figures are read from.
type line struct {
	summary.HeadlineLine
	views []summary.View // one for each repeat
	gain  *summary.Gain  // its point's
}

// Headlines gathers the points whose loads ask for one.
func Headlines(points []*Point, views func(*summary.Row) []summary.View) (all []summary.Headline) {
	linesOf := map[int][]line{}
	for _, pt := range points {
		entry := pt.step.Run[slices.IndexFunc(pt.step.Run, func(e plan.Entry) bool { return e.Name == pt.rows[0].Entry })]
		if len(entry.Headline) == 0 {
			continue
		}
		at := slices.IndexFunc(all, func(h summary.Headline) bool { return slices.Equal(h.Figures, entry.Headline) })
		if at < 0 {
			at, all = len(all), append(all, summary.Headline{Figures: entry.Headline})
		}
		var lines []line
		for _, row := range pt.rows {
			periods(row, views(row), func(period, side string, v summary.View) {
				k := slices.IndexFunc(lines, func(l line) bool { return l.Period == period && l.Side == side })
				if k < 0 {
					k, lines = len(lines), append(lines, line{HeadlineLine: summary.HeadlineLine{
						PointName: pt.Name, Load: pt.load(), Values: pt.Values, Period: period, Side: side,
					}, gain: pt.Gain})
				}
				lines[k].views = append(lines[k].views, v)
			})
		}
		linesOf[at] = append(linesOf[at], lines...)
	}
	for i := range all {
		fillHeadline(&all[i], linesOf[i])
	}
	return all
}

func fillHeadline(h *summary.Headline, all []line) {
	// Each load's lines stand together, in the order in which the loads began.
	all = slices.Concat(lists.Groups(all, func(l line) string { return l.Load })...)
	type key struct{ point, period, side string }
	lines := map[key]*line{}
	for i, l := range all {
		lines[key{l.PointName, l.Period, l.Side}] = &all[i]
	}
	for i := range all {
		l := &all[i]
		var base *line
		if l.gain != nil {
			base = lines[key{l.gain.Baseline, l.Period, l.Side}]
		} else if earlier := lines[key{l.PointName, before, l.Side}]; earlier != nil && earlier != l && len(l.Values) == 0 && sameVMs(earlier, l) {
			base = earlier
		}
		l.Repeats, l.Figures = len(l.views), map[string]summary.HeadlineFigure{}
		for _, name := range h.Figures {
			fig, ok := figure.Find(name)
			// The line for all the periods has only what none of them has.
			if !ok || (l.Period == throughout && (fig.Of != figure.Load || fig.Calm)) {
				continue
			}
			f := read(fig, l.views)
			if f.Mean == nil && !f.NotReached {
				continue
			}
			if base != nil {
				f.Gain = f.gain(base.views)
				base.Baseline = base.Baseline || f.Gain != nil
			}
			l.Figures[name] = f.HeadlineFigure
		}
	}
	h.Lines = []summary.HeadlineLine{}
	for _, l := range all {
		if len(l.Figures) > 0 || (l.Period != before && l.Period != throughout) {
			h.Lines = append(h.Lines, l.HeadlineLine)
		}
	}
}

// sameVMs reports whether an action's side is the one that an earlier line shows: it then did the same work before.
func sameVMs(earlier, l *line) bool {
	was, x := earlier.views[0], l.views[0].Impact
	return x == nil || (x.Before != nil && x.Before.VMs == was.VMs && x.Before.Ops == was.Work.Ops)
}
