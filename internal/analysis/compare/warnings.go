package compare

import (
	"fmt"
	"slices"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
)

func (c *Comparison) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}

// warn says what a reader must know before believing the verdicts. mixed is what differs within each side.
func (c *comparer) warn(driftPercent float64, mixed [][]string) {
	for i, side := range c.Sides {
		var doubts []string
		for _, run := range c.runs[i] {
			if run.Status != summary.Complete {
				c.warnf("%s: the status of %s is %s; only the steps that it finished count.", side.Name, run.RunID, run.Status)
			}
			if unmet := run.Unmet(); len(unmet) > 0 {
				c.warnf("%s: %s did not meet %d of its expectations.", side.Name, run.RunID, len(unmet))
			}
			if i > 0 && slices.Contains(c.Sides[0].RunIDs, run.RunID) {
				c.warnf("%s is on both %s and %s.", run.RunID, c.Sides[0].Name, side.Name)
			}
			for _, f := range run.Findings {
				if f.Severity != summary.Note && !slices.Contains(doubts, f.Title) {
					doubts = append(doubts, f.Title)
				}
			}
		}
		if len(doubts) > 0 {
			c.warnf("%s has findings, which its report explains: %s.", side.Name, unit.Names(doubts))
		}
		if a, b := c.runs[0][0], c.runs[i][0]; a.Name != b.Name {
			c.warnf("%s and %s %s: their results are matched by name alone.", c.Sides[0].Name, side.Name, differ(a, b))
		}
		if len(mixed[i]) > 0 {
			c.warnf("%s pools runs that differ in %s.", side.Name, unit.Names(mixed[i]))
		}
	}
	if i := slices.IndexFunc(c.Changes, func(change Change) bool { return change.DriftAssumed }); i >= 0 {
		c.warnf("%s has %s, too few to measure the drift between runs, so a drift of %g%% is assumed. --drift sets another, and %d runs measure it.",
			c.Sides[0].Name, unit.Plural(c.Changes[i].BaselineSamples, "run"), driftPercent, stats.RunsToMeasureDrift)
	}
	if c.Judged == 0 {
		c.warnf("The sides have no finished result in common.")
	}
}
