package compare

import (
	"fmt"
	"slices"

	"hcilab/internal/findings"
	"hcilab/internal/record"
)

func (c *Comparison) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}

// warn says what a reader must know before believing the verdicts.
func (c *Comparison) warn() {
	for i, side := range c.Sides {
		var doubts []string
		for _, run := range side.runs {
			if run.Status != record.Complete {
				c.warnf("%s: the status of %s is %s; only the steps that it finished count.", side.Name, run.RunID, run.Status)
			}
			if unmet := run.Unmet(); len(unmet) > 0 {
				c.warnf("%s: %s did not meet %d of its expectations.", side.Name, run.RunID, len(unmet))
			}
			if i > 0 && slices.Contains(c.Sides[0].RunIDs, run.RunID) {
				c.warnf("%s is on both A and %s.", run.RunID, side.Name)
			}
			for _, f := range run.Findings {
				if f.Severity != findings.Note && !slices.Contains(doubts, f.Title) {
					doubts = append(doubts, f.Title)
				}
			}
		}
		if len(doubts) > 0 {
			c.warnf("%s has findings, which its report explains: %s.", side.Name, record.Names(doubts))
		}
		var mixed []string
		for _, d := range c.Setup {
			if d.mixed[i] && !d.onlyALabel() {
				mixed = append(mixed, d.Name)
			}
		}
		if len(mixed) > 0 {
			c.warnf("%s pools runs that differ in %s.", side.Name, record.Names(mixed))
		}
	}
	for _, change := range c.Changes {
		switch {
		case change.Reason == TooFewRepeats:
			c.warnf("A verdict needs at least %d repeats on each side. Set `repeat: %[1]d` or more in the phase, or pool runs: hcilab compare a1,a2,a3 b1,b2,b3", MinRepeats)
		case change.Reason == "" && change.SampledBy == ByRepeat:
			c.warnf("The intervals rest on repeats within runs, and leave out what varies from one fleet to the next; %d runs on each side take that in.", MinRepeats)
		}
	}
	if !slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Percent != nil }) {
		c.warnf("The sides have no finished result in common.")
	}
}
