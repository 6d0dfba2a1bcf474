package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hcilab/internal/analysis/summary"
)

// system makes runs whose figures all drift and scatter independently, the worst case for false alarms.
type system struct {
	rand             *rand.Rand
	results, repeats int
	// drift is each run's log-normal spread, and noise each repeat's.
	drift, noise float64
	// loss is the share of its IOPS that the first result loses.
	loss float64
}

func nightly(results, repeats int) system {
	return system{rand: rand.New(rand.NewPCG(1, 2)), results: results, repeats: repeats, drift: 0.05, noise: 0.01}
}

func (s system) losing(share float64) system { s.loss = share; return s }

func figuresOf(row *summary.Row) []**float64 {
	return []**float64{&row.IOPS, &row.BytesPerS, &row.Latency.Mean, &row.Latency.P99}
}

func (s system) runs(n int) (runs []*summary.Summary) {
	for range n {
		run := &summary.Summary{RunID: fmt.Sprintf("run-%x", s.rand.Uint64()), Status: summary.Complete}
		for result := range s.results {
			levels := []float64{5000, 4e7, 2, 9}
			for i := range levels {
				levels[i] *= math.Exp(s.drift * s.rand.NormFloat64())
			}
			if result == 0 {
				levels[0] *= 1 - s.loss
			}
			for range s.repeats {
				row := summary.Row{Point: fmt.Sprintf("step%d/load", result)}
				for i, figure := range figuresOf(&row) {
					*figure = new(levels[i] * math.Exp(s.noise*s.rand.NormFloat64()))
				}
				run.Results = append(run.Results, row)
			}
		}
		runs = append(runs, run)
	}
	return runs
}

var gateAt5 = Options{RegressionPercent: new(5.0)}

// judged is Compare without the set-up, which is most of the time that a comparison of small runs takes.
func judged(t *testing.T, sides ...[]*summary.Summary) *Comparison {
	t.Helper()
	c, err := judge(sides, gateAt5)
	if err != nil {
		t.Fatal(err)
	}
	return c.Comparison
}

// nights gives the shares of nights with each outcome, and as "different" those with any figure called so.
func nights(t *testing.T, n int, baseline system, runs int, tonight system) map[string]float64 {
	shares := map[string]float64{}
	for range n {
		c := judged(t, baseline.runs(runs), tonight.runs(1))
		if c.Judged != 4*baseline.results {
			t.Fatalf("judged %d figures of %d", c.Judged, 4*baseline.results)
		}
		shares[c.Gate.Outcome] += 100 / float64(n)
		if slices.ContainsFunc(c.Changes, func(c Change) bool { return c.Verdict != NoDifference }) {
			shares["different"] += 100 / float64(n)
		}
	}
	t.Logf("%2d runs, %2d figures, %d repeats, a loss of %2.0f%%: different %4.1f%%, exit 0 %5.1f%%, exit 1 %5.1f%%, exit 2 %4.1f%%",
		runs, 4*baseline.results, baseline.repeats, 100*tonight.loss, shares["different"], shares[Passed], shares[Regressed], shares[Unjudged])
	return shares
}

// thousands marks a test whose point is its thousands of comparisons.
func thousands(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds of CPU")
	}
	t.Parallel()
}

// shapes are one result with repeats and without, and a blueprint of six.
var shapes = []struct{ results, repeats, nights int }{{1, 1, 500}, {1, 3, 500}, {6, 1, 500}}

func TestAnUnchangedSystemIsRarelyCalledDifferent(t *testing.T) {
	thousands(t)
	for _, shape := range shapes {
		for _, runs := range []int{1, 3, 10, 30} {
			s := nightly(shape.results, shape.repeats)
			got := nights(t, shape.nights, s, runs, s)
			if got["different"] > 5 || got[Regressed] > 5 || (runs == 30 && got[Passed] < 95) {
				t.Errorf("%+v with %d runs: %v", shape, runs, got)
			}
		}
	}
}

func TestThirtyRunsFindALossOfAQuarter(t *testing.T) {
	thousands(t)
	for _, shape := range shapes {
		s := nightly(shape.results, shape.repeats)
		if got := nights(t, shape.nights, s, 30, s.losing(0.25)); got[Regressed] < 95 {
			t.Errorf("%+v: %v", shape, got)
		}
	}
}

func TestWithFewRunsALossBeyondTheLimitNeverPasses(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for _, runs := range []int{1, 2, 3, 5, 10, RunsToExcuse - 1} {
		s := nightly(1, 3)
		for night := range 200 {
			c := judged(t, s.runs(runs), s.losing(0.003*float64(night)).runs(1))
			if *c.Changes[0].Percent < -5 {
				if seen[c.Gate.Outcome]++; c.Gate.Outcome == Passed {
					t.Fatalf("with %d runs a change of %.1f%% passed", runs, *c.Changes[0].Percent)
				}
			}
		}
	}
	if seen[Regressed] == 0 || seen[Unjudged] == 0 {
		t.Errorf("the outcomes were %v", seen)
	}
}

func TestABaselineThatScattersWildlyExcusesNoLargeLoss(t *testing.T) {
	var baseline []*summary.Summary
	for i := range 30 {
		baseline = append(baseline, fixed(fmt.Sprint(i), float64(500+1000*(i%2)))...)
	}
	for iops, want := range map[float64]string{850: Passed, 750: Unjudged} {
		if c := judged(t, baseline, fixed("b", iops)); c.Gate.Outcome != want {
			t.Errorf("%g IOPS against 1,000: %+v", iops, c.Gate)
		}
	}
}

func TestAWorseRepeatNeverEasesTheGate(t *testing.T) {
	thousands(t)
	severity := map[string]int{Passed: 0, Unjudged: 1, Regressed: 2}
	r := rand.New(rand.NewPCG(5, 6))
	moves := map[[2]string]int{}
	for trial := range 400 {
		s := system{rand: r, results: 1 + r.IntN(2), repeats: 1 + r.IntN(4), drift: 0.1 * r.Float64(), noise: 0.1 * r.Float64() * r.Float64()}
		baseline := s.runs([]int{1, 2, 3, 5, 10, 30}[r.IntN(6)])
		s.repeats, s.loss = 1+r.IntN(4), 0.4*r.Float64()*float64(r.IntN(2))
		tonight := s.runs(1 + r.IntN(4))
		was := judged(t, baseline, tonight).Gate
		for range 6 {
			rows := tonight[r.IntN(len(tonight))].Results
			row := &rows[r.IntN(len(rows))]
			// One figure of one repeat gets worse: by a hair, by orders of magnitude, or a rate to nothing.
			factor := 1 + math.Pow(10, 5*r.Float64()-3)
			switch i := r.IntN(5); {
			case i == 4:
				*row.IOPS = 0
			case i < 2:
				**figuresOf(row)[i] /= factor
			default:
				**figuresOf(row)[i] *= factor
			}
			is := judged(t, baseline, tonight).Gate
			if severity[is.Outcome] < severity[was.Outcome] {
				t.Fatalf("trial %d: %+v became %+v", trial, was, is)
			}
			moves[[2]string{was.Outcome, is.Outcome}]++
			was = is
		}
	}
	if len(moves) != 6 {
		t.Errorf("the trials did not reach every outcome from every milder one: %v", moves)
	}
}
