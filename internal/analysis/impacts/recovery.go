package impacts

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// recovers finds the first second, after the worst of the first so many, from
// which the rate holds its share of the old level: at once, and over the next
// half minute. A worst second is no dip if it is no worse than usual, or if with its
// neighbours it holds that share: a long time has such seconds by chance.
func recovers(rates []float64, during int, level, usualWorst float64) (int, bool) {
	const briefly, lasting = 3, 30
	full := fullRateShare * level
	from := slices.Index(rates, slices.Min(rates[:during]))
	if rates[from] >= min(full, usualWorst) || stat.Mean(rates[max(from-1, 0):min(from+2, len(rates))], nil) >= full {
		// What lies past those seconds is the next action's doing.
		if from = 0; during >= briefly && rates[0] >= min(full, usualWorst) && stat.Mean(rates[:min(during, lasting)], nil) >= full {
			return 0, true
		}
	}
	for i := from; i+min(briefly, len(rates)) <= len(rates); i++ {
		holds := func(n int) bool { return stat.Mean(rates[i:min(i+n, len(rates))], nil) >= full }
		if rates[i] >= min(full, usualWorst) && (i == 0 || holds(briefly)) && holds(lasting) {
			return i, true
		}
	}
	return 0, false
}

// byChance reports whether a light load's arrivals are random, by its job's word or by their spread,
// and explain every shortfall of its rates against the usual ones.
func byChance(rates, usual []float64, saidRandom bool) bool {
	const deviations = 4
	level, variance := stat.MeanVariance(usual, nil)
	if !saidRandom && variance < level/4 { // that of random arrivals is their mean
		return false
	}
	for _, n := range []int{3, 10, 30} {
		n = min(n, len(rates))
		least := min(fullRateShare*level, level-deviations*math.Sqrt(level/float64(n)+level/float64(len(usual))))
		for i := range len(rates) - n + 1 {
			if stat.Mean(rates[i:i+n], nil) < least {
				return false
			}
		}
	}
	return true
}
