package rows_test

import (
	"math/rand/v2"
	"testing"

	"hcilab/internal/analysis/rows"
)

func TestNoiseIsRarelyATrend(t *testing.T) {
	noise := rand.New(rand.NewPCG(2, 3))
	const series = 1000
	trends := 0
	for range series {
		rates := make([]float64, 12+noise.IntN(60))
		for i := range rates {
			rates[i] = 1000 + 250*noise.NormFloat64()
		}
		if _, _, trend := rows.Drift(rates); trend {
			trends++
		}
	}
	if trends > series/50 {
		t.Errorf("%d of %d level series were called trends", trends, series)
	}
}
