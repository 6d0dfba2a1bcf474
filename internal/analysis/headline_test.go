package analysis_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/action"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func headed(step plan.Step, figures string) plan.Step {
	step.Run[0].Headline = strings.Fields(figures)
	return step
}

// line finds the line whose values, period and side make up a text.
func line(t *testing.T, s *summary.Summary, text string) summary.HeadlineLine {
	t.Helper()
	for _, l := range s.Headlines[0].Lines {
		if strings.Join(strings.Fields(l.Values["v"]+" "+l.Period+" "+l.Side), " ") == text {
			return l
		}
	}
	t.Fatalf("no line %q in %+v", text, s.Headlines[0].Lines)
	return summary.HeadlineLine{}
}

func figures(t *testing.T, l summary.HeadlineLine, want map[string]float64) {
	t.Helper()
	for name, x := range want {
		if f := l.Figures[name]; f.Mean == nil {
			t.Errorf("%s %s has no %s", l.PointName, l.Period, name)
		} else {
			near(t, l.PointName+" "+l.Period+" "+name, &f.Mean.Value, x)
		}
	}
}

func TestAHeadlineOfASweep(t *testing.T) {
	var steps []plan.Step
	for repeat := 1; repeat <= 3; repeat++ {
		for _, v := range []string{"1", "2"} {
			step := headed(sim.Step("s", 2, 0, 20), "mean_ms rate concurrency device_depth longest_stall share_of_linear vms metric:pages time_to_finish")
			step.Values, step.Baseline, step.Repeat = map[string]string{"v": v}, map[string]string{"v": "1"}, repeat
			steps = append(steps, step)
		}
	}
	s := analyze(t, sim.Plan(2, 2, steps...), func(g *sim.Guest) {
		v, _ := strconv.Atoi(g.Step.Values["v"])
		g.Work().Loads[0].Depth, g.Work().Values = 8*v, map[string]float64{"pages": float64(v)}
		g.Stream().LatencyMs, g.DepthShare = sim.Flat(float64(v*(7+g.Step.Repeat))), 0.5
		g.Background = []sim.Stream{{Role: "log", Direction: record.Write, BlockBytes: 4096, Rate: sim.Flat(1000), LatencyMs: sim.Flat(50)}}
		if v == 2 && g.VM.Index == 0 {
			g.Stream().Rate = sim.During(5, 10, 0, 1000)
		}
	})
	one, two := line(t, s, "1"), line(t, s, "2")
	figures(t, one, map[string]float64{"mean_ms": 9, "rate": 2000, "concurrency": 16, "device_depth": 9, "longest_stall": 0, "share_of_linear": 100, "vms": 2})
	figures(t, two, map[string]float64{"mean_ms": 18, "rate": 1750, "longest_stall": 5, "share_of_linear": 43.75, "metric:pages": 2})
	near(t, "the interval", one.Figures["mean_ms"].Mean.High, 9+4.303/math.Sqrt(3))
	near(t, "the gain", &two.Figures["mean_ms"].Gain.Value, 100)
	if _, has := one.Figures["time_to_finish"]; has || !one.Baseline || two.Baseline || one.Repeats != 3 || two.Figures["rate"].Unit != summary.IOPS {
		t.Errorf("%+v, %+v", one, two)
	}
}

func TestAMomentThatNeverCameIsNotAveragedAway(t *testing.T) {
	steps := []plan.Step{headed(sim.Step("s", 1, 0, 100), "time_to_steady"), headed(sim.Step("s", 1, 0, 100), "time_to_steady")}
	steps[0].Repeat, steps[1].Repeat = 1, 2
	s := analyze(t, sim.Plan(1, 1, steps...), func(g *sim.Guest) {
		g.Stream().Rate = func(s float64) float64 { return 100 + 20*s*float64(g.Step.Repeat-1) }
	})
	if f := line(t, s, "").Figures["time_to_steady"]; !f.NotReached || f.Mean != nil {
		t.Errorf("%+v", f)
	}
}

func TestPassesAddUpUntilSomethingElseRuns(t *testing.T) {
	var steps []plan.Step
	for _, v := range []string{"a", "b", "c", "fill", "d"} {
		step := headed(sim.Step("s", 2, 0, 10), "passes coverage")
		if step.Values = map[string]string{"v": v}; v == "fill" {
			step = plan.Step{Phase: "fill", Prefill: &plan.Prefill{Groups: []string{"vm"}}}
		}
		steps = append(steps, step)
	}
	s := analyze(t, sim.Plan(2, 2, steps...), func(g *sim.Guest) {
		g.Work().Loads[0].Uniform, g.Work().Loads[0].WorkingSetBytes = true, 10*1000*4096
	})
	for v, want := range map[string][2]float64{"a": {1, 63.2}, "b": {2, 86.5}, "c": {3, 95}, "d": {1, 63.2}} {
		figures(t, line(t, s, v), map[string]float64{"passes": want[0], "coverage": want[1]})
	}
	if few := s.Findings[0]; few.ID != "few-passes" || slices.Contains(few.Results, "s[v=c]/load") {
		t.Errorf("three passes are enough, also over three steps: %+v", few)
	}
}

func TestAHeadlineBeforeAndAfterALateLoad(t *testing.T) {
	step := headed(sim.Step("s", 2, 0, 60), "mean_ms rate")
	step.Run = append(step.Run, sim.Entry("late", 1))
	step.Run[1].AtS = 30
	s := analyze(t, sim.Plan(2, 2, step), func(g *sim.Guest) { g.Stream().LatencyMs = sim.During(0, 30, 8, 12) })
	figures(t, line(t, s, "before"), map[string]float64{"mean_ms": 8, "rate": 2000})
	near(t, "the change", &line(t, s, "with late").Figures["mean_ms"].Gain.Value, 50)
}

func TestAHeadlineOfActions(t *testing.T) {
	step := headed(sim.Step("s", 2, 0, 240), "mean_ms time_to_usual_latency time_to_full_rate action_time")
	run, status := sim.Run(t, sim.Plan(2, 2, step), func(g *sim.Guest) {
		g.Stream().Rate = sim.Flat(float64(1000 + 100*g.VM.Index))
		g.Stream().LatencyMs = []sim.Curve{sim.During(60, 80, 16, 8), sim.During(150, 999, 16, 8)}[g.VM.Index]
	})
	sim.Act(t, run, "one", action.VMMigrate, 60, 64, 0, "vm-0")
	sim.Act(t, run, "two", action.VMMigrate, 150, 155, 0, "vm-1")
	s := analyzed(t, run, status)
	one, two := line(t, s, "after one affected"), line(t, s, "after two affected")
	figures(t, one, map[string]float64{"time_to_usual_latency": 20, "time_to_full_rate": 0, "action_time": 4})
	figures(t, line(t, s, "after one others"), map[string]float64{"time_to_usual_latency": 0})
	near(t, "the change", &one.Figures["mean_ms"].Gain.Value, 100*20.0/90)
	if !two.Figures["time_to_usual_latency"].NotReached {
		t.Errorf("latency that stays high: %+v", two.Figures)
	}
	if two.Figures["mean_ms"].Gain != nil {
		t.Error("vm-1 was compared with what vm-0 did before")
	}
}
