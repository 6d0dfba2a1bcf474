package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hcilab/internal/figure"
	"hcilab/internal/plan"
)

// Headline is the figures that a blueprint asks to see first, for all the loads that ask for the same ones.
type Headline struct {
	// Figures has the names as the blueprint wrote them.
	Figures []string       `json:"figures"`
	Lines   []HeadlineLine `json:"lines"`
}

// HeadlineLine is one Point, or one period of it.
type HeadlineLine struct {
	PointName string `json:"point"`
	// Load is "<phase>[/<part>]/<entry>".
	Load   string            `json:"load"`
	Values map[string]string `json:"values,omitempty"`
	// Period names the time before or after a late load or an action, and Side the VMs, as in an Impact.
	Period  string `json:"period,omitempty"`
	Side    string `json:"side,omitempty"`
	Repeats int    `json:"repeats"`
	// Figures leaves out those that are not known.
	Figures map[string]HeadlineFigure `json:"figures"`
	// Baseline says that other lines' gains are measured against this one.
	Baseline bool `json:"baseline,omitempty"`

	Point *Point `json:"-"`
	views []View // one for each repeat
}

// HeadlineFigure is a figure's mean over the repeats.
type HeadlineFigure struct {
	// Mean is nil if NotReached.
	Mean *Estimate `json:"mean"`
	// Unit is set for a rate and for a metric.
	Unit string `json:"unit,omitempty"`
	// NotReached says that the moment which the figure times did not come in some repeat.
	NotReached bool `json:"not_reached,omitempty"`
	// UpperBound marks a percentile that is known only as a bucket. It has no gain.
	UpperBound bool `json:"upper_bound,omitempty"`
	// Gain is the change from the line's baseline, in percent.
	Gain *Estimate `json:"gain_percent,omitempty"`
}

// Names of the period ahead of a step's first action or late load, and of all the periods together.
const (
	before     = "before"
	throughout = "throughout"
)

// periods gives the views of a row in order of time, each with its period and side.
func (s *Summary) periods(row *Row, each func(period, side string, v View)) {
	views := s.Views(row)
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

// headlines needs the summary's points and sweeps.
func headlines(s *Summary) (all []Headline) {
	for i := range s.Points {
		pt := &s.Points[i]
		step := s.Plan.Steps[pt.Rows[0].StepIndex]
		entry := step.Run[slices.IndexFunc(step.Run, func(e plan.Entry) bool { return e.Name == pt.Rows[0].Entry })]
		if len(entry.Headline) == 0 {
			continue
		}
		at := slices.IndexFunc(all, func(h Headline) bool { return slices.Equal(h.Figures, entry.Headline) })
		if at < 0 {
			at, all = len(all), append(all, Headline{Figures: entry.Headline})
		}
		var lines []HeadlineLine
		for _, row := range pt.Rows {
			s.periods(row, func(period, side string, v View) {
				k := slices.IndexFunc(lines, func(l HeadlineLine) bool { return l.Period == period && l.Side == side })
				if k < 0 {
					k, lines = len(lines), append(lines, HeadlineLine{
						PointName: pt.Name, Load: loadName(step, entry.Name), Values: pt.Values, Period: period, Side: side, Point: pt,
					})
				}
				lines[k].views = append(lines[k].views, v)
			})
		}
		all[at].Lines = append(all[at].Lines, lines...)
	}
	for i := range all {
		all[i].fill()
	}
	return all
}

func loadName(step plan.Step, entry string) string {
	return plan.Step{Phase: step.Phase, Part: step.Part}.Point() + "/" + entry
}

func (h *Headline) fill() {
	// Each load's lines stand together, in the order in which the loads began.
	order := map[string]int{}
	for i, l := range slices.Backward(h.Lines) {
		order[l.Load] = i
	}
	slices.SortStableFunc(h.Lines, func(a, b HeadlineLine) int { return order[a.Load] - order[b.Load] })
	type key struct{ point, period, side string }
	lines := map[key]*HeadlineLine{}
	for i, l := range h.Lines {
		lines[key{l.PointName, l.Period, l.Side}] = &h.Lines[i]
	}
	for i := range h.Lines {
		l := &h.Lines[i]
		var base *HeadlineLine
		if l.Point.Gain != nil {
			base = lines[key{l.Point.Gain.Baseline, l.Period, l.Side}]
		} else if earlier := lines[key{l.PointName, before, l.Side}]; earlier != nil && earlier != l && len(l.Values) == 0 && sameVMs(earlier, l) {
			base = earlier
		}
		l.Repeats, l.Figures = len(l.views), map[string]HeadlineFigure{}
		for _, name := range h.Figures {
			fig, ok := figure.Find(name)
			// The line for all the periods has only what none of them has.
			if !ok || (l.Period == throughout && (fig.Of != figure.Load || fig.Calm)) {
				continue
			}
			samples, f := l.read(fig)
			if f.Mean == nil && !f.NotReached {
				continue
			}
			if base != nil {
				theirs, b := base.read(fig)
				if !f.UpperBound && !b.UpperBound {
					f.Gain = gain(fig, theirs, samples)
					base.Baseline = base.Baseline || f.Gain != nil
				}
			}
			l.Figures[name] = f
		}
	}
	h.Lines = slices.DeleteFunc(h.Lines, func(l HeadlineLine) bool {
		return (l.Period == before || l.Period == throughout) && len(l.Figures) == 0
	})
}

// sameVMs reports whether an action's side is the one that an earlier line shows: it then did the same work before.
func sameVMs(earlier, l *HeadlineLine) bool {
	was, x := earlier.views[0], l.views[0].impact
	return x == nil || (x.Before != nil && x.Before.VMs == was.vms && x.Before.Ops == was.work.Ops)
}

// read gives a figure of each repeat, and their mean. If a repeat lacks it there is none: the mean of the rest would be biased.
func (l *HeadlineLine) read(fig figure.Figure) (samples []float64, f HeadlineFigure) {
	for _, v := range l.views {
		r := v.Read(fig)
		if f.NotReached = f.NotReached || r.NotReached; r.Value != nil {
			samples, f.Unit, f.UpperBound = append(samples, *r.Value), r.Unit, f.UpperBound || r.Bucket != nil
		}
	}
	if len(samples) < len(l.views) {
		return nil, f
	}
	// A share of linear is of the mean rates, and so the same in every repeat.
	f.Mean = mean(samples, !f.UpperBound && fig.Name != "linear_percent")
	return samples, f
}

// Variables lists the swept names of the lines, with the one that changes slowest first.
func (h Headline) Variables() []string {
	names := map[string]string{}
	for _, l := range h.Lines {
		maps.Copy(names, l.Values)
	}
	changes := map[string]int{}
	for name := range names {
		for i := 1; i < len(h.Lines); i++ {
			if h.Lines[i].Values[name] != h.Lines[i-1].Values[name] {
				changes[name]++
			}
		}
	}
	return slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(changes[a]-changes[b], cmp.Compare(a, b)) })
}
