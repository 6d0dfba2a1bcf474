package report

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
)

// TestEveryFigureOfTheSchemaIsShown asks two runs for every figure that a blueprint can name.
func TestEveryFigureOfTheSchemaIsShown(t *testing.T) {
	var schema struct {
		Defs struct {
			Figure struct {
				Pattern  string
				Examples []string
			}
		} `json:"$defs"`
	}
	text, err := os.ReadFile("../../blueprints/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	names := schema.Defs.Figure.Examples
	if want := "^(" + strings.Join(names, "|") + "|metric:.+)$"; schema.Defs.Figure.Pattern != want {
		t.Errorf("the schema's pattern should be %s", want)
	}
	if shown := append(keys(headlineColumns), scalability, diskIO); !slices.Equal(slices.Sorted(slices.Values(shown)), slices.Sorted(slices.Values(names))) {
		t.Errorf("the report shows %v, and the schema has %v", shown, names)
	}

	have := map[string]bool{}
	showcase, done := sim.Showcase(t, "")
	failure, over := sim.NodeFailure(t)
	for _, step := range slices.Concat(showcase.Plan.Steps, failure.Plan.Steps) {
		for i := range step.Run {
			step.Run[i].Headline = names
		}
	}
	for _, s := range []*analysis.Summary{must(analysis.Analyze(t.Context(), showcase, done)), must(analysis.Analyze(t.Context(), failure, over))} {
		for _, l := range s.Headlines[0].Lines {
			for name := range l.Figures {
				have[name] = true
			}
		}
		if err := HTML(new(strings.Builder), s); err != nil {
			t.Error(err)
		}
	}
	for name := range headlineColumns {
		if !have[name] && name != "time_to_finish" && name != "controller_cpu" { // neither run has these
			t.Errorf("no line has %s", name)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAHeadlinesTable(t *testing.T) {
	mean := func(x float64) *analysis.Estimate {
		return &analysis.Estimate{Value: x, Low: new(x - 1), High: new(x + 1)}
	}
	h := analysis.Headline{Figures: []string{"rate", diskIO, "p99_ms", "time_to_steady"}, Lines: []analysis.HeadlineLine{
		{Load: "s/read", Values: map[string]string{"fs": "xfs"}, Baseline: true, Figures: map[string]analysis.HeadlineFigure{
			"rate": {Mean: mean(100), Unit: analysis.IOPS}, "p99_ms": {Mean: mean(2), UpperBound: true}, "time_to_steady": {NotReached: true},
		}},
		{Load: "s/read", Values: map[string]string{"fs": "ext4"}, Figures: map[string]analysis.HeadlineFigure{
			"rate": {Mean: mean(150), Unit: analysis.IOPS, Gain: mean(50)},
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
}
