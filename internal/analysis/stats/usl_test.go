package stats

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/testenv"
)

func exact(p params, ns ...float64) []Point {
	var points []Point
	for _, n := range ns {
		points = append(points, Point{n, p.at(n)})
	}
	return points
}

func mustFit(t *testing.T, points []Point) *USL {
	t.Helper()
	u, err := FitUSL(points)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(u); err != nil {
		t.Fatalf("%v: %+v", err, u)
	}
	return u
}

func TestUSLReproducesSPECSDM91(t *testing.T) {
	samples := os.Getenv("HCILAB_SAMPLES")
	if samples == "" {
		testenv.Skip(t, "the public samples: HCILAB_SAMPLES is not set")
	}
	text, err := os.ReadFile(filepath.Join(samples, "usl", "specsdm91.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var points []Point
	for _, row := range rows[1:] {
		n, _ := strconv.ParseFloat(row[0], 64)
		x, _ := strconv.ParseFloat(row[1], 64)
		points = append(points, Point{n, x})
	}
	u := mustFit(t, points)
	near(t, "alpha", u.Alpha, 0.0277285, 1e-5)
	near(t, "beta", u.Beta, 0.0001044, 5e-4)
	near(t, "gamma", u.Gamma, 89.995, 1e-5)
	near(t, "peak", *u.PeakN, 96.52, 1e-4)
	if u.PeakBeyondData || len(u.Warnings()) > 0 {
		t.Errorf("warnings: %v", u.Warnings())
	}
}

func TestUSLRecoversItsParametersAtAnyScale(t *testing.T) {
	for _, want := range []params{{0.05, 0.002, 100}, {0.00074, 2.8e-6, 2500}, {0.6, 0.01, 1e-3}, {0.01, 1e-5, 3e9}} {
		u := mustFit(t, exact(want, 2, 4, 16, 48, 96, 288, 576))
		near(t, "alpha", u.Alpha, want[alpha], 1e-4)
		near(t, "beta", u.Beta, want[beta], 1e-4)
		near(t, "gamma", u.Gamma, want[gamma], 1e-4)
		if beyond := math.Sqrt((1-want[alpha])/want[beta]) > 576; u.PeakBeyondData != beyond {
			t.Errorf("%v: beyond the data is %v", want, u.PeakBeyondData)
		}
	}
}

func TestUSLInventsNoPeak(t *testing.T) {
	for name, points := range map[string][]Point{
		"linear":      exact(params{0, 0, 50}, 1, 2, 4, 8, 16),
		"amdahl":      exact(params{0.1, 0, 50}, 1, 2, 4, 8, 16),
		"flat":        exact(params{1, 0, 50}, 1, 2, 4, 8, 16),
		"superlinear": {{1, 10}, {2, 22}, {4, 50}, {8, 120}},
	} {
		if u := mustFit(t, points); u.PeakN != nil || u.Beta != 0 || u.Alpha < 0 {
			t.Errorf("%s: %+v", name, u)
		}
	}
}

func TestUSLBeatsTheTruthAndCoversIt(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes many fits")
	}
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	truth := params{0.03, 0.0004, 100}
	peak := math.Sqrt((1 - truth[alpha]) / truth[beta])
	const trials = 300
	covered := map[string]int{}
	for range trials {
		points := exact(truth, 1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128)
		for i := range points {
			points[i].Throughput += 20 * r.NormFloat64()
		}
		u := mustFit(t, points)
		if curve(points).squares(params{u.Alpha, u.Beta, u.Gamma}) > curve(points).squares(truth) {
			t.Fatalf("%+v is not the least squares fit of %v", u, points)
		}
		for name, holds := range map[string]bool{
			"alpha": u.AlphaInterval.Contains(truth[alpha]),
			"beta":  u.BetaInterval.Contains(truth[beta]),
			"gamma": u.GammaInterval.Contains(truth[gamma]),
			"peak":  Interval{*u.PeakNLow, *u.PeakNHigh}.Contains(peak),
		} {
			if holds {
				covered[name]++
			}
		}
	}
	for _, name := range []string{"alpha", "beta", "gamma", "peak"} {
		if share := float64(covered[name]) / trials; share < 0.91 || share > 0.99 {
			t.Errorf("%.2f of the intervals hold the true %s", share, name)
		}
	}
}

func TestUSLRefusesWhatItCannotFit(t *testing.T) {
	for want, points := range map[string][]Point{
		"3 different": {{1, 5}, {1, 6}, {2, 9}, {2, 8}},
		"above zero":  {{0, 5}, {1, 6}, {2, 9}},
		"negative":    {{1, math.NaN()}, {2, 6}, {3, 9}},
		"is zero":     {{1, 0}, {2, 0}, {3, 0}},
	} {
		if _, err := FitUSL(points); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", points, err)
		}
	}
}
