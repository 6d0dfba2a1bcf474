package summary

import (
	"cmp"
	"maps"
	"slices"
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
