package compare

import (
	"fmt"
	"slices"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

// Outcomes of a Gate.
const (
	Passed    = "passed"
	Regressed = "regressed"
	Failed    = "failed" // a critical finding stands on a side after the first
	Unjudged  = "unjudged"
)

const (
	// RunsToExcuse is how many runs a baseline needs before a loss beyond the limit may pass as
	// its usual spread. With fewer, the interval is so wide that real losses would pass too.
	RunsToExcuse = 20
	// mostExcused is the largest factor that may pass so. A baseline that scatters more can judge nothing.
	mostExcused = 1.25
)

// Gate is the answer for CI.
type Gate struct {
	Percent float64 `json:"percent"`
	Outcome string  `json:"outcome"`
	Message string  `json:"message"`
}

// excused reports whether a loss that chance explains is also one that the baseline is known to have by chance.
func (c *trial) excused() bool {
	most := 100 * (mostExcused - 1)
	if c.figure.Better == figure.Higher {
		most /= mostExcused
	}
	return c.BaselineSamples >= RunsToExcuse && !c.loses(most)
}

// gate fails on a figure that is shown to be worse, and measured to be so by more than percent,
// and on a critical finding. It passes only if everything that the baseline has was judged.
func (c *comparer) gate(percent, resolvePercent float64) *Gate {
	var regressed, unsure, undirected, missing, excused, noisy []string
	for _, change := range c.trials {
		switch {
		case change.Verdict == Worse && change.loses(percent):
			regressed = append(regressed, change.measured())
		case change.Reason == New:
		case change.Reason != "" || change.gaps:
			missing = append(missing, change.String())
		case change.Verdict == Changed && change.loses(percent):
			undirected = append(undirected, change.measured())
		case change.loses(percent) && !change.excused():
			unsure = append(unsure, change.measured())
		case change.loses(percent):
			excused = append(excused, change.measured())
		case change.hides:
			noisy = append(noisy, change.String())
		}
	}
	unfinished, baselineCritical, critical := c.troubles()
	unjudged := func(format string, args ...any) *Gate {
		return &Gate{percent, Unjudged, "cannot judge whether there is a regression: " + fmt.Sprintf(format, args...)}
	}
	switch {
	case len(regressed) > 0:
		return &Gate{percent, Regressed, fmt.Sprintf("a regression of more than %g%%: %s", percent, unit.Names(regressed))}
	case len(critical) > 0:
		return &Gate{percent, Failed, "a critical finding stands: " + unit.Names(critical) + "; the run's report says what to change"}
	case len(unfinished) > 0:
		return unjudged("not every run is complete: %s", unit.Names(unfinished))
	case len(baselineCritical) > 0:
		return unjudged("the baseline has a critical finding: %s; choose other runs for it", unit.Names(baselineCritical))
	case len(missing) > 0:
		return unjudged("there is nothing to compare for %s, in some or all repeats; compare whole runs of one blueprint, or choose others with --only and --metric", unit.Names(missing))
	case len(unsure) > 0:
		return unjudged("a loss of more than %g%% cannot be told from noise in %s; add runs on both sides, or compare with %d or more steady runs of the baseline",
			percent, unit.Names(unsure), RunsToExcuse)
	case len(undirected) > 0:
		return unjudged("it is not known which way is better for %s; give a metric a min_ or max_ bound in the blueprint, or choose other figures with --metric", unit.Names(undirected))
	}
	for _, side := range c.Sides[1:] {
		if !slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Side == side.Name && change.Reason == "" }) {
			return unjudged("%s and %s have no result in common", c.Sides[0].Name, side.Name)
		}
	}
	message := fmt.Sprintf("no regression of more than %g%% was shown", percent)
	if len(excused) > 0 {
		message += "; the spread of the baseline's runs explains " + unit.Names(excused)
	} else if len(noisy) > 0 {
		message += fmt.Sprintf(", but noise could hide one of %g%% in %s", resolvePercent, unit.Names(noisy))
	}
	return &Gate{percent, Passed, message}
}

// troubles names the runs that are not complete, and the critical findings of the baseline and of the other sides.
func (c *comparer) troubles() (unfinished, baselineCritical, critical []string) {
	accepted := acceptedBy(slices.Concat(c.runs[1:]...))
	for i, side := range c.runs {
		for _, run := range side {
			if run.Status != summary.Complete {
				unfinished = append(unfinished, fmt.Sprintf("%s (%s)", run.RunID, run.Status))
			}
			for _, f := range run.Critical() {
				switch text := fmt.Sprintf("%s in %s", f.ID, run.RunID); {
				case run.Status != summary.Complete && f.ID != findings.DataMismatch: // such a run cannot be judged, but lost data needs no judging
				case i > 0:
					critical = append(critical, text)
				case !accepted[f.ID]:
					baselineCritical = append(baselineCritical, text)
				}
			}
		}
	}
	return unfinished, baselineCritical, critical
}
