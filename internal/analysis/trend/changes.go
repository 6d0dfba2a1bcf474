package trend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// leastRuns is how many runs a level needs, so that one odd night is no change.
	leastRuns = 2
	// weak is the p-value at which a split is worth a closer look.
	weak = 0.1
)

// splitter finds where a series changes its level: by E-Divisive's energy statistic (Matteson and James, 2014), with
// Student's t in place of permutations, and splitting freely before merging, as in Hunter (Fleming and others, 2023).
type splitter struct {
	x []float64
	// sums[i][j] is the sum of the distances between each of the first i values and each of the first j.
	sums [][]float64
	// leastSD keeps values that are all but equal from looking infinitely precise.
	leastSD float64
}

// Changes gives the indexes at which new levels begin. alpha is the share of steady series that may have any.
func Changes(x []float64, leastSD, alpha float64) []int {
	s := splitter{x, make([][]float64, len(x)+1), leastSD}
	for i := range s.sums {
		s.sums[i] = make([]float64, len(x)+1)
		for j := 1; i > 0 && j <= len(x); j++ {
			s.sums[i][j] = s.sums[i-1][j] + s.sums[i][j-1] - s.sums[i-1][j-1] + math.Abs(x[i-1]-x[j-1])
		}
	}
	edges := slices.Concat([]int{0}, s.split(0, len(x)), []int{len(x)})
	for len(edges) > 2 {
		weakest, most := 0, -1.0
		for i := 1; i < len(edges)-1; i++ {
			if p := s.p(edges[i-1], edges[i], edges[i+1]); p > most {
				weakest, most = i, p
			}
		}
		// Any run could have been the place.
		if most <= alpha/float64(len(x)) {
			break
		}
		edges = slices.Delete(edges, weakest, weakest+1)
		for i := max(weakest-1, 1); i <= weakest && i < len(edges)-1; i++ {
			edges[i], _ = s.best(edges[i-1], edges[i+1], edges[i+1])
		}
	}
	return edges[1 : len(edges)-1]
}

func (s splitter) split(from, to int) []int {
	if to-from < 2*leastRuns {
		return nil
	}
	at, end := s.best(from, from, to)
	if s.p(from, at, end) > weak {
		return nil
	}
	return slices.Concat(s.split(from, at), []int{at}, s.split(at, to))
}

// best gives the two neighbouring stretches that differ most. The first begins at from, and the second ends between leastEnd and mostEnd.
func (s splitter) best(from, leastEnd, mostEnd int) (at, end int) {
	between := func(a, b, c, d int) float64 { return s.sums[b][d] - s.sums[a][d] - s.sums[b][c] + s.sums[a][c] }
	most := math.Inf(-1)
	for t := from + leastRuns; t <= mostEnd-leastRuns; t++ {
		for e := max(t+leastRuns, leastEnd); e <= mostEnd; e++ {
			m, n := float64(t-from), float64(e-t)
			energy := 2*between(from, t, t, e)/(m*n) - between(from, t, from, t)/(m*(m-1)) - between(t, e, t, e)/(n*(n-1))
			if q := m * n / (m + n) * energy; q > most {
				most, at, end = q, t, e
			}
		}
	}
	return at, end
}

// p is the chance that two stretches of one level have means so far apart.
func (s splitter) p(from, at, to int) float64 {
	m, n := float64(at-from), float64(to-at)
	before, beforeVariance := stat.MeanVariance(s.x[from:at], nil)
	after, afterVariance := stat.MeanVariance(s.x[at:to], nil)
	variance := max(((m-1)*beforeVariance+(n-1)*afterVariance)/(m+n-2), s.leastSD*s.leastSD)
	return 2 * distuv.StudentsT{Sigma: 1, Nu: m + n - 2}.Survival(math.Abs(after-before)/math.Sqrt(variance*(1/m+1/n)))
}
