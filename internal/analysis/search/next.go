// Package search finds the highest rate at which a load holds its bounds: it judges a trial, picks the next
// from those so far, and gives the answer. The fleet and the report use the same functions.
package search

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Precision is how far the answer may lie from the limit.
const Precision = 0.05

// What a trial is taken to show. Rates are on a logarithmic scale, and so these are shares.
const (
	cell = 0.005
	// blur is how near to the limit a trial can go either way.
	blur = 0.016
	// fluke is the chance that a trial misses far below the limit, as in a stall, and luck that one holds far above it.
	fluke, luck = 0.06, 0.002
	// sag is by about how much overload may lower what a system delivers.
	sag = 0.15
	// outside is the chance beforehand that the limit lies below the range, and likewise above it.
	outside = 0.06
	// A search ends once its answer is sure. It stops halving once one is likely, or only the last trials are left.
	sure, likely, lastTrials = 0.995, 0.8, 3
	// mostVoid is how many trials in a row may have nothing to go by.
	mostVoid = 3
)

// belief is the chance that the limit lies at each of some rates. The first and the last lie outside the range.
//
// Halving it, and not an interval, is Horstein's probabilistic bisection. It takes about as
// many trials as the plain kind, in which one freak miss would cap the answer for good.
type belief struct{ at, chance, upTo []float64 }

func believe(s *plan.Search, tried []record.Tried) belief {
	n := int(math.Ceil(math.Log(s.High/s.Low)/cell)) + 2
	b := belief{at: slices.Concat([]float64{0}, floats.LogSpan(make([]float64, n), s.Low, s.High), []float64{math.Inf(1)}), chance: make([]float64, n+2)}
	b.at[n] = s.High
	for i, limit := range b.at {
		if b.chance[i] = (1 - 2*outside) / float64(n); i == 0 || i > n {
			b.chance[i] = outside
		}
		for _, t := range tried {
			b.chance[i] *= likelihood(t, limit)
		}
	}
	floats.Scale(1/floats.Sum(b.chance), b.chance)
	b.upTo = floats.CumSum(make([]float64, n+2), b.chance)
	return b
}

// holds is the chance that a trial at a rate holds.
func holds(rate, limit float64) float64 {
	switch ratio := limit / rate; {
	case ratio < 1-6*blur:
		return luck
	case ratio > 1+6*blur:
		return 1 - fluke
	default:
		return luck + (1-luck-fluke)*distuv.UnitNormal.CDF(math.Log(ratio)/blur)
	}
}

func likelihood(t record.Tried, limit float64) float64 {
	switch saturated := t.Delivered > 0 && t.Delivered < 0.9*t.Rate; {
	case t.Verdict == summary.Held:
		return holds(t.Rate, limit)
	case t.Verdict != summary.Missed:
		return 1
	case saturated && limit > t.Delivered: // what an overloaded system delivers is about its most
		return (1 - holds(t.Rate, limit)) * max(fluke, math.Exp(-math.Log(limit/t.Delivered)/sag))
	case saturated && limit < t.Delivered/4:
		return 0.3
	}
	return 1 - holds(t.Rate, limit)
}

func (b belief) quantile(q float64) float64 {
	i, _ := slices.BinarySearch(b.upTo, q)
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

// worth is the chance that a rate, if it holds so many times more, is an answer within the precision.
func (b belief) worth(rate float64, trials int) (chance float64) {
	i, _ := slices.BinarySearch(b.at, rate/(1+Precision))
	highest := rate == b.at[len(b.at)-2] // which is also the answer for any limit above the range
	for ; rate > 0 && i < len(b.at) && (highest || b.at[i] <= rate/(1-Precision)); i++ {
		chance += b.chance[i] * math.Pow(holds(rate, b.at[i]), float64(trials))
	}
	return chance
}

// Next gives the rate of the next trial, or 0 if the search is over. accepts tells whether the tool can keep a rate.
func Next(s *plan.Search, tried []record.Tried, accepts func(rate float64) bool) float64 {
	left, candidate, confirmed := plan.MostTrials-len(tried), best(tried, 1), best(tried, 2)
	b := believe(s, tried)
	_, missedLowest := count(tried, s.Low)
	switch {
	case left <= 0 || allVoid(tried) || (candidate == 0 && missedLowest >= 2) || b.worth(confirmed, 0) >= sure:
		return 0
	case candidate == 0 && left <= 2:
		return s.Low
	}
	// The likeliest answer is a rate that has held, or a new one that there is time to try twice.
	var answer, chance float64
	rates := lists.Map(tried, func(t record.Tried) float64 { return t.Rate })
	for q := 0.02; q < 0.9; q += 0.04 {
		rates = append(rates, nearest(s, b.quantile(q)/(1+blur), accepts))
	}
	for _, rate := range rates {
		held, missed := count(tried, rate)
		if need := max(2, missed+1) - held; rate > confirmed && need <= left && b.worth(rate, need) > chance {
			answer, chance = rate, b.worth(rate, need)
		}
	}
	switch {
	case left > lastTrials && chance < likely:
		return nearest(s, b.quantile(0.5), accepts)
	case left <= 2 && chance <= b.worth(confirmed, 0)/2:
		return 0
	case answer == 0 && confirmed == 0:
		return candidate
	}
	return answer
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
