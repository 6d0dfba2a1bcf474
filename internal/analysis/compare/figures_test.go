package compare

import (
	"encoding/json"
	"slices"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func analyzed(t *testing.T, run *record.Run, status *record.Status) []*summary.Summary {
	t.Helper()
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	return []*summary.Summary{s}
}

// outage stops one VM of two for so long, a minute into a step of five.
func outage(t *testing.T, seconds float64) []*summary.Summary {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("s", 2, 0, 300)), func(g *sim.Guest) {
		if g.VM.Index == 0 {
			g.Stream().Rate = sim.During(60, 60+seconds, 0, 1000)
		}
	})
	sim.Act(t, run, "cut", action.VMMigrate, 60, 62, 0, "vm-0")
	return analyzed(t, run, status)
}

func change(t *testing.T, c *Comparison, s Subject) Change {
	t.Helper()
	i := slices.IndexFunc(c.Changes, func(change Change) bool { return change.Subject == s })
	if i < 0 {
		t.Fatalf("no change of %+v", s)
	}
	return c.Changes[i]
}

func TestALongerOutageShowsAsItsStall(t *testing.T) {
	affected := func(metric string) Subject {
		return Subject{Result: "s/load", Action: "cut", VMs: summary.Affected, Metric: metric}
	}
	short := outage(t, 63)
	c := must(t, gateAt5, short, outage(t, 133))
	for _, metric := range []string{"stall_s", "time_to_first_io_s", "time_to_full_rate_s"} {
		if got := change(t, c, affected(metric)); *got.Baseline != 63 || *got.Value != 133 || got.Verdict != Worse {
			t.Errorf("%s went from %g to %g, which is %s", metric, *got.Baseline, *got.Value, got.Verdict)
		}
	}
	if c.Gate.Outcome != Regressed {
		t.Errorf("%+v", c.Gate)
	}

	for name, other := range map[string][]*summary.Summary{"no stall before": outage(t, 0), "a second less": outage(t, 62)} {
		c := must(t, Options{RegressionPercent: new(0.0), Metrics: []string{"longest_stall"}}, other, short)
		if want := map[string]string{"no stall before": Regressed, "a second less": Passed}[name]; c.Gate.Outcome != want {
			t.Errorf("%s: %+v", name, c.Gate)
		}
	}
	never := must(t, gateAt5, short, outage(t, 999))
	if got := change(t, never, affected("time_to_full_rate_s")); !got.NotReached || got.Verdict != Worse {
		t.Errorf("a rate that never came back: %+v", got)
	}
	if _, err := json.Marshal(never); err != nil {
		t.Error(err)
	}
}

func TestEveryFigureCanBeCompared(t *testing.T) {
	run, status := sim.Showcase(t, "")
	s := analyzed(t, run, status)[0]
	run, status = sim.NodeFailure(t)
	failure := analyzed(t, run, status)[0]
	s.Results, s.Steps = append(s.Results, failure.Results...), append(s.Steps, failure.Steps...)
	run, status = sim.Searched(t, sim.SearchPlan(2, 100, 10_000), 1000, []float64{1020, 990, 990}, nil)
	search := analyzed(t, run, status)[0]
	s.Results, s.Searches = append(s.Results, search.Results...), search.Searches
	// What no simulation has.
	one, row := new(1.0), &s.Results[0]
	row.OpsPerS, row.FinishS, row.Verified = one, one, &summary.Verified{}
	row.Flush = &summary.Latency{Mean: one, P50: one, P95: one, P99: one, P999: one, Max: one}
	for i := range s.Steps {
		s.Steps[i].Platform = []summary.PlatformMetric{{Metric: record.ControllerCPU, Mean: one}}
	}
	for _, f := range figure.All() {
		c, err := judge([][]*summary.Summary{{s}, {s}}, Options{Metrics: f.Names(), RegressionPercent: new(0.0)})
		if err != nil || c.Gate.Outcome != Passed {
			t.Errorf("%s against itself: %v, %+v", f.Name, err, c)
		} else if got := c.Changes[0].Figure().Name; got != f.Name {
			t.Errorf("a change of %s is of %s", f.Name, got)
		}
	}
}

func TestAScriptsOwnFigures(t *testing.T) {
	run := func(value float64, unit string, bounds ...plan.Expect) []*summary.Summary {
		runs := fixed("a", 1)
		runs[0].Results[0].FreeForm, runs[0].Results[0].Metrics = true, []summary.Metric{{Name: "x", Unit: unit, Mean: value}}
		for _, e := range bounds {
			runs[0].Expectations = append(runs[0].Expectations, summary.Expectation{Expect: e})
		}
		return runs
	}
	for _, c := range []struct {
		value            float64
		unit             string
		bounds           []plan.Expect
		verdict, outcome string
	}{
		{50, "files/s", nil, Worse, Regressed},
		{50, "ms", nil, Better, Passed},
		{50, "files", nil, Changed, Unjudged},
		{50, "files", []plan.Expect{{Metric: "metric:x", Min: new(1.0)}}, Worse, Regressed},
		{100, "files", nil, NoDifference, Passed},
		{-1, "ms", nil, NoVerdict, Unjudged},
	} {
		got := must(t, gateAt5, run(100, c.unit), run(c.value, c.unit, c.bounds...))
		if verdict := change(t, got, Subject{Result: "mixed/load", Metric: "metric:x"}).Verdict; verdict != c.verdict || got.Gate.Outcome != c.outcome {
			t.Errorf("%+v: %s, %+v", c, verdict, got.Gate)
		}
	}
}

func TestOnlyBucketsThatLieApartDiffer(t *testing.T) {
	run := func(low, high float64) []*summary.Summary {
		runs := fixed("a", 1)
		runs[0].Results[0].Latency = summary.Latency{P99: &high, Ranges: map[string]summary.Range{"p99": {Low: low, High: &high}}}
		return runs
	}
	p99 := Options{Metrics: []string{"p99_ms"}, RegressionPercent: new(5.0)}
	if c := must(t, p99, run(10, 20), run(20, 40)); c.Changes[0].Percent != nil || c.Changes[0].Verdict != NoDifference || c.Gate.Outcome != Passed {
		t.Errorf("neighbouring buckets: %+v, %+v", c.Changes[0], c.Gate)
	}
	if c := must(t, p99, run(10, 20), run(40, 60)); c.Gate.Outcome != Regressed {
		t.Errorf("%+v", c.Gate)
	}
}
