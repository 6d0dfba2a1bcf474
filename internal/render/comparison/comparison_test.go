package comparison_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/analysis"
	"hcilab/internal/analysis/compare"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/comparison"
)

// outage stops one VM of two for so long, a minute into a step of five.
func outage(t *testing.T, seconds float64) []*summary.Summary {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("s", 2, 0, 300)), func(g *sim.Guest) {
		if g.VM.Index == 0 {
			g.Stream().Rate = sim.During(60, 60+seconds, 0, 1000)
		}
	})
	sim.Act(t, run, "cut", action.VMMigrate, 60, 62, 0, "vm-0")
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	return []*summary.Summary{s}
}

func TestAStallAndAMomentThatNeverCameAreShownAlsoFromJSON(t *testing.T) {
	short := outage(t, 63)
	for seconds, want := range map[float64]string{133: "stall (cut, affected) 1m3s 2m13s", 999: "time to full rate (cut, affected) 1m3s > 4m"} {
		runs := [][]*summary.Summary{short, outage(t, seconds)}
		written := func(c *compare.Comparison) string {
			var out strings.Builder
			if err := errors.Join(comparison.Text(&out, c), comparison.HTML(&out, c, runs)); err != nil {
				t.Fatal(err)
			}
			return out.String()
		}
		c, err := compare.Compare(runs, compare.Options{RegressionPercent: new(5.0)})
		if err != nil {
			t.Fatal(err)
		}
		if text, _, _ := strings.Cut(written(c), "<!DOCTYPE"); !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("there is no %q in\n%s", want, text)
		}
		var read compare.Comparison
		data, err := json.Marshal(c)
		if err := errors.Join(err, json.Unmarshal(data, &read)); err != nil || written(&read) != written(c) {
			t.Errorf("it differs after a trip through JSON: %v", err)
		}
	}
}
