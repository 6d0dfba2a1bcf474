package report

import (
	"encoding/json"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAHeadlinesTable(t *testing.T) {
	mean := func(x float64) *summary.Estimate {
		return &summary.Estimate{Value: x, Low: new(x - 1), High: new(x + 1)}
	}
	h := summary.Headline{Figures: []string{"rate", figure.DiskIO, "p99_ms", "time_to_steady"}, Lines: []summary.HeadlineLine{
		{Load: "s/read", Values: map[string]string{"fs": "xfs"}, Baseline: true, Figures: map[string]summary.HeadlineFigure{
			"rate": {Mean: mean(100), Unit: summary.IOPS}, "p99_ms": {Mean: mean(2), UpperBound: true}, "time_to_steady": {NotReached: true},
		}},
		{Load: "s/read", Values: map[string]string{"fs": "ext4"}, Figures: map[string]summary.HeadlineFigure{
			"rate": {Mean: mean(150), Unit: summary.IOPS, Gain: mean(50)},
		}},
	}}
	const want = `fs                IOPS               Change     p99  Time to steady state
xfs    100 (99 to 101)             baseline  ≤ 2 ms           not reached
ext4  150 (149 to 151)  +50% (+49% to +51%)       –                     –
`
	if got := columns(headlineTable(h)); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAMetricThatWasNeverReportedIsExplained(t *testing.T) {
	step := sim.Step("s", 1, 0, 5)
	step.Run[0].Headline = []string{"metric:synk_ms"}
	run, status := sim.Run(t, sim.Plan(1, 1, step), func(g *sim.Guest) { g.Work().Values = map[string]float64{"sync_ms": 1} })
	s := must(analysis.Analyze(t.Context(), run, status))
	if got := headlineHint(s, s.Headlines[0]); got != "No metric was reported as “synk_ms”; there was sync_ms." {
		t.Error(got)
	}
	// A summary that was read back has none of the fields that JSON leaves out.
	var stored summary.Summary
	var out strings.Builder
	if err := json.Unmarshal(must(json.Marshal(s)), &stored); err != nil {
		t.Fatal(err)
	}
	if err := Table(&out, &stored); err != nil || !strings.Contains(out.String(), "s/load        –\nNo metric was reported as “synk_ms”; there was sync_ms.") {
		t.Errorf("%v\n%s", err, &out)
	}
}
