// Package search finds the highest rate at which a load holds its bounds: it judges a trial, picks the next
// from those so far, and gives the answer. The fleet and the report use the same functions.
package search

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Precision is how far above the answer the limit may lie.
const Precision = 0.05

// What a trial is taken to show. Rates are on a logarithmic scale, and so these are shares.
const (
	cell = 0.004
	// blur is how near to the limit a trial can go either way.
	blur = 0.012
	// fluke is the chance that a trial misses far below the limit, as in a stall, and luck that one holds far above it.
	fluke, luck = 0.02, 0.002
	// outside is the chance beforehand that the limit lies below the range, and likewise above it.
	outside = 0.06
	// doubt is the chance that may be left of a limit above the precision.
	doubt = 0.08
	// mostVoid is how many trials in a row may have nothing to go by.
	mostVoid = 3
)

// belief is the chance that the limit lies at each of some rates. The first and the last lie outside the range.
//
// Halving it, and not an interval, is Horstein's probabilistic bisection. It takes about as
// many trials as the plain kind, in which one freak miss would cap the answer for good.
type belief struct{ at, chance []float64 }

func believe(s *plan.Search, tried []record.Tried) belief {
	n := int(math.Ceil(math.Log(s.High/s.Low)/cell)) + 2
	b := belief{slices.Concat([]float64{0}, floats.LogSpan(make([]float64, n), s.Low, s.High), []float64{math.Inf(1)}), make([]float64, n+2)}
	for i, limit := range b.at {
		if b.chance[i] = (1 - 2*outside) / float64(n); i == 0 || i > n {
			b.chance[i] = outside
		}
		for _, t := range tried {
			b.chance[i] *= likelihood(t, limit)
		}
	}
	floats.Scale(1/floats.Sum(b.chance), b.chance)
	return b
}

func likelihood(t record.Tried, limit float64) float64 {
	holds := luck + (1-luck-fluke)*distuv.UnitNormal.CDF(math.Log(limit/t.Rate)/blur)
	switch saturated := t.Delivered > 0 && t.Delivered < 0.9*t.Rate; {
	case t.Verdict == summary.Held:
		return holds
	case t.Verdict != summary.Missed:
		return 1
	case saturated && limit > 1.05*t.Delivered: // what an overloaded system delivers is about its most
		return fluke
	case saturated && limit < t.Delivered/4:
		return 0.3
	}
	return 1 - holds
}

func (b belief) quantile(q float64) float64 {
	i, _ := slices.BinarySearch(floats.CumSum(make([]float64, len(b.chance)), b.chance), q)
	return b.at[min(i, len(b.at)-1)]
}

// count gives how often a rate held, and how often it missed.
func count(tried []record.Tried, rate float64) (held, missed int) {
	for _, t := range tried {
		if t.Rate == rate && t.Verdict == summary.Held {
			held++
		} else if t.Rate == rate && t.Verdict == summary.Missed {
			missed++
		}
	}
	return held, missed
}

// best is the highest rate that held at least so often, and more often than it missed; or 0.
func best(tried []record.Tried, times int) (rate float64) {
	for _, t := range tried {
		if held, missed := count(tried, t.Rate); held >= times && held > missed {
			rate = max(rate, t.Rate)
		}
	}
	return rate
}

func allVoid(tried []record.Tried) bool {
	return len(tried) >= mostVoid && !slices.ContainsFunc(tried[len(tried)-mostVoid:], func(t record.Tried) bool { return t.Verdict != summary.Void })
}

// Next gives the rate of the next trial, or 0 if the search is over. accepts tells whether the tool can keep a rate.
func Next(s *plan.Search, tried []record.Tried, accepts func(rate float64) bool) float64 {
	left, candidate, confirmed := plan.MostTrials-len(tried), best(tried, 1), best(tried, 2)
	b := believe(s, tried)
	_, missedLowest := count(tried, s.Low)
	near := func(rate float64) bool { return rate == s.High || b.quantile(1-doubt) <= rate*(1+Precision) }
	switch {
	case left <= 0 || allVoid(tried) || (candidate == 0 && missedLowest >= 2):
		return 0
	case confirmed > 0 && (near(confirmed) || (left == 1 && confirmed == candidate)):
		return 0
	case candidate > 0 && (near(candidate) || left == 1):
		return candidate
	case candidate == 0 && left <= 2:
		return s.Low
	}
	// Near the end it aims a little low, at a rate that will also hold in the repeat.
	aim := b.quantile(0.5)
	if left <= 3 || b.quantile(0.8) <= b.quantile(0.2)*(1+Precision) {
		aim = b.quantile(0.2) / (1 + blur)
	}
	if left == 2 && aim < candidate*(1+Precision) && candidate > confirmed {
		return candidate
	}
	return nearest(s, max(aim, candidate*(1+blur)), accepts)
}

// nearest gives a rate of three digits within the range that the tool accepts. The planner has seen to it that the ends are such.
func nearest(s *plan.Search, aim float64, accepts func(float64) bool) float64 {
	for step := 0.0; ; step += cell {
		for _, rate := range []float64{aim / (1 + step), aim * (1 + step)} {
			rate, _ = strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 3, 64), 64)
			if rate <= s.Low || rate >= s.High || accepts(rate) {
				return min(max(rate, s.Low), s.High)
			}
		}
	}
}
