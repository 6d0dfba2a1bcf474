package trend

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
)

// nights gives runs whose IOPS and p99 each drift by 3% about a level.
func nights(random *rand.Rand, n int, level func(night int) float64) (runs []*summary.Summary) {
	for night := range n {
		row := summary.Row{Name: "s/load", Point: "s/load", Entry: "load", RateFigure: "iops", Window: &summary.Window{ToS: 60}}
		row.IOPS, row.Latency.P99 = new(10_000*level(night)*(1+0.03*random.NormFloat64())), new(4*(1+0.03*random.NormFloat64()))
		runs = append(runs, &summary.Summary{
			RunID: fmt.Sprint(night), Name: "oltp", Status: summary.Complete, StartedAt: new(time.Unix(int64(night)*86400, 0)),
			Results: []summary.Row{row}, Setup: summary.Setup{Steps: []summary.PlannedStep{{Phase: "s"}}},
		})
	}
	return runs
}

func changesIn(t *testing.T, runs []*summary.Summary) *Trend {
	t.Helper()
	got, err := Of(runs, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func steps(at map[int]float64) func(int) float64 {
	return func(night int) float64 {
		level := 1.0
		for from, factor := range at {
			if night >= from {
				level *= factor
			}
		}
		return level
	}
}

func TestThirtyNights(t *testing.T) {
	const trials = 400
	for name, factor := range map[string]float64{"steady": 1, "15% down": 0.85, "15% up": 1.15} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(30, 3))
			placed, wrong := 0.0, 0.0
			for range trials {
				night := 1 + random.IntN(29)
				got := changesIn(t, nights(random, 30, steps(map[int]float64{night: factor})))
				right := func(c Change) bool {
					return factor != 1 && c.Metric == "iops" && slices.Contains([]string{fmt.Sprint(night - 1), fmt.Sprint(night), fmt.Sprint(night + 1)}, c.RunID)
				}
				if slices.ContainsFunc(got.Changes, right) {
					placed++
				}
				if len(slices.DeleteFunc(got.Changes, right)) > 0 {
					wrong++
				}
			}
			t.Logf("placed within one night: %.1f%%; with a false change: %.1f%%", 100*placed/trials, 100*wrong/trials)
			if (factor != 1 && placed < 0.9*trials) || wrong > 0.05*trials {
				t.Fail()
			}
		})
	}
}

func TestChangesComeWithWhatDiffered(t *testing.T) {
	runs := nights(rand.New(rand.NewPCG(1, 1)), 40, steps(map[int]float64{12: 0.7, 20: 1 / 0.7, 30: 0.8}))
	for night, run := range runs {
		run.RunLabel, run.Labels = fmt.Sprint("night ", night), map[string]string{"date": fmt.Sprint(night), "firmware": map[bool]string{false: "7.0", true: "7.1"}[night >= 12]}
		run.Platform = plan.Platform{Settings: map[string]string{"container": fmt.Sprint(night >= 21)}}
	}
	runs[5].Findings, *runs[5].Results[0].IOPS = []summary.Finding{{Severity: summary.Critical}}, 1
	*runs[25].Results[0].IOPS *= 0.85 // one odd night
	var said []string
	got := changesIn(t, runs)
	for _, c := range got.Changes {
		said = append(said, fmt.Sprintln(c.RunID, c.Metric, c.Verdict, c.SetupRunID, c.Setup))
	}
	want := []string{"12 iops worse 12 [{label firmware [7.0 7.1]}]\n", "20 iops better 21 [{platform container [false true]}]\n", "30 iops worse  []\n"}
	if !slices.Equal(said, want) || *got.Changes[0].Percent > -27 || *got.Changes[0].Percent < -33 || len(got.Runs) != 39 || len(got.Warnings) != 1 {
		t.Errorf("%q, %v", said, got.Warnings)
	}
}

func TestTwoSystemsInOneTrendDrawAWarning(t *testing.T) {
	runs := nights(rand.New(rand.NewPCG(1, 1)), 10, steps(nil))
	for night, run := range runs {
		run.Labels = map[string]string{"side": fmt.Sprint(night % 2)}
	}
	if got := changesIn(t, runs); len(got.Warnings) != 1 {
		t.Errorf("%q", got.Warnings)
	}
}

func TestValuesThatHardlyVaryHaveNoChange(t *testing.T) {
	if got := Changes([]float64{1, 1, 1, 1, 1, 1.001, 1.001, 1.001, 1.001, 1.001}, leastDrift, alpha); len(got) > 0 {
		t.Error(got)
	}
	if got := Changes([]float64{1, 1, 1, 2, 2, 2}, leastDrift, alpha); !slices.Equal(got, []int{3}) {
		t.Error(got)
	}
}
