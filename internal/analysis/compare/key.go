package compare

import (
	"cmp"
	"slices"
	"strings"

	"hcilab/internal/action"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

// Key is a figure that answers a blueprint's question.
type Key struct {
	Subject
	// Title says in words what it is. Unit is set for a rate and for a script's metric.
	Title string `json:"title"`
	Unit  string `json:"unit,omitempty"`
}

const blocksLost = "mismatched"

// Keys gives a run's searches, its headline figures or else each load's rate and latency, the
// times to recover, and the data lost. brief keeps to a few figures, and to three values of a sweep.
func Keys(run *summary.Summary, brief bool) (keys []Key) {
	for _, s := range run.Searches {
		title := "Most " + s.Unit
		if len(s.Hold) > 0 {
			title += " with " + strings.Join(lists.Map(s.Hold, func(b summary.Bound) string { return b.Text }), " and ")
		}
		keys = append(keys, Key{Subject{Result: s.Point, Metric: "fleet_rate"}, title + at(s.Values), s.Unit})
	}
	rows := run.Leading()
	for _, load := range lists.Groups(rows, func(row *summary.Row) string { return run.Setup.Steps[row.StepIndex].Phase + "/" + row.Entry }) {
		most := 2
		if n := len(load); brief && n > 3 {
			load, most = []*summary.Row{load[0], load[n/2], load[n-1]}, 1
		}
		for _, row := range load {
			own := ofRow(run, row)
			if brief && len(row.Impacts) == 0 {
				own = own[:min(most, len(own))]
			}
			keys = append(keys, own...)
		}
	}
	for _, step := range run.Steps {
		for _, a := range step.Actions {
			if a.ReadyS != nil {
				keys = append(keys, Key{Subject: Subject{Result: stepPoint(step.Name), Action: a.Series(), Metric: "time_to_cluster_ready_s"}, Title: "Time to cluster ready after " + a.Told(false)})
			}
		}
	}
	for _, row := range run.Results {
		if row.Verified != nil {
			keys = append(keys, Key{Subject: Subject{Result: row.Point, Metric: blocksLost}, Title: "Blocks lost or changed" + in(run, &row)})
		}
	}
	return lists.Map(lists.Groups(keys, func(k Key) Subject { return k.Subject }), func(same []Key) Key { return same[0] })
}

// at gives a sweep's values, after a title.
func at(values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	return ", at " + summary.Pairs(values)
}

// in names a row's load, as far as it takes to tell it from the run's others.
func in(run *summary.Summary, row *summary.Row) string {
	phase, _, _ := strings.Cut(strings.TrimSuffix(row.Point, "/"+row.Entry), "[")
	name := row.Entry
	if slices.ContainsFunc(run.Results, func(o summary.Row) bool {
		return o.Entry == row.Entry && !strings.HasPrefix(o.Point, phase+"/") && !strings.HasPrefix(o.Point, phase+"[")
	}) {
		name = phase + "/" + name
	}
	return " (" + name + at(row.Values) + ")"
}

// ofRow gives the figures of a load that have a better way, each for the time that the blueprint asks about.
func ofRow(run *summary.Summary, row *summary.Row) (keys []Key) {
	views := run.Views(row)
	for _, name := range run.Asked(row) {
		if name == "rate" {
			name = cmp.Or(row.RateFigure, name)
		}
		f, ok := figure.Find(name)
		if _, own := f.Metric(); !ok || (f.Better == figure.Neither && !own) || f.Of == figure.Action || name == blocksLost {
			continue
		}
		key, view := Key{Subject: Subject{Result: row.Point, Metric: cmp.Or(f.LoadName, f.Name)}, Title: f.Label}, views[0]
		if f.Of.Has(figure.Work|figure.Impact) && len(views) > 1 {
			view = telling(views[1:], f)
			key.Action, key.VMs, key.Metric = view.Action.Series(), view.Side, f.Name
			key.Title += map[string]string{summary.Affected: " of the affected VMs", summary.Others: " of the other VMs"}[view.Side] + " after " + view.Action.Told(false)
		} else if f.Of == figure.Work && len(row.Joins) > 0 {
			key.With = strings.Join(row.Joins[len(row.Joins)-1].Entries, " and ")
			key.Title += " beside " + key.With
		}
		if r := view.Read(f); r.Value != nil || r.NotReached || r.Moot {
			key.Title, key.Unit = capital(key.Title)+in(run, row), r.Unit
			keys = append(keys, key)
		}
	}
	return keys
}

// capital leaves a percentile's name alone.
func capital(text string) string {
	if text[0] == 'p' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// telling picks the action and the side that say most about the cluster. That VMs without power stall says nothing: so it
// takes the survivors of a cut and, for those that went down, the last action before they came back.
func telling(views []summary.View, f figure.Figure) summary.View {
	first := lists.Where(views, func(v summary.View) bool { return v.Action.Name == views[0].Action.Name })
	side := func(name string) int {
		return slices.IndexFunc(first, func(v summary.View) bool { return v.Side == name })
	}
	if !action.Of(first[0].Action.Do).Has(action.CutsPower | action.PowersOn) {
		return first[max(side(summary.Affected), 0)]
	}
	if i := side(summary.Others); i >= 0 && (f.Moot == nil || len(first) == 1) {
		return first[i]
	}
	down := first[side(summary.Affected)]
	for _, v := range views {
		if v.Side == summary.Affected && summary.Value(v.Impact.FirstIOS) < summary.Value(down.Impact.FirstIOS) {
			down = v
		}
	}
	return down
}

// History gives a key in each run, or NaN where the run lacks it, and the way in which it is better.
func History(runs []*summary.Summary, key Subject) (values []float64, better figure.Better) {
	for _, run := range runs {
		x := sampleKey([]*summary.Summary{run}, key)
		if values = append(values, summary.Value(nil)); x != nil {
			values[len(values)-1], better = x.high.Mean(), x.figure.Better
		}
	}
	return values, better
}

// sampleKey is nil if the runs lack the figure.
func sampleKey(runs []*summary.Summary, key Subject) *samples {
	s := &sampler{asked: []figure.Figure{key.Figure()}, periods: true}
	return s.take(runs, func(result string) bool { return result == key.Result }).samples[key]
}

// Chosen gives the keys that some options name in a run, in place of its own.
func Chosen(run *summary.Summary, o Options) ([]Key, error) {
	asked, err := o.figures()
	if err != nil {
		return nil, err
	}
	keeps := func(result string) bool {
		return len(o.Only) == 0 || slices.ContainsFunc(o.Only, func(text string) bool { return strings.Contains(result, text) })
	}
	if asked == nil {
		return lists.Where(Keys(run, false), func(k Key) bool { return keeps(k.Result) }), nil
	}
	return lists.Map(sample([]*summary.Summary{run}, asked, keeps, false).order, func(s Subject) Key {
		return Key{Subject: s, Title: capital((&Change{Subject: s}).Label()) + " (" + s.Result + ")"}
	}), nil
}
