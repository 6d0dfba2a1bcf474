package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

// Verdicts of a Change.
const (
	Better       = "better"
	Worse        = "worse"
	Changed      = "changed"       // of a figure that is not known to be better either way
	NoDifference = "no_difference" // none was shown, which is not proof that there is none
	NoVerdict    = "none"
)

// Reasons for NoVerdict.
const (
	Missing  = "missing" // the baseline has the figure and the side does not
	New      = "new"     // the other way round
	Negative = "negative"
)

// ByRun is what every Change takes as its samples. Repeats share their run's VMs and hour.
const ByRun = "run"

// The shares of comparisons of identical systems that may have any figure
// called worse, and any called better. A missed loss costs more than a missed gain.
const (
	alphaWorse  = 0.02
	alphaBetter = 0.005
)

// Change is one figure of one result on one side, against the baseline.
type Change struct {
	Subject
	Side string `json:"side"`
	// Baseline and Value are means, each over so many runs.
	Baseline        *float64 `json:"baseline"`
	Value           *float64 `json:"value"`
	BaselineSamples int      `json:"baseline_samples"`
	Samples         int      `json:"samples"`
	SampledBy       string   `json:"sampled_by"`
	// These say that a moment did not come in some repeat, which then counts as the time that was waited.
	BaselineNotReached bool `json:"baseline_not_reached,omitempty"`
	NotReached         bool `json:"not_reached,omitempty"`
	// UpperBound says that the means are of buckets' upper bounds.
	UpperBound bool `json:"upper_bound,omitempty"`

	// Percent is nil for a baseline of zero and for buckets. So is Interval for the first, and without a verdict.
	Percent  *float64        `json:"change_percent"`
	Interval *stats.Interval `json:"interval_percent"`
	Verdict  string          `json:"verdict"`
	Reason   string          `json:"reason,omitempty"`
	// DriftPercent is the standard deviation between runs on which the verdict rests.
	DriftPercent *float64 `json:"drift_percent,omitempty"`
	DriftAssumed bool     `json:"drift_assumed,omitempty"`
	// RunsNeeded is about as many on each side as would show a change that chance may hide.
	RunsNeeded int `json:"runs_needed,omitempty"`

	// BaselineExact and Exact say that UpperBound holds for the other side alone.
	BaselineExact bool `json:"baseline_exact,omitempty"`
	Exact         bool `json:"exact,omitempty"`
}

// trial is a Change with the samples on which it is judged.
type trial struct {
	Change
	figure      figure.Figure
	base, other *samples
	// gaps says that some of the side's repeats lack the figure.
	gaps bool
	// hides says that chance, at the error rate alpha, reaches past the change that the user cares about.
	hides bool
	alpha float64
}

// newTrial is nil for a figure that nobody asked for and that has nothing to say.
func newTrial(subject Subject, side string, baseline, other *sampler) *trial {
	some := cmp.Or(baseline.samples[subject], other.samples[subject])
	if some == nil {
		return nil
	}
	c := compared(subject, side, baseline.samples[subject], other.samples[subject])
	c.gaps = c.other != nil && c.other.count < other.repeats[subject.Result]
	// No errors and no stall on either side are not worth a line. No work is.
	idle := c.figure.IsRate() && c.Value != nil
	if baseline.asked == nil && (!some.usual || (summary.OrZero(c.Baseline) == 0 && summary.OrZero(c.Value) == 0 && !idle)) {
		return nil
	}
	return c
}

// compared sets a side's samples against the baseline's. One of them may be nil.
func compared(subject Subject, side string, base, other *samples) *trial {
	c := &trial{Change: Change{Subject: subject, Side: side, Verdict: NoVerdict, SampledBy: ByRun}, base: base, other: other, figure: cmp.Or(base, other).figure}
	if x := c.base; x != nil {
		c.Baseline, c.BaselineSamples, c.BaselineNotReached, c.UpperBound = new(x.high.Mean()), len(x.high), x.notReached, x.coarse
	}
	if x := c.other; x != nil {
		c.Value, c.Samples, c.NotReached, c.UpperBound = new(x.high.Mean()), len(x.high), x.notReached, c.UpperBound || x.coarse
		c.figure.Better = cmp.Or(x.figure.Better, c.figure.Better)
		c.BaselineExact, c.Exact = x.coarse && c.base != nil && !c.base.coarse, c.UpperBound && !x.coarse
	}
	switch {
	case c.base == nil:
		c.Reason = New
	case c.other == nil:
		c.Reason = Missing
	case slices.Min(slices.Concat(slices.Concat(c.base.low, c.other.low)...)) < 0:
		c.Reason = Negative
	case *c.Baseline > 0 && !c.UpperBound:
		c.Percent = new(100 * (*c.Value / *c.Baseline - 1))
	}
	return c
}

// judge gives the interval and the verdict, if there is no reason against it. tests is how many share the error rates.
func (c *trial) judge(tests int, o Options) {
	if c.Reason != "" {
		return
	}
	// The grain is added to both sides, so that a figure near zero has a spread that a ratio can tell.
	grain, share := c.figure.Grain, 1/float64(max(tests, 1))
	base, other := c.base.high.Plus(grain), c.other.high.Plus(grain)
	chance := stats.ChanceOf(base, other, o.drift()/100, alphaWorse*share)
	// A side's own scatter makes it harder to call it better, and never harder to call it worse.
	toBetter := max(stats.ChanceOf(base, other, o.drift()/100, alphaBetter*share).Reach, distuv.UnitNormal.Quantile(1-alphaBetter*share)*other.Scatter())
	down, up := toBetter, toBetter
	switch c.figure.Better {
	case figure.Lower:
		down = chance.Reach
	case figure.Higher:
		up = chance.Reach
	case figure.Neither:
	}
	// Two wild samples can ask for more than a float holds, and JSON has no infinity.
	factor := func(reach float64) float64 { return math.Exp(min(reach, 100)) * (1 + c.figure.Resolution) }
	least, most := c.other.low.Mean(), c.other.high.Mean()
	least, most = max(min((least+grain)/factor(down)-grain, least-grain), 0), max((most+grain)*factor(up)-grain, most+grain)
	baseLow, baseHigh := c.base.low.Mean(), c.base.high.Mean()
	if baseLow > 0 {
		c.Interval = &stats.Interval{Low: 100 * (least/baseHigh - 1), High: 100 * (most/baseLow - 1)}
	}
	c.DriftPercent, c.DriftAssumed = new(100*chance.Drift), chance.Assumed

	// Nothing is known to beat a search whose highest rate held.
	rose, fell := least > baseHigh && (!c.BaselineNotReached || c.figure.Better != figure.Higher), most < baseLow && !c.NotReached
	switch {
	case !rose && !fell:
		c.Verdict = NoDifference
		c.hides, c.alpha = chance.Reach > math.Log1p(o.resolve()/100), alphaWorse*share
	case c.figure.Better == figure.Neither:
		c.Verdict = Changed
	case rose == (c.figure.Better == figure.Higher):
		c.Verdict = Better
	default:
		c.Verdict = Worse
	}
}

// runsNeeded says how many runs would show what chance may hide, and is 0 if there are as many.
func (c *trial) runsNeeded(resolvePercent float64) int {
	if c.hides {
		if n := stats.RunsFor(*c.DriftPercent/100, c.alpha, resolvePercent/100); n > min(c.BaselineSamples, c.Samples) {
			return n
		}
	}
	return 0
}

// loses reports whether the side measured worse than the baseline by more than so many percent,
// and by more than the measurement's own grain. With no better way, either way is a loss.
func (c *trial) loses(percent float64) bool {
	if c.Reason != "" {
		return false
	}
	beyond := func(gap, of float64) bool { return gap > of*percent/100 && gap > c.figure.Grain }
	baseLow, baseHigh := c.base.low.Mean(), c.base.high.Mean()
	rose, fell := beyond(c.other.low.Mean()-baseHigh, baseHigh), beyond(baseLow-c.other.high.Mean(), baseLow)
	return (rose && c.figure.Better != figure.Higher) || (fell && c.figure.Better != figure.Lower)
}

// Figure is the one that changed.
func (s Subject) Figure() figure.Figure {
	f, _ := figure.Find(s.Metric)
	return f
}

// Label names the figure within its result.
func (c *Change) Label() string {
	switch {
	case c.Action == "":
		return c.Figure().Label
	case c.VMs == "":
		return c.Figure().Label + " (" + c.Action + ")"
	}
	return fmt.Sprintf("%s (%s, %s)", c.Figure().Label, c.Action, c.VMs)
}

// String names the figure.
func (c *Change) String() string { return fmt.Sprintf("%s of %s on %s", c.Label(), c.Result, c.Side) }

// Values writes the baseline's figure and the side's.
func (c *Change) Values() (baseline, value string) {
	text := func(x *float64, notReached, exact bool) string {
		switch text := unit.Of(c.Figure().Format, x); {
		case x != nil && notReached:
			return "> " + text
		case x != nil && c.UpperBound && !exact:
			return "≤ " + text
		default:
			return text
		}
	}
	return text(c.Baseline, c.BaselineNotReached, c.BaselineExact), text(c.Value, c.NotReached, c.Exact)
}

// measured names the figure, with its change.
func (c *Change) measured() string {
	if c.Percent == nil {
		baseline, value := c.Values()
		return fmt.Sprintf("%s (from %s to %s)", c, baseline, value)
	}
	return fmt.Sprintf("%s (%+.1f%%)", c, *c.Percent)
}
