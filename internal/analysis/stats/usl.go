package stats

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Point is the throughput measured at one concurrency. Repeats are separate points.
type Point struct {
	N          float64 `json:"n"`
	Throughput float64 `json:"throughput"`
}

// USL is a fit of the Universal Scalability Law,
//
//	X(N) = gamma N / (1 + alpha (N-1) + beta N (N-1))
type USL struct {
	Alpha float64 `json:"alpha"` // contention, 0 to 1
	Beta  float64 `json:"beta"`  // coherency
	Gamma float64 `json:"gamma"` // throughput at a concurrency of 1
	// The 95% intervals are nil unless there are more points than parameters.
	AlphaInterval *Interval `json:"alpha_interval"`
	BetaInterval  *Interval `json:"beta_interval"`
	GammaInterval *Interval `json:"gamma_interval"`

	// PeakN is the concurrency of the highest throughput; nil if the curve has no peak.
	PeakN          *float64 `json:"peak_n"`
	PeakThroughput *float64 `json:"peak_throughput"`
	// PeakNLow and PeakNHigh are its 95% interval. PeakNHigh alone is nil when
	// the data also fit a curve that never turns down.
	PeakNLow  *float64 `json:"peak_n_low"`
	PeakNHigh *float64 `json:"peak_n_high"`
	// PeakBeyondData says that the peak lies outside the measured concurrencies.
	PeakBeyondData bool `json:"peak_beyond_data"`

	// RSquared is the share of the throughput's variance that the curve explains.
	RSquared float64 `json:"r_squared"`
	Points   int     `json:"points"`
	MinN     float64 `json:"min_n"`
	MaxN     float64 `json:"max_n"`
}

// At is the fitted throughput at a concurrency.
func (u *USL) At(n float64) float64 { return params{u.Alpha, u.Beta, u.Gamma}.at(n) }

// Warnings says, in sentences for the reader, why the fit may mislead.
func (u *USL) Warnings() []string {
	var warnings []string
	if u.PeakBeyondData {
		warnings = append(warnings, fmt.Sprintf(
			"The peak at %.1f lies beyond the data (%g to %g), so it is an extrapolation; measure on both sides of it.", *u.PeakN, u.MinN, u.MaxN))
	}
	if u.PeakN != nil && u.PeakNLow != nil && u.PeakNHigh == nil {
		warnings = append(warnings, "The data also fit a curve with no peak; add repeats or higher concurrencies.")
	}
	if u.AlphaInterval == nil {
		warnings = append(warnings, "These points give no intervals; measure six concurrencies or more.")
	}
	if u.RSquared < 0.9 {
		warnings = append(warnings, fmt.Sprintf("The curve explains only %.0f%% of the variation in throughput.", 100*max(u.RSquared, 0)))
	}
	return warnings
}

// FitUSL fits the law by least squares on throughput, with no parameter
// negative and alpha, a share of the work, at most 1.
func FitUSL(points []Point) (*USL, error) {
	u := &USL{Points: len(points), MinN: math.Inf(1)}
	levels := map[float64]bool{}
	var top float64
	for _, p := range points {
		if !(p.N > 0) || !(p.Throughput >= 0) || math.IsInf(p.N+p.Throughput, 0) {
			return nil, fmt.Errorf("concurrency must be above zero and throughput not negative, but one point is %g, %g", p.N, p.Throughput)
		}
		levels[p.N] = true
		u.MinN, u.MaxN, top = min(u.MinN, p.N), max(u.MaxN, p.N), max(top, p.Throughput)
	}
	if len(levels) < len(params{}) {
		return nil, fmt.Errorf("a fit of three parameters needs at least 3 different concurrencies, and there are %d", len(levels))
	}
	if top == 0 {
		return nil, errors.New("every throughput is zero")
	}
	// Fitting in units of the highest throughput makes the tolerances relative.
	scaled := make(curve, len(points))
	for i, p := range points {
		scaled[i] = Point{p.N, p.Throughput / top}
	}
	best, sse := scaled.fit()
	if math.IsInf(sse, 0) {
		return nil, errors.New("the law does not fit these points; check that the concurrency and throughput are not swapped")
	}
	u.Alpha, u.Beta, u.Gamma = best[alpha], best[beta], best[gamma]*top
	u.RSquared = 1
	if total := scaled.variation(); total > negligible {
		u.RSquared = 1 - sse/total
	}
	if u.Beta > 0 && u.Alpha < 1 {
		n := math.Sqrt((1 - u.Alpha) / u.Beta)
		u.PeakN, u.PeakThroughput = &n, new(u.At(n))
		u.PeakBeyondData = n > u.MaxN || n < u.MinN
	}
	if cov := scaled.covariance(best, sse); cov != nil {
		u.setIntervals(cov, top)
	}
	return u, nil
}

// setIntervals gives the usual linearised t intervals, cut at the parameters' bounds.
func (u *USL) setIntervals(cov *mat.SymDense, unit float64) {
	t := critical(Alpha, float64(u.Points-len(params{})))
	around := func(value, variance float64) *Interval {
		half := t * math.Sqrt(max(variance, 0))
		return &Interval{max(value-half, 0), value + half}
	}
	u.AlphaInterval = around(u.Alpha, cov.At(alpha, alpha))
	u.AlphaInterval.High = min(u.AlphaInterval.High, 1)
	u.BetaInterval = around(u.Beta, cov.At(beta, beta))
	u.GammaInterval = around(u.Gamma, cov.At(gamma, gamma)*unit*unit)
	if u.PeakN == nil {
		return
	}
	// 1/peak² is close to linear in the parameters, as the peak itself is not.
	q := u.Beta / (1 - u.Alpha)
	slope := mat.NewVecDense(3, []float64{alpha: q / (1 - u.Alpha), beta: 1 / (1 - u.Alpha), gamma: 0})
	span := around(q, mat.Inner(slope, cov, slope))
	u.PeakNLow = new(1 / math.Sqrt(span.High))
	if span.Low > 0 {
		u.PeakNHigh = new(1 / math.Sqrt(span.Low))
	}
}
