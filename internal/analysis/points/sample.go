package points

import (
	"slices"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

// sample is a figure in each repeat of something, and their mean.
type sample struct {
	summary.HeadlineFigure
	figure figure.Figure
	values []float64
}

// read gives no values and no mean if a repeat lacks the figure: the mean of the rest would be biased.
func read(f figure.Figure, repeats []summary.View) sample {
	s := sample{figure: f}
	var values []float64
	for _, v := range repeats {
		r := v.Read(f)
		if s.NotReached = s.NotReached || r.NotReached; r.Value != nil {
			values, s.Unit, s.UpperBound = append(values, *r.Value), r.Unit, s.UpperBound || r.Bucket != nil
		}
	}
	if len(values) < len(repeats) {
		return s
	}
	e := stats.Mean(values)
	s.values, s.Mean = values, &summary.Estimate{Value: e.Value}
	// Bounds that agree show no precision. A share of linear is of the mean rates, and so the same in every repeat.
	if e.Interval != nil && !s.UpperBound && f.Name != "linear_percent" {
		if slices.Min(values) >= 0 {
			e.Interval.Low = max(e.Interval.Low, 0)
		}
		s.Mean.Low, s.Mean.High = summary.Known(e.Interval.Low), summary.Known(e.Interval.High)
	}
	return s
}

// gain is in percent. Its interval is never narrower than the figure can be measured.
// It is nil for buckets: from 19.9 to 20.1 ms can take an upper bound from 20 to 40.
func (s sample) gain(baseline []summary.View) *summary.Estimate {
	base := read(s.figure, baseline)
	e, ok := stats.Gain(base.values, s.values)
	if !ok || s.UpperBound || base.UpperBound {
		return nil
	}
	out := &summary.Estimate{Value: 100 * e.Value}
	if e.Interval != nil {
		ratio := 1 + e.Value
		blur := ratio*s.figure.Resolution + s.figure.Grain/base.Mean.Value
		out.Low, out.High = summary.Known(100*min(e.Interval.Low, max(e.Value-blur, -1))), summary.Known(100*max(e.Interval.High, e.Value+blur))
	}
	return out
}
