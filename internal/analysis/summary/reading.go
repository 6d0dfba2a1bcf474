package summary

import (
	"cmp"
	"math"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/figure"
)

// Reading is one figure of one View.
type Reading struct {
	// Value is nil if the figure is not known, or for one of the reasons below.
	Value *float64
	// Unit is set for a rate and for a metric.
	Unit string
	// Bucket is set for a percentile that is known only as one. Value is then its upper bound.
	Bucket *Range
	// NotReached says that the moment which the figure times had not come when the load ended, after AtLeast.
	NotReached bool
	AtLeast    float64
	// Moot says that there was nothing to time, as for the first I/O of VMs that never stopped.
	Moot bool
}

// Span gives the range in which the figure lies, which is NaN if it is not known.
func (r Reading) Span() (low, high float64) {
	switch {
	case r.Bucket == nil:
		return Value(r.Value), Value(r.Value)
	case r.Bucket.High == nil:
		return r.Bucket.Low, math.Inf(1)
	}
	return r.Bucket.Low, *r.Bucket.High
}

// View is what figures are read from: a whole row, part of one, or an action.
// It needs nothing that summary.json leaves out.
type View struct {
	// Action is set in the time after one, and Side if the view is of a load's VMs then.
	Action *Action
	Side   string

	// Work is nil if there was none to measure. Impact is set with Side.
	Work   *Figures
	VMs    int
	Impact *Impact

	directions map[string]Figures
	// row is set if the view is of all of it, or of an impact. sweep is its point's place in one.
	row   *Row
	step  *Step
	sweep *SweepValue
	// search is the one that the row speaks for.
	search *Search
}

// View gives the figures of some work.
func (f Figures) View(vms int) View { return View{Work: &f, VMs: vms} }

// View gives the figures of a role or a job.
func (p Part) View(vms int) View { return View{Work: &p.Figures, directions: p.ByDirection, VMs: vms} }

// View gives the figures of a row as a whole, but for those that need its step or its sweep.
func (r *Row) View() View {
	return View{Work: &r.Figures, directions: r.ByDirection, VMs: r.VMs, row: r, step: &Step{}}
}

// View gives the figures of an action, whatever the loads.
func (a *Action) View() View { return View{Action: a} }

// Views gives a row as a whole, and then each side of it after each action.
func (s *Summary) Views(row *Row) []View {
	whole := View{directions: row.ByDirection, VMs: row.VMs, row: row, step: &Step{}, search: s.SearchOf(row)}
	if rate, _ := row.Rate(); row.Window != nil || rate != nil {
		whole.Work = &row.Figures
	}
	for i := range s.Steps {
		if s.Steps[i].Name == row.Step {
			whole.step = &s.Steps[i]
		}
	}
	for _, w := range s.Sweeps {
		if i := slices.IndexFunc(w.Values, func(v SweepValue) bool { return v.PointName == row.Point }); i >= 0 {
			whole.sweep = &w.Values[i]
		}
	}
	views := []View{whole}
	for i := range row.Impacts {
		x := &row.Impacts[i]
		v := View{Action: &Action{Name: x.Action}, Side: x.Side, Work: &x.After.Figures, VMs: x.VMs, row: row, Impact: x}
		if k := slices.IndexFunc(whole.step.Actions, func(a Action) bool { return a.Name == x.Action }); k >= 0 {
			v.Action = &whole.step.Actions[k]
		}
		views = append(views, v)
	}
	return views
}

// Read gives a figure. What a view does not have is not known.
func (v View) Read(f figure.Figure) Reading {
	whole := v.row != nil && v.Impact == nil
	switch name, own := f.Metric(); {
	case f.Name == "vms" && (v.Work != nil || whole):
		return Reading{Value: Known(float64(v.VMs))}
	case f.Direction != "":
		if work, ok := v.directions[f.Direction]; ok {
			return work.View(v.VMs).Read(figure.Named(f.Whole))
		}
	case f.Of == figure.Work && v.Work != nil:
		return v.ofWork(f)
	case f.Of == figure.Search && v.search != nil:
		return v.search.reading()
	case own && whole:
		if i := slices.IndexFunc(v.row.Metrics, func(m Metric) bool { return m.Name == name }); i >= 0 {
			return Reading{Value: &v.row.Metrics[i].Mean, Unit: v.row.Metrics[i].Unit}
		}
	case f.Of.Has(figure.Load) && whole:
		return v.read(f, cmp.Or(f.LoadName, f.Name), &load{v.row, v.step, v.sweep}, 0)
	case f.Of.Has(figure.Impact) && v.Impact != nil:
		return v.read(f, f.Name, v.Impact, OrZero(v.Action.BeganS))
	case f.Of == figure.Action && v.Action != nil:
		return v.read(f, f.Name, v.Action, 0)
	}
	return Reading{}
}

// load is the fields that a figure of a whole row is read from.
type load struct {
	*Row
	Step  *Step       `json:"step"`
	Sweep *SweepValue `json:"sweep"`
}

func (v View) ofWork(f figure.Figure) Reading {
	if f.Name == "rate" {
		rate, unit := v.Work.Rate()
		return Reading{Value: rate, Unit: unit}
	} else if f.Clock == "" {
		return v.read(f, f.Name, v.Work, 0)
	}
	latency := find(v.Work, string(f.Clock))
	if !latency.IsValid() {
		return Reading{}
	}
	l := latency.Addr().Interface().(*Latency)
	r := v.read(f, f.Stat, l, 0)
	if bucket, coarse := l.Ranges[f.Stat]; coarse {
		r.Bucket = &bucket
	}
	return r
}

// read takes a figure from the fields of something, where it may have a name of its own. A moment that it times counts from fromS.
func (v View) read(f figure.Figure, name string, of any, fromS float64) (r Reading) {
	at := func(path string) float64 { return number(find(of, path)) }
	if f.From != nil {
		r.Value = Known(f.From(at))
	} else {
		r.Value = Known(at(name))
	}
	r.NotReached, r.Moot = f.NotReached != nil && f.NotReached(at), f.Moot != nil && f.Moot(at)
	if r.NotReached && v.row != nil && v.row.Window != nil {
		r.AtLeast = max(v.row.Window.ToS-fromS, 0)
	}
	return r
}

// MetricFigures lists the figures that scripts and tools reported under names of their own, by name.
func (s *Summary) MetricFigures() []figure.Figure {
	var names []string
	for _, row := range s.Results {
		for _, m := range row.Metrics {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return lists.Map(slices.Compact(names), figure.Metric)
}
