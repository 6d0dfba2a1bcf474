// Package compare says how runs differ: in their set-up, and in their results
// beyond what chance explains.
package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hcilab/internal/analysis"
	"hcilab/internal/record"
	"hcilab/internal/stats"
)

// MinRepeats is the fewest samples on each side that get a verdict.
const MinRepeats = 3

// Side is one system: a run, or several that are pooled.
type Side struct {
	Name   string   `json:"name"` // A, B...
	RunIDs []string `json:"runs"`

	runs []*analysis.Summary
}

// Options narrows a comparison, and sets its gate.
type Options struct {
	// Only keeps the results whose names contain one of these, and Metrics the
	// figures with these names. Fewer figures get narrower intervals.
	Only, Metrics []string
	// RegressionPercent, if set, is the worsening beyond which the gate fails.
	RegressionPercent *float64
}

// Comparison holds every other side against the first.
type Comparison struct {
	Format int          `json:"format"`
	Sides  []Side       `json:"sides"`
	Setup  []Difference `json:"setup"`
	// Judged is how many changes have a verdict. Their intervals all hold
	// together with 95% confidence.
	Judged   int      `json:"judged"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings"`
	Gate     *Gate    `json:"gate,omitempty"`
}

// Compare compares each list of runs after the first with the first.
func Compare(runs [][]*analysis.Summary, o Options) (*Comparison, error) {
	if len(runs) < 2 || len(runs) > 26 {
		return nil, errors.New("a comparison has 2 to 26 sides")
	}
	for _, name := range o.Metrics {
		if !slices.Contains(Metrics(), name) {
			return nil, fmt.Errorf("there is no metric %q; there are %s", name, strings.Join(Metrics(), ", "))
		}
	}
	c := &Comparison{Format: record.Format, Changes: []Change{}, Warnings: []string{}}
	for i, pooled := range runs {
		side := Side{Name: string(rune('A' + i)), runs: pooled}
		for _, run := range pooled {
			if slices.Contains(side.RunIDs, run.RunID) {
				return nil, fmt.Errorf("side %s names %s twice, which would count its repeats twice", side.Name, run.RunID)
			}
			side.RunIDs = append(side.RunIDs, run.RunID)
		}
		c.Sides = append(c.Sides, side)
	}
	points, err := c.points(o.Only)
	if err != nil {
		return nil, err
	}
	for _, point := range points {
		for _, side := range c.Sides[1:] {
			for _, m := range metrics {
				if len(o.Metrics) > 0 && !slices.Contains(o.Metrics, m.name) {
					continue
				}
				if change, ok := newChange(point, m, c.Sides[0], side); ok {
					c.Changes = append(c.Changes, change)
				}
			}
		}
	}
	if len(c.Changes) == 0 && len(o.Metrics) > 0 {
		return nil, fmt.Errorf("no result has %s", strings.Join(o.Metrics, " or "))
	}
	for _, change := range c.Changes {
		if change.Reason == "" {
			c.Judged++
		}
	}
	for i := range c.Changes {
		// Bonferroni's correction holds however the figures depend on each other.
		c.Changes[i].judge(stats.Alpha/float64(max(c.Judged, 1)), o.resolve())
	}
	c.Setup = differences(c.Sides)
	c.warn()
	if o.RegressionPercent != nil {
		c.Gate = c.gate(*o.RegressionPercent, o.resolve())
	}
	return c, nil
}

// resolve is the size of change, in percent, for which repeats are recommended.
func (o Options) resolve() float64 {
	if o.RegressionPercent != nil && *o.RegressionPercent > 0 {
		return *o.RegressionPercent
	}
	return 5
}

// points names the results to compare, in the order in which they ran.
func (c *Comparison) points(only []string) ([]string, error) {
	var points []string
	seen := map[string]bool{}
	for _, side := range c.Sides {
		for _, run := range side.runs {
			for _, row := range run.Results {
				if !seen[row.Point] {
					seen[row.Point], points = true, append(points, row.Point)
				}
			}
		}
	}
	for _, text := range only {
		if !slices.ContainsFunc(points, func(point string) bool { return strings.Contains(point, text) }) {
			return nil, fmt.Errorf("no result's name contains %q; there are %s", text, record.Names(points))
		}
	}
	return slices.DeleteFunc(points, func(point string) bool {
		return len(only) > 0 && !slices.ContainsFunc(only, func(text string) bool { return strings.Contains(point, text) })
	}), nil
}

// rows gives the whole repeats of a point, by run.
func (s Side) rows(point string) (byRun [][]*analysis.Row) {
	for _, run := range s.runs {
		var rows []*analysis.Row
		for i := range run.Results {
			if row := &run.Results[i]; row.Point == point && !row.Partial {
				rows = append(rows, row)
			}
		}
		if rows != nil {
			byRun = append(byRun, rows)
		}
	}
	return byRun
}
