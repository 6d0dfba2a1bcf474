package answer_test

import (
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/render/answer"
)

func says(t *testing.T, run *record.Run, status *record.Status, want string) {
	t.Helper()
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(answer.Of(s), "\n"); !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

func TestASweepOfTwoValuesIsToldAgainstItsBaseline(t *testing.T) {
	ms := map[string]float64{"fast/1": 2, "slow/1": 3, "fast/2": 10, "slow/2": 20}
	var steps []plan.Step
	for _, depth := range []string{"1", "2"} {
		for _, class := range []string{"fast", "slow"} {
			step := sim.Step("s", 1, 0, 20)
			step.Values, step.Baseline, step.Run[0].Headline = map[string]string{"class": class, "depth": depth}, map[string]string{"class": "fast"}, []string{"mean_ms"}
			steps = append(steps, step)
		}
	}
	run, status := sim.Run(t, sim.Plan(1, 1, steps...), func(g *sim.Guest) {
		g.Stream().LatencyMs = sim.Flat(ms[g.Step.Values["class"]+"/"+g.Step.Values["depth"]])
	})
	says(t, run, status, "Against class=fast, with all else equal, the change was between +50% and +100%.")
}

func TestAnActionsTimeIsToldIfTheBlueprintAsksForIt(t *testing.T) {
	step := sim.Step("s", 1, 0, 120)
	step.Run[0].Headline = []string{"action_time"}
	run, status := sim.Run(t, sim.Plan(1, 1, step), func(*sim.Guest) {})
	sim.Act(t, run, "first", action.VMSnapshot, 30, 31, 0, "vm-0")
	sim.Act(t, run, "second", action.VMMigrate, 50, 92, 0, "vm-0")
	says(t, run, status, "When vm-0 moved to another node, it took 42s.")
}
