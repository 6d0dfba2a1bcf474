package compare

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

// Subject is what a Change is of.
type Subject struct {
	// Result is a row's name without the repeat or, for an action's own figure, its step's.
	Result string `json:"result"`
	// Action names one with all its rounds, of which the worst counts. VMs is affected or others.
	Action string `json:"action,omitempty"`
	VMs    string `json:"vms,omitempty"`
	// With names the loads that began later, if it is of the time beside them.
	With   string `json:"with,omitempty"`
	Metric string `json:"metric"`
}

// samples is one figure on one side.
type samples struct {
	figure figure.Figure
	// low and high differ only for a percentile that is known as a bucket.
	low, high stats.Runs
	// lastRun is the run that they end with.
	lastRun *summary.Summary
	count   int
	coarse  bool
	// notReached says that some are only the time for which a moment was waited for, or the top of a search's range.
	notReached bool
	// usual says that a comparison takes the figure without being asked.
	usual bool
}

// sampler reads the figures of one side.
type sampler struct {
	// asked is nil for the usual figures.
	asked    []figure.Figure
	baseline bool
	// periods takes any figure also after each action and beside a later load, and lost data also from a row that is partial.
	periods bool

	order   []Subject
	samples map[Subject]*samples
	// repeats counts those of each result, whole or not.
	repeats map[string]int
}

// stepPoint is a step's name without the repeat.
func stepPoint(step string) string {
	if i := strings.LastIndexByte(step, '#'); i > strings.LastIndexByte(step, ']') {
		return step[:i]
	}
	return step
}

// usualFigures are those that a comparison takes without being asked, but for those that scripts name.
var usualFigures = lists.Where(figure.All(), func(f figure.Figure) bool { return f.Compared })

func sample(runs []*summary.Summary, asked []figure.Figure, keeps func(result string) bool, baseline bool) *sampler {
	return (&sampler{asked: asked, baseline: baseline}).take(runs, keeps)
}

func (s *sampler) take(runs []*summary.Summary, keeps func(result string) bool) *sampler {
	s.samples, s.repeats = map[Subject]*samples{}, map[string]int{}
	for _, run := range runs {
		figures := s.asked
		if figures == nil {
			figures = append(slices.Clip(usualFigures), run.MetricFigures()...)
		}
		for i := range run.Results {
			if row := &run.Results[i]; keeps(row.Point) {
				s.readRow(run, row, figures)
			}
		}
		for _, step := range run.Steps {
			if point := stepPoint(step.Name); len(step.Actions) > 0 && keeps(point) {
				s.repeats[point]++
				var views []summary.View
				for i := range step.Actions {
					views = append(views, step.Actions[i].View())
				}
				s.read(run, nil, Subject{Result: point}, views, figures)
			}
		}
	}
	return s
}

func (s *sampler) readRow(run *summary.Summary, row *summary.Row, figures []figure.Figure) {
	only := func(test func(figure.Figure) bool) []figure.Figure { return lists.Where(figures, test) }
	switch {
	case run.SearchOf(row) != nil: // the rest of a trial is of a load that differs from run to run
		figures = only(func(f figure.Figure) bool { return f.Of == figure.Search })
	case row.Trial > 0:
		return
	case row.Partial:
		figures = only(func(f figure.Figure) bool { return s.periods && f.Name == blocksLost })
	}
	s.repeats[row.Point]++
	s.read(run, row, Subject{Result: row.Point}, run.Views(row), figures)
	for _, j := range row.Joins {
		if s.periods {
			s.read(run, row, Subject{Result: row.Point, With: strings.Join(j.Entries, " and ")}, []summary.View{j.After.View(j.After.VMs)}, figures)
		}
	}
}

// Mean is a figure of a whole result over some runs, as a comparison takes it, or NaN if they lack it.
func Mean(runs []*summary.Summary, result string, f figure.Figure) float64 {
	s := sample(runs, []figure.Figure{f}, func(name string) bool { return name == result }, false)
	if x := s.samples[Subject{Result: result, Metric: cmp.Or(f.LoadName, f.Name)}]; x != nil {
		return x.high.Mean()
	}
	return math.NaN()
}

// tells reports whether a figure of a whole row is worth a line that nobody asked for.
func tells(row *summary.Row, f *figure.Figure) bool {
	if _, own := f.Metric(); own {
		return row.FreeForm
	}
	return f.Direction == "" || len(row.ByDirection) > 1
}

// read adds the figures of one repeat: of a row, or else of a step's actions. Of an action's rounds it takes the worst.
func (s *sampler) read(run *summary.Summary, row *summary.Row, of Subject, views []summary.View, figures []figure.Figure) {
	type worst struct {
		Subject
		figure *figure.Figure
		summary.Reading
	}
	all := make([]worst, 0, 8)
	for _, v := range views {
		for k := range figures {
			f := &figures[k]
			if v.Impact != nil && !f.Of.Has(figure.Impact) && (!s.periods || f.Of != figure.Work) {
				continue
			}
			r, ok := s.sampleOf(v.Read(*f))
			if !ok {
				continue
			}
			if f.Of == figure.Search {
				r.NotReached = run.SearchOf(row).Outcome == summary.HighestHeld
			}
			next := worst{of, f, r}
			if next.Metric = cmp.Or(f.LoadName, f.Name); v.Action != nil {
				next.Action, next.VMs, next.Metric = v.Action.Series(), v.Side, f.Name
			}
			if i := slices.IndexFunc(all, func(w worst) bool { return w.Subject == next.Subject }); i < 0 {
				all = append(all, next)
			} else if (*r.Value > *all[i].Value) != (f.Better == figure.Higher) {
				all[i] = next
			}
		}
	}
	for _, w := range all {
		if s.samples[w.Subject] == nil {
			s.order, s.samples[w.Subject] = append(s.order, w.Subject), &samples{figure: *w.figure}
		}
		x := s.samples[w.Subject]
		x.add(run, w.Reading)
		x.usual = x.usual || w.figure.Of == figure.Search || (w.Bucket == nil && (row == nil || w.Action != "" || tells(row, w.figure)))
	}
}

// sampleOf gives a reading a value wherever that can be had.
func (s *sampler) sampleOf(r summary.Reading) (summary.Reading, bool) {
	switch {
	case r.NotReached:
		r.Value = &r.AtLeast
	case r.Moot && !s.baseline: // VMs that never stopped needed no time, but are nothing to hold a time against
		r.Value = new(0.0)
	case r.Bucket != nil && r.Value == nil:
		r.Value = &r.Bucket.Low
	}
	return r, r.Value != nil
}

func (x *samples) add(run *summary.Summary, r summary.Reading) {
	if x.lastRun != run {
		x.lastRun, x.low, x.high = run, append(x.low, nil), append(x.high, nil)
	}
	low, last := *r.Value, len(x.low)-1
	if r.Bucket != nil {
		low, x.coarse = r.Bucket.Low, true
	}
	x.low[last], x.high[last] = append(x.low[last], low), append(x.high[last], *r.Value)
	x.count, x.notReached = x.count+1, x.notReached || r.NotReached
	if _, own := x.figure.Metric(); own && x.figure.Better == figure.Neither {
		x.figure.Better = betterOf(run, x.figure, r.Unit)
	}
}

// betterOf is the way in which a script's own figure improves, by the blueprint's bound on it or else by its unit.
func betterOf(run *summary.Summary, f figure.Figure, unit string) figure.Better {
	for _, e := range run.Expectations {
		if e.Metric == f.Name && e.Max == nil {
			return figure.Higher
		} else if e.Metric == f.Name && e.Min == nil {
			return figure.Lower
		}
	}
	return figure.BetterIn(unit)
}
