package summary

import "hcilab/internal/analysis/stats"

// Estimate is a value with its 95% interval, which takes at least two repeats.
type Estimate struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// Point is the repeats of one row: each figure's mean over them.
type Point struct {
	Name    string            `json:"name"`
	Values  map[string]string `json:"values,omitempty"`
	Repeats int               `json:"repeats"`
	VMs     int               `json:"vms"`
	// Unit is that of Rate: IOPS, TPS or OpsPerS.
	Unit      string    `json:"unit,omitempty"`
	Rate      *Estimate `json:"rate"`
	BytesPerS *Estimate `json:"bytes_per_s"`
	MeanMs    *Estimate `json:"mean_ms"`
	P99Ms     *Estimate `json:"p99_ms"`
	FinishS   *Estimate `json:"time_to_finish_s,omitempty"`
	SteadyS   *Estimate `json:"time_to_steady_s,omitempty"`
	// P99UpperBound says that p99 is known only as a bucket. It then has no interval and no gain.
	P99UpperBound bool `json:"p99_upper_bound,omitempty"`
	// Gain is set in a sweep with a baseline, on all but the baseline itself.
	Gain *Gain `json:"gain,omitempty"`
}

// Gain is the change from a baseline, in percent.
type Gain struct {
	Baseline  string    `json:"baseline"` // a Point's name
	Rate      *Estimate `json:"rate_percent"`
	BytesPerS *Estimate `json:"bytes_per_s_percent"`
	MeanMs    *Estimate `json:"mean_ms_percent"`
	P99Ms     *Estimate `json:"p99_ms_percent"`
}

// Sweep is the points along one swept variable, with any others held still.
type Sweep struct {
	// Name is "<phase>[/<part>]/<entry>".
	Name     string            `json:"name"`
	Variable string            `json:"variable"`
	Fixed    map[string]string `json:"fixed,omitempty"`
	Values   []SweepValue      `json:"values"`
	USL      *USL              `json:"usl,omitempty"`
}

// SweepValue is one value of a Sweep.
type SweepValue struct {
	Value       string `json:"value"`
	PointName   string `json:"point"`
	Concurrency int    `json:"concurrency,omitempty"`
	// LinearPercent is the rate as a share of what the smallest fleet, or the
	// lowest concurrency, would give if it scaled without loss.
	LinearPercent *float64 `json:"linear_percent,omitempty"`
}

// USL is a fit of the Universal Scalability Law to a concurrency sweep.
type USL struct {
	*stats.USL
	Warnings []string `json:"warnings,omitempty"`
}
