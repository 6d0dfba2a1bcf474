// Package compare says how runs differ: in their set-up, and in their results
// beyond what chance explains.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// DefaultDriftPercent is the standard deviation between runs that is assumed until there are enough to measure it.
const DefaultDriftPercent = 5.0

// Side is one system: a run, or several that are pooled.
type Side struct {
	Name   string   `json:"name"` // A, B... unless the options name them
	RunIDs []string `json:"runs"`
}

// Options narrows a comparison, and sets its gate.
type Options struct {
	// Only keeps the results whose names contain one of these, and Metrics the
	// figures with these names. Fewer figures get narrower intervals.
	Only, Metrics []string
	// Names has one for each side, or none.
	Names []string
	// RegressionPercent, if set, is the worsening beyond which the gate fails.
	RegressionPercent *float64
	// DriftPercent, if set, takes the place of DefaultDriftPercent.
	DriftPercent *float64
}

// Comparison holds every other side against the first.
type Comparison struct {
	Format int          `json:"format"`
	Sides  []Side       `json:"sides"`
	Setup  []Difference `json:"setup"`
	// Judged is how many changes have a verdict. Their intervals all hold
	// together with at least 95% confidence.
	Judged   int      `json:"judged"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings"`
	Gate     *Gate    `json:"gate,omitempty"`
}

// comparer is a Comparison in the making, with what it is made from.
type comparer struct {
	*Comparison
	runs   [][]*summary.Summary // by side
	trials []*trial             // by change
}

// Compare compares each list of runs after the first with the first.
func Compare(runs [][]*summary.Summary, o Options) (*Comparison, error) {
	c, err := judge(runs, o)
	if err != nil {
		return nil, err
	}
	for i, t := range c.trials {
		c.Changes[i].RunsNeeded = t.runsNeeded(o.resolve())
	}
	var mixed [][]string
	c.Setup, mixed = differences(runs, describe)
	c.warn(o.drift(), mixed)
	return c.Comparison, nil
}

// judge gives the changes and the gate.
func judge(runs [][]*summary.Summary, o Options) (*comparer, error) {
	if len(runs) < 2 || len(runs) > 26 {
		return nil, errors.New("a comparison has 2 to 26 sides")
	}
	asked, err := o.figures()
	if err != nil {
		return nil, err
	}
	names, err := o.SideNames(len(runs))
	if err != nil {
		return nil, err
	}
	c := &comparer{Comparison: &Comparison{Format: record.Format, Changes: []Change{}, Warnings: []string{}}, runs: runs}
	for i, pooled := range runs {
		side, err := newSide(names[i], pooled)
		if err != nil {
			return nil, err
		}
		c.Sides = append(c.Sides, side)
	}
	results, err := resultsOf(slices.Concat(runs...), o.Only)
	if err != nil {
		return nil, err
	}
	var samplers []*sampler
	for i := range runs {
		samplers = append(samplers, sample(runs[i], asked, func(result string) bool { _, ok := results[result]; return ok }, i == 0))
	}
	// Only what the baseline has decides how many tests there are, so that no side can ease its own.
	tests := 0
	for _, subject := range subjects(samplers, results) {
		for i, side := range c.Sides[1:] {
			if t := newTrial(subject, side.Name, samplers[0], samplers[i+1]); t != nil {
				if c.trials = append(c.trials, t); summary.OrZero(t.Baseline) > 0 {
					tests++
				}
			}
		}
	}
	for _, t := range c.trials {
		// Bonferroni's correction holds however the figures depend on each other.
		if t.judge(tests, o); t.Reason == "" {
			c.Judged++
		}
		c.Changes = append(c.Changes, t.Change)
	}
	absent := lists.Where(asked, func(f figure.Figure) bool {
		return !slices.ContainsFunc(c.trials, func(t *trial) bool { return t.figure.Name == f.Name })
	})
	if len(absent) > 0 && len(c.Changes) == 0 {
		return nil, fmt.Errorf("no result has %s", strings.Join(o.Metrics, " or "))
	}
	for _, f := range absent {
		c.warnf("No result has %s.", f.Name)
	}
	if o.RegressionPercent != nil {
		c.Gate = c.gate(*o.RegressionPercent, o.resolve())
	}
	return c, nil
}

// SideNames gives the names of so many sides.
func (o Options) SideNames(sides int) ([]string, error) {
	names := lists.Map(o.Names, strings.TrimSpace)
	if names == nil {
		for i := range sides {
			names = append(names, string(rune('A'+i)))
		}
	}
	if len(lists.Distinct(names)) != sides || len(names) != sides || slices.Contains(names, "") {
		return nil, fmt.Errorf("there are %d sides, and each needs a name of its own; not %q", sides, strings.Join(o.Names, ","))
	}
	return names, nil
}

// Metrics names the figures that can be compared, but for those that scripts name.
func Metrics() []string {
	return lists.Map(figure.All(), func(f figure.Figure) string { return f.Name })
}

// figures is nil if none were asked for.
func (o Options) figures() (asked []figure.Figure, err error) {
	for _, name := range o.Metrics {
		f, ok := figure.Find(name)
		if !ok {
			return nil, fmt.Errorf("there is no metric %q; there are %s, and metric:NAME for a script's own", name, strings.Join(Metrics(), ", "))
		}
		if !slices.ContainsFunc(asked, func(o figure.Figure) bool { return o.Name == f.Name }) {
			asked = append(asked, f)
		}
	}
	return asked, nil
}

func (o Options) drift() float64 { return *cmp.Or(o.DriftPercent, new(DefaultDriftPercent)) }

// resolve is the size of change, in percent, for which runs are recommended.
func (o Options) resolve() float64 {
	if o.RegressionPercent != nil && *o.RegressionPercent > 0 {
		return *o.RegressionPercent
	}
	return 5
}

// resultsOf gives the results to compare, and the steps with actions, each with its place in the order in which they ran.
func resultsOf(runs []*summary.Summary, only []string) (map[string]int, error) {
	var names []string
	for _, run := range runs {
		for _, row := range run.Results {
			names = append(names, row.Point)
		}
		for _, step := range run.Steps {
			if len(step.Actions) > 0 {
				names = append(names, stepPoint(step.Name))
			}
		}
	}
	names = lists.Distinct(names)
	for _, text := range only {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, text) }) {
			return nil, fmt.Errorf("no result's name contains %q; there are %s", text, unit.Names(names))
		}
	}
	places := map[string]int{}
	for i, name := range names {
		if len(only) == 0 || slices.ContainsFunc(only, func(text string) bool { return strings.Contains(name, text) }) {
			places[name] = i
		}
	}
	return places, nil
}

// subjects lists what any side has, by result, with what actions did after the load's own figures.
func subjects(samplers []*sampler, results map[string]int) (all []Subject) {
	for _, side := range samplers {
		all = append(all, side.order...)
	}
	period := func(s Subject) Subject { s.Metric = ""; return s }
	all = slices.Concat(lists.Groups(lists.Distinct(all), period)...)
	slices.SortStableFunc(all, func(a, b Subject) int { return results[a.Result] - results[b.Result] })
	return all
}
