package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/analysis/lists"
)

// Runs is a figure of one system: each run's repeats. No run is empty, and no value negative.
type Runs [][]float64

// Means gives each run's mean.
func (r Runs) Means() []float64 {
	return lists.Map(r, func(repeats []float64) float64 { return stat.Mean(repeats, nil) })
}

// Mean counts each run once, however many repeats it has.
func (r Runs) Mean() float64 { return stat.Mean(r.Means(), nil) }

// Plus adds to every value.
func (r Runs) Plus(x float64) Runs {
	plus := func(value float64) float64 { return value + x }
	return lists.Map(r, func(repeats []float64) []float64 { return lists.Map(repeats, plus) })
}

// within is the relative variance between the repeats of a run, and its degrees of freedom.
func (r Runs) within() (variance, df float64) {
	for _, repeats := range r {
		if n := float64(len(repeats) - 1); n > 0 {
			variance, df = variance+n*relativeVariance(repeats), df+n
		}
	}
	return variance / max(df, 1), df
}

// perRepeat is the mean share of the repeats' variance that is left in a run's mean.
func (r Runs) perRepeat() (share float64) {
	for _, repeats := range r {
		share += 1 / float64(len(repeats)*len(r))
	}
	return share
}

// Scatter is the standard error of the logarithm of Mean, by the runs' own
// spread or, for one run, its repeats'. It is 0 for a single value.
func (r Runs) Scatter() float64 {
	if len(r) > 1 {
		return math.Sqrt(relativeVariance(r.Means()) / float64(len(r)))
	}
	variance, _ := r.within()
	return math.Sqrt(variance * r.perRepeat())
}

// RunsToMeasureDrift is how many runs show their drift well enough that none is assumed.
const RunsToMeasureDrift = 10

// unseenNoise is the spread that is assumed between repeats where a baseline has none, as a share of the assumed drift.
const unseenNoise = 0.2

// Chance is how far apart two sets of runs of one system come by chance.
type Chance struct {
	// Reach is the logarithm of the ratio of their means that is exceeded only so often.
	Reach float64
	// Drift is the relative standard deviation between runs on which that rests, and Assumed says that it was not measured.
	Drift   float64
	Assumed bool
}

// ChanceOf gives the reach that chance exceeds, in one direction, with probability alpha.
//
// The spread is the baseline's alone: of the other side only the numbers of runs and repeats
// count. So a repeat that gets worse moves the other's mean, and cannot widen what it is held to.
//
// With few runs their spread says little, and assumedDrift stands in. From three runs on, both
// are tried at half of alpha each, so that a steady system is not held to the assumption.
func ChanceOf(baseline, other Runs, assumedDrift, alpha float64) Chance {
	n, m := float64(len(baseline)), float64(len(other))
	within, withinDF := baseline.within()
	var between float64
	if n > 1 {
		between = relativeVariance(baseline.Means())
	}
	measured := func(alpha float64) Chance {
		fewerRepeats := within * max(other.perRepeat()-baseline.perRepeat(), 0)
		return Chance{Reach: critical(2*alpha, n-1) * math.Sqrt(between*(1/n+1/m)+fewerRepeats/m), Drift: math.Sqrt(between)}
	}
	assumed := func(alpha float64) Chance {
		within := within
		if withinDF == 0 {
			within = unseenNoise * unseenNoise * assumedDrift * assumedDrift
		}
		// Runs that lie further apart than the assumption are believed.
		drift := max(assumedDrift*assumedDrift, between-within*baseline.perRepeat())
		noise := within * (baseline.perRepeat()/n + other.perRepeat()/m)
		variance := drift*(1/n+1/m) + noise
		quantile := distuv.UnitNormal.Quantile(1 - alpha)
		// Only the repeats' part is estimated. These are Satterthwaite's degrees of freedom.
		if df := withinDF * variance * variance / (noise * noise); df > 0 && df < 1e4 {
			quantile = critical(2*alpha, df)
		}
		return Chance{Reach: quantile * math.Sqrt(variance), Drift: math.Sqrt(drift), Assumed: true}
	}
	switch expected := assumedDrift*assumedDrift + within*baseline.perRepeat(); {
	case n >= RunsToMeasureDrift:
		return measured(alpha)
	case n < 3:
		return assumed(alpha)
	case between*(n-1) > expected*distuv.ChiSquared{K: n - 1}.Quantile(1-Alpha): // the runs refute the assumption
		return measured(alpha)
	}
	a, b := measured(alpha/2), assumed(alpha/2)
	if a.Reach < b.Reach {
		return a
	}
	return b
}

// mostRuns is where RunsFor gives up.
const mostRuns = 1000

// RunsFor is about how many runs on each side, with this drift, would bring the
// reach of chance down to a factor of 1+change. It is 0 if a thousand would not do.
func RunsFor(drift, alpha, change float64) int {
	// The normal distribution gives a floor, which spares most of the search.
	z := distuv.UnitNormal.Quantile(1-alpha) * drift / math.Log1p(change)
	for n := max(2, math.Ceil(2*z*z)); n <= mostRuns; n++ {
		if critical(2*alpha, n-1)*drift*math.Sqrt(2/n) <= math.Log1p(change) {
			return int(n)
		}
	}
	return 0
}
