package compare

import (
	"fmt"
	"slices"

	"hcilab/internal/stats"
)

// Verdicts of a Change.
const (
	Better       = "better"
	Worse        = "worse"
	NoDifference = "no_difference" // none was shown, which is not proof that there is none
	NoVerdict    = "none"
)

// Reasons for NoVerdict.
const (
	TooFewRepeats = "too_few_repeats"
	Missing       = "missing" // the baseline has the figure and the side does not
	New           = "new"     // the other way round
	ZeroBaseline  = "zero_baseline"
)

// What a Change takes as its samples.
const (
	ByRepeat = "repeat"
	ByRun    = "run"
)

// Change is one figure of one result on one side, against the baseline.
type Change struct {
	Result string `json:"result"`
	Metric string `json:"metric"`
	Side   string `json:"side"`
	// Baseline and Value are means, each over so many samples.
	Baseline        *float64 `json:"baseline"`
	Value           *float64 `json:"value"`
	BaselineSamples int      `json:"baseline_samples"`
	Samples         int      `json:"samples"`
	SampledBy       string   `json:"sampled_by"`

	Percent *float64 `json:"change_percent"`
	// Interval is in percent, and nil without a verdict.
	Interval *stats.Interval `json:"interval_percent"`
	Verdict  string          `json:"verdict"`
	Reason   string          `json:"reason,omitempty"`
	// RepeatsNeeded is the samples on each side that a verdict needs or, where
	// noise may hide a change, about as many as would show it.
	RepeatsNeeded int `json:"repeats_needed,omitempty"`

	metric      metric
	base, other []float64
}

// newChange gathers the samples. It is not ok if neither side has the figure.
func newChange(point string, m metric, baseline, side Side) (Change, bool) {
	c := Change{Result: point, Metric: m.name, Side: side.Name, Verdict: NoVerdict, SampledBy: ByRepeat, metric: m}
	base, other := baseline.values(point, m), side.values(point, m)
	// Repeats in one run share its VMs and its hour, so whole runs are the better samples where there are enough.
	if len(base) >= MinRepeats && len(other) >= MinRepeats {
		c.SampledBy, c.base, c.other = ByRun, means(base), means(other)
	} else {
		c.base, c.other = slices.Concat(base...), slices.Concat(other...)
	}
	c.BaselineSamples, c.Samples = len(c.base), len(c.other)
	if c.BaselineSamples > 0 {
		c.Baseline = new(stats.Mean(c.base).Value)
	}
	if c.Samples > 0 {
		c.Value = new(stats.Mean(c.other).Value)
	}
	switch {
	case (c.Baseline == nil || *c.Baseline == 0) && (c.Value == nil || *c.Value == 0):
		return c, false
	case c.Baseline == nil:
		c.Reason = New
	case c.Value == nil:
		c.Reason = Missing
	case *c.Baseline == 0:
		c.Reason = ZeroBaseline
	default:
		c.Percent = new(100 * (*c.Value / *c.Baseline - 1))
		if min(c.BaselineSamples, c.Samples) < MinRepeats {
			c.Reason, c.RepeatsNeeded = TooFewRepeats, MinRepeats
		}
	}
	return c, true
}

func (s Side) values(point string, m metric) (byRun [][]float64) {
	for _, rows := range s.rows(point) {
		var values []float64
		for _, row := range rows {
			if v := m.of(row); v != nil {
				values = append(values, *v)
			}
		}
		if values != nil {
			byRun = append(byRun, values)
		}
	}
	return byRun
}

func means(byRun [][]float64) []float64 {
	var means []float64
	for _, values := range byRun {
		means = append(means, stats.Mean(values).Value)
	}
	return means
}

// judge gives the interval and the verdict, if there is no reason against it.
func (c *Change) judge(alpha, resolvePercent float64) {
	if c.Reason != "" {
		return
	}
	gain, _ := stats.GainAt(c.base, c.other, alpha)
	slack := 1 + c.metric.resolution
	c.Interval = &stats.Interval{Low: 100 * ((1+gain.Interval.Low)/slack - 1), High: 100 * ((1+gain.Interval.High)*slack - 1)}
	switch {
	case c.Interval.Contains(0):
		c.Verdict = NoDifference
		if n := stats.SamplesFor(c.base, c.other, alpha, resolvePercent/100); n > min(c.BaselineSamples, c.Samples) {
			c.RepeatsNeeded = n
		}
	case c.worsening(*c.Percent) > 0:
		c.Verdict = Worse
	default:
		c.Verdict = Better
	}
}

// worsening turns a change in percent into how much worse it is.
func (c *Change) worsening(percent float64) float64 {
	if c.metric.lowerIsBetter {
		return percent
	}
	return -percent
}

// String names the figure.
func (c *Change) String() string {
	return fmt.Sprintf("%s of %s on %s", c.metric.label, c.Result, c.Side)
}
