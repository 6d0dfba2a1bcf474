// Package stats holds the statistics behind reports and comparisons: means and
// gains with intervals, and the Universal Scalability Law.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the share of intervals that may miss the true value: they are 95% intervals.
const Alpha = 0.05

// Interval is a confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Contains reports whether x lies within the interval, ends included.
func (i Interval) Contains(x float64) bool { return i.Low <= x && x <= i.High }

// Estimate is a figure and how well it is known.
type Estimate struct {
	Value float64 `json:"value"`
	// Interval is nil when there are too few samples to give one.
	Interval *Interval `json:"interval"`
}

// critical is the two-sided critical value of Student's t.
func critical(alpha, df float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(1 - alpha/2)
}

// Mean is the mean of independent samples, with a 95% t interval if there are
// two or more. It is zero for none.
func Mean(samples []float64) Estimate {
	switch len(samples) {
	case 0:
		return Estimate{}
	case 1:
		return Estimate{Value: samples[0]}
	}
	n := float64(len(samples))
	mean, sd := stat.MeanStdDev(samples, nil)
	half := critical(Alpha, n-1) * sd / math.Sqrt(n)
	return Estimate{mean, &Interval{mean - half, mean + half}}
}

// Gain is mean(other)/mean(baseline) - 1, so 0.1 is a tenth more, with a 95%
// interval if each side has two samples or more. Samples are not negative. It
// is not ok if a side is empty or the baseline is zero.
//
// The interval is a t interval for the ratio's logarithm, and the wider of two:
// Welch's, which allows for unequal spreads, and Student's, which holds its
// level for identical systems where Welch's does not, with few and unequal
// numbers of samples.
func Gain(baseline, other []float64) (gain Estimate, ok bool) {
	if len(baseline) == 0 || len(other) == 0 || stat.Mean(baseline, nil) <= 0 {
		return Estimate{}, false
	}
	ratio := stat.Mean(other, nil) / stat.Mean(baseline, nil)
	gain.Value = ratio - 1
	if len(baseline) < 2 || len(other) < 2 {
		return gain, true
	}
	na, nb := float64(len(baseline)), float64(len(other))
	va, vb := relativeVariance(baseline), relativeVariance(other)
	var half float64
	if va+vb > 0 {
		pooled := ((na-1)*va + (nb-1)*vb) / (na + nb - 2)
		student := critical(Alpha, na+nb-2) * math.Sqrt(pooled*(1/na+1/nb))
		ea, eb := va/na, vb/nb
		df := (ea + eb) * (ea + eb) / (ea*ea/(na-1) + eb*eb/(nb-1))
		half = max(student, critical(Alpha, df)*math.Sqrt(ea+eb))
	}
	// Two wild samples can ask for more than a float holds, and JSON has no infinity.
	factor := math.Exp(min(half, 100))
	gain.Interval = &Interval{ratio/factor - 1, ratio*factor - 1}
	return gain, true
}

// relativeVariance is the square of the coefficient of variation.
func relativeVariance(samples []float64) float64 {
	mean, variance := stat.MeanVariance(samples, nil)
	if mean == 0 {
		return 0
	}
	return variance / (mean * mean)
}
