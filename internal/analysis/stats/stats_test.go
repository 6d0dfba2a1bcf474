package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func near(t *testing.T, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*math.Abs(want)) {
		t.Errorf("%s is %.8g, want %.8g", what, got, want)
	}
}

func normal(r *rand.Rand, n int, mean, sd float64) []float64 {
	samples := make([]float64, n)
	for i := range samples {
		samples[i] = mean + sd*r.NormFloat64()
	}
	return samples
}

func TestMeanUsesStudentsT(t *testing.T) {
	// The standard error is 1/sqrt(2), and t(0.975, 4) is 2.776445.
	got := Mean([]float64{8, 9, 10, 11, 12})
	near(t, "mean", got.Value, 10, 1e-12)
	near(t, "low", got.Interval.Low, 10-2.776445/math.Sqrt2, 1e-6)
	near(t, "high", got.Interval.High, 10+2.776445/math.Sqrt2, 1e-6)
	if one := Mean([]float64{7}); one.Value != 7 || one.Interval != nil {
		t.Errorf("one sample gave %+v", one)
	}
}

func TestGainIntervalsCoverTheTruth(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		na, nb   int
		sda, sdb float64
	}{{3, 3, 3, 3}, {5, 5, 10, 11}, {3, 10, 5, 5}, {10, 10, 2, 15}} {
		r := rand.New(rand.NewPCG(1, 2))
		const trials = 4000
		covered := 0
		for range trials {
			if gain, _ := Gain(normal(r, c.na, 100, c.sda), normal(r, c.nb, 110, c.sdb)); gain.Interval.Contains(0.1) {
				covered++
			}
		}
		if share := float64(covered) / trials; share < 0.94 || share > 0.99 {
			t.Errorf("%+v: %.3f of the intervals hold the true gain", c, share)
		}
	}
}

func TestGainAtTheEdges(t *testing.T) {
	if _, ok := Gain([]float64{0, 0}, []float64{1, 2}); ok {
		t.Error("there is a gain over zero")
	}
	if gain, ok := Gain([]float64{10}, []float64{15, 15}); !ok || gain.Value != 0.5 || gain.Interval != nil {
		t.Errorf("one baseline sample gave %+v", gain)
	}
	if gain, _ := Gain([]float64{9, 11}, []float64{0, 0}); *gain.Interval != (Interval{-1, -1}) {
		t.Errorf("a dead system gave %+v", gain.Interval)
	}
	if gain, _ := Gain([]float64{1, 1e6}, []float64{5, 5}); math.IsInf(gain.Interval.High, 0) {
		t.Error("the interval cannot be written as JSON")
	}
}

func TestRunsForMatchesTheTables(t *testing.T) {
	// With a drift of 5%, t(0.975, 10) x 0.05 x sqrt(2/11) = 0.0475 is the first to be under ln(1.05).
	if n := RunsFor(0.05, 0.025, 0.05); n != 11 {
		t.Errorf("%d runs", n)
	}
}

func TestChanceMatchesTheTables(t *testing.T) {
	one := Runs{{100}}
	if c := ChanceOf(one, one, 0.05, 0.025); !c.Assumed {
		t.Errorf("%+v", c)
	} else {
		near(t, "the reach of one run each", c.Reach, 1.959964*math.Hypot(0.05, 0.01)*math.Sqrt2, 1e-6)
	}
	// With no drift, three repeats each that scatter by 1% have t(0.975, 2) = 4.302653.
	three := Runs{{99, 100, 101}}
	near(t, "the reach of repeats", ChanceOf(three, three, 0, 0.025).Reach, 4.302653*0.01*math.Sqrt(2.0/3), 1e-6)
	// Ten runs at 3% either side of their mean, and t(0.975, 9) = 2.262157.
	ten := Runs{{97}, {103}, {97}, {103}, {97}, {103}, {97}, {103}, {97}, {103}}
	if c := ChanceOf(ten, one, 0.5, 0.025); c.Assumed {
		t.Errorf("%+v", c)
	} else {
		near(t, "the reach of ten runs", c.Reach, 2.262157*0.03*math.Sqrt(10.0/9)*math.Sqrt(1.1), 1e-6)
	}
	for name, runs := range map[string]Runs{"steady": {{99.9}, {100}, {100.1}}, "wild": {{70}, {100}, {130}}} {
		if c := ChanceOf(runs, one, 0.05, 0.025); c.Assumed {
			t.Errorf("three %s runs were held to the assumption: %+v", name, c)
		}
	}
}
