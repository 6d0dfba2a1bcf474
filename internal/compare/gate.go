package compare

import (
	"fmt"
	"slices"

	"hcilab/internal/record"
)

// Outcomes of a Gate.
const (
	Passed    = "passed"
	Regressed = "regressed"
	Unjudged  = "unjudged"
)

// Gate is the answer for CI.
type Gate struct {
	Percent float64 `json:"percent"`
	Outcome string  `json:"outcome"`
	Message string  `json:"message"`
}

// gate fails on a figure that is shown to be worse, and measured to be so by
// more than percent. It passes only if everything that the baseline has was judged.
func (c *Comparison) gate(percent, resolvePercent float64) *Gate {
	var regressed, few, missing, noisy, unfinished []string
	repeats := 0
	for _, change := range c.Changes {
		switch {
		case change.Verdict == Worse && change.worsening(*change.Percent) > percent:
			regressed = append(regressed, fmt.Sprintf("%s (%+.1f%%)", &change, *change.Percent))
		case change.Reason == TooFewRepeats:
			few = append(few, change.String())
		case change.Reason == Missing, change.Reason == ZeroBaseline:
			missing = append(missing, change.String())
		case change.Verdict == NoDifference && max(change.worsening(change.Interval.Low), change.worsening(change.Interval.High)) > resolvePercent:
			noisy, repeats = append(noisy, change.String()), max(repeats, change.RepeatsNeeded)
		}
	}
	for _, side := range c.Sides {
		for _, run := range side.runs {
			if run.Status != record.Complete {
				unfinished = append(unfinished, fmt.Sprintf("%s (%s)", run.RunID, run.Status))
			}
		}
	}
	unjudged := func(format string, args ...any) *Gate {
		return &Gate{percent, Unjudged, "cannot judge whether there is a regression: " + fmt.Sprintf(format, args...)}
	}
	switch {
	case len(regressed) > 0:
		return &Gate{percent, Regressed, fmt.Sprintf("a regression of more than %g%%: %s", percent, record.Names(regressed))}
	case len(unfinished) > 0:
		return unjudged("not every run is complete: %s", record.Names(unfinished))
	case len(few) > 0:
		return unjudged("%d repeats are needed on each side for %s; set `repeat: %[1]d`, pool runs with commas, or leave them out with --only", MinRepeats, record.Names(few))
	case len(missing) > 0:
		return unjudged("there is nothing to compare for %s; compare runs of one blueprint, or leave them out with --only", record.Names(missing))
	}
	for _, side := range c.Sides[1:] {
		if !slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Side == side.Name && change.Reason == "" }) {
			return unjudged("A and %s have no result in common", side.Name)
		}
	}
	message := fmt.Sprintf("no regression of more than %g%% was shown", percent)
	if len(noisy) > 0 {
		message += fmt.Sprintf(", but noise could hide one of %g%% in %s", resolvePercent, record.Names(noisy))
		if repeats > 0 {
			message += fmt.Sprintf("; about %d repeats on each side would tell", repeats)
		}
	}
	return &Gate{percent, Passed, message}
}
