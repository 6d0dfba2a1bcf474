// Package trend follows a blueprint's figures over its runs, and finds the runs at which they changed.
package trend

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// MostRuns is how many runs of a blueprint a trend takes.
const MostRuns = 1000

const (
	// alpha is the share of steady blueprints that may have a change in any figure.
	alpha = 0.02
	// leastDrift is the least that runs are taken to differ by, so that a change of a fraction of a percent is none.
	leastDrift = 0.005
)

// Trend is some blueprints' runs in order of time.
type Trend struct {
	Format   int      `json:"format"`
	Runs     []Run    `json:"runs"`
	Figures  []Figure `json:"figures"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings"`
}

// Run is one point of each of its blueprint's figures.
type Run struct {
	RunID     string            `json:"run_id"`
	Blueprint string            `json:"blueprint"`
	StartedAt time.Time         `json:"started_at"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// Figure has a value for each run of its blueprint, and the mean of the stretch between changes in which that lies.
type Figure struct {
	Blueprint string `json:"blueprint"`
	compare.Key
	Values summary.Values `json:"values"`
	Levels summary.Values `json:"levels"`
}

// Change is a figure's step to a new level.
type Change struct {
	// RunID is the first run at the new level.
	RunID     string `json:"run_id"`
	Blueprint string `json:"blueprint"`
	compare.Key
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Percent is nil for a change from zero.
	Percent *float64 `json:"change_percent"`
	Verdict string   `json:"verdict"`
	// Setup is what differed between that run and the one before. If nothing did, it is what differed one run earlier or later, at SetupRunID.
	Setup      []compare.Difference `json:"setup"`
	SetupRunID string               `json:"setup_run_id,omitempty"`
}

// Of takes complete runs, oldest first. It leaves out those with a critical finding.
func Of(runs []*summary.Summary, o compare.Options) (*Trend, error) {
	t := &Trend{Format: record.Format, Changes: []Change{}, Warnings: []string{}}
	spoilt := func(run *summary.Summary) bool { return len(run.Critical()) > 0 || run.StartedAt == nil }
	if left := lists.Map(lists.Where(runs, spoilt), func(run *summary.Summary) string { return run.RunID }); len(left) > 0 {
		t.Warnings = append(t.Warnings, "Left out, for a critical finding: "+unit.Names(left)+".")
	}
	for _, own := range lists.Groups(slices.DeleteFunc(slices.Clone(runs), spoilt), func(run *summary.Summary) string { return run.Name }) {
		if err := t.add(own, o); err != nil {
			return nil, err
		}
	}
	if len(t.Figures) == 0 {
		return nil, errors.New("no run without a critical finding has such a figure; `hcilab report` shows what a run has")
	}
	return t, nil
}

// add takes the runs of one blueprint. The newest says which figures count.
func (t *Trend) add(runs []*summary.Summary, o compare.Options) error {
	name := runs[0].Name
	keys, err := compare.Chosen(runs[len(runs)-1], o)
	if err != nil || len(keys) == 0 {
		return err
	}
	for _, run := range runs {
		t.Runs = append(t.Runs, Run{run.RunID, name, *run.StartedAt, run.Labels})
	}
	steps := setupSteps(runs)
	for _, key := range keys {
		values, better := compare.History(runs, key.Subject)
		f := Figure{name, key, values, slices.Repeat([]float64{math.NaN()}, len(runs))}
		for _, c := range f.level(alpha / float64(len(keys))) {
			change := Change{RunID: runs[c.run].RunID, Blueprint: name, Key: key, Before: c.before, After: c.after, Verdict: compare.Changed, Setup: []compare.Difference{}}
			if change.Percent = summary.Known(100 * (c.after - c.before) / math.Abs(c.before)); better != figure.Neither {
				change.Verdict = map[bool]string{true: compare.Better, false: compare.Worse}[(c.after > c.before) == (better == figure.Higher)]
			}
			for _, i := range []int{c.run, c.run - 1, c.run + 1} {
				if len(steps[i]) > 0 && len(change.Setup) == 0 {
					change.Setup, change.SetupRunID = steps[i], runs[i].RunID
				}
			}
			t.Changes = append(t.Changes, change)
		}
		t.Figures = append(t.Figures, f)
	}
	const fewest = 8
	if len(runs) < fewest {
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s has %s. It takes about %d to show any but a very large change.", name, unit.Plural(len(runs), "run"), fewest))
	}
	if mixed := mixedIn(runs); mixed != "" {
		t.Warnings = append(t.Warnings, fmt.Sprintf("The runs of %s go back and forth in %s, so they seem to be of several systems. Choose one with --label.", name, mixed))
	}
	return nil
}

type step struct {
	run           int
	before, after float64
}

// level fills in the levels, and gives the steps between them.
func (f *Figure) level(alpha float64) (steps []step) {
	kind := f.Figure()
	var runs []int
	var values []float64
	for i, value := range f.Values {
		if !math.IsNaN(value) {
			runs, values = append(runs, i), append(values, value)
		}
	}
	if len(values) == 0 {
		return nil
	}
	// Drift is a share, and so even on a logarithmic scale. The grain keeps what is near zero on it.
	largest := max(slices.Max(values), -slices.Min(values))
	grain := max(kind.Grain, 1e-6*largest, 1e-12)
	scaled := lists.Map(values, func(value float64) float64 { return math.Asinh(value / (2 * grain)) })
	leastSD := max(leastDrift, kind.Resolution/2, kind.Grain/2/(largest+grain))
	edges := slices.Concat([]int{0}, Changes(scaled, leastSD, alpha), []int{len(values)})
	for i := 1; i < len(edges); i++ {
		mean := stat.Mean(values[edges[i-1]:edges[i]], nil)
		for _, run := range runs[edges[i-1]:edges[i]] {
			f.Levels[run] = mean
		}
		if i > 1 {
			steps = append(steps, step{runs[edges[i-1]], f.Levels[runs[edges[i-2]]], mean})
		}
	}
	return steps
}

// setupSteps gives, by run, what differs from the run before. It leaves out what does so more often than not, such as a label with the date.
func setupSteps(runs []*summary.Summary) map[int][]compare.Difference {
	steps, times := map[int][]compare.Difference{}, map[string]int{}
	for i := 1; i < len(runs); i++ {
		steps[i] = compare.Unequal([][]*summary.Summary{{runs[i-1]}, {runs[i]}})
		for _, d := range steps[i] {
			times[d.Name]++
		}
	}
	for i, step := range steps {
		steps[i] = slices.DeleteFunc(step, func(d compare.Difference) bool { return 2*times[d.Name] > len(runs) })
	}
	return steps
}

// mixedIn names what sets one system apart from another, if the runs return to an earlier value of it.
func mixedIn(runs []*summary.Summary) string {
	for _, mark := range []struct {
		name string
		of   func(*summary.Summary) string
	}{
		{"the label " + compare.SideLabel, func(run *summary.Summary) string { return run.Labels[compare.SideLabel] }},
		{"their nodes", func(run *summary.Summary) string { return fmt.Sprint(run.Platform.Name, run.Nodes) }},
	} {
		if turns := slices.Compact(lists.Map(runs, mark.of)); len(lists.Distinct(turns)) < len(turns) {
			return mark.name
		}
	}
	return ""
}
