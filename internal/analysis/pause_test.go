package analysis_test

import (
	"slices"
	"testing"

	"hcilab/internal/action"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

func TestAPauseIsChargedToTheActionThatItCameIn(t *testing.T) {
	for name, c := range map[string]struct {
		within      [2]int64
		foundMs, ms int64
		there, back float64
	}{
		"found once the next had begun": {[2]int64{34_500, 37_500}, 42_000, 120, 0.12, 0},
		"with its hole in the next":     {[2]int64{34_500, 37_500}, 42_000, 3000, 3, 0},
		"mostly before the first":       {[2]int64{20_000, 31_000}, 35_000, 120, 0.12, 0},
		"in the second":                 {[2]int64{41_000, 44_000}, 48_000, 120, 0, 0.12},
		"before any":                    {[2]int64{25_000, 28_000}, 32_000, 120, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 90)), func(g *sim.Guest) {
				g.Stream().Rate = sim.During(float64(c.foundMs/1000), float64((c.foundMs+c.ms)/1000), 0, 1000)
				g.Lines = []record.Line{{Event: &record.Event{Kind: record.ClockJump, StartMs: c.foundMs, EndMs: c.foundMs + c.ms, BeganWithin: &c.within}}}
			})
			sim.Act(t, run, "there", action.VMMigrate, 30, 37, 0, "vm-0")
			sim.Act(t, run, "back", action.VMMigrate, 37, 45, 0, "vm-0")
			s := analyzed(t, run, status)
			near(t, "the first's stall", new(impact(t, s.Results[0], "there", summary.Affected).StallS), c.there)
			near(t, "the second's stall", new(impact(t, s.Results[0], "back", summary.Affected).StallS), c.back)
			if found := slices.Contains(ids(s), "stall"); found != (c.there+c.back == 0) {
				t.Errorf("the findings are %v", ids(s))
			}
		})
	}
}
