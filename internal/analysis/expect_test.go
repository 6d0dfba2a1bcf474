package analysis_test

import (
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/action"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func TestBoundsOnWhatActionsDid(t *testing.T) {
	cases := []struct {
		expect          plan.Expect
		verdict, detail string
	}{
		{plan.Expect{Metric: "stall_s", Max: new(10.0)}, summary.Missed, "worst 20s (affected after move.2)"},
		{plan.Expect{Metric: "stall_s", Max: new(10.0), Action: "move"}, summary.Missed, "worst 20s"},
		{plan.Expect{Metric: "stall_s", Max: new(10.0), Action: "move.1"}, summary.Met, "worst 5s"},
		{plan.Expect{Metric: "stall_s", Max: new(1.0), Side: summary.Others}, summary.Met, "worst 0s"},
		{plan.Expect{Metric: "dip_percent", Max: new(40.0), Side: summary.Others}, summary.Missed, "worst 50%"},
		{plan.Expect{Metric: "time_to_full_rate_s", Max: new(30.0), Side: summary.Affected}, summary.Met, "worst 20s"},
		{plan.Expect{Metric: "time_to_full_rate_s", Max: new(1e6)}, summary.Missed, "not reached (others after move.2)"},
		{plan.Expect{Metric: "time_to_first_io_s", Max: new(1.0), Side: summary.Others}, summary.Met, "no VM stopped"},
		{plan.Expect{Metric: "action_time_s", Max: new(4.0)}, summary.Missed, "worst 5s (after move.2)"},
		{plan.Expect{Metric: "time_to_boot_s", Max: new(4.0)}, summary.Unmeasured, "no such figure"},
	}
	step := sim.Step("s", 2, 0, 240)
	for _, c := range cases {
		step.Run[0].Expect = append(step.Run[0].Expect, c.expect)
	}
	run, status := sim.Run(t, sim.Plan(2, 2, step), func(g *sim.Guest) {
		g.Stream().Rate = []sim.Curve{
			func(s float64) float64 { return min(sim.During(60, 65, 0, 1000)(s), sim.During(150, 170, 0, 1000)(s)) }, sim.During(150, 999, 500, 1000),
		}[g.VM.Index]
	})
	sim.Act(t, run, "move.1", action.VMMigrate, 60, 64, 0, "vm-0")
	sim.Act(t, run, "move.2", action.VMMigrate, 150, 155, 0, "vm-0")
	for i, e := range analyzed(t, run, status).Expectations {
		if e.Verdict != cases[i].verdict || !strings.Contains(e.Detail, cases[i].detail) {
			t.Errorf("%s: %s (%s); want %s (%s)", e.Text, e.Verdict, e.Detail, cases[i].verdict, cases[i].detail)
		}
	}
}

func TestBoundsOnMetricsAndDirectionsAreHeldAgainstEachVM(t *testing.T) {
	step := sim.Step("s", 2, 0, 10)
	step.Run[0].Expect = []plan.Expect{
		{Metric: "metric:orders", Min: new(120.0)}, {Metric: "metric:absent", Min: new(1.0)},
		{Metric: "write_p99_ms", Max: new(10.0)}, {Metric: "read_p99_ms", Max: new(10.0)},
	}
	s := analyze(t, sim.Plan(2, 1, step), func(g *sim.Guest) {
		withLog(g)
		g.Work().Values = map[string]float64{"orders": float64(100 + 100*g.VM.Index)}
	})
	for i, want := range []string{summary.Missed, summary.Unmeasured, summary.Met, summary.Missed} {
		if e := s.Expectations[i]; e.Verdict != want {
			t.Errorf("%s: %s (%s), want %s", e.Text, e.Verdict, e.Detail, want)
		}
	}
}

func TestErrorsThatOnlyTheTotalsCountAreErrors(t *testing.T) {
	step := sim.Step("s", 2, 0, 10)
	step.Run[0].Expect = []plan.Expect{{Metric: "errors", Max: new(0.0)}}
	s := analyze(t, sim.Plan(2, 1, step), func(g *sim.Guest) { g.Work().Totals = []record.Total{{Errors: 9}} })
	if e := s.Expectations[0]; e.Verdict != summary.Missed || *e.Worst != 9 || s.Results[0].Errors != 18 {
		t.Errorf("%s (%s), with %d errors in the row", e.Verdict, e.Detail, s.Results[0].Errors)
	}
}

func TestRandomArrivalsAreNoShortfall(t *testing.T) {
	const poisson = "[job]\nrate_iops=50\nrate_process=poisson\n"
	for _, c := range []struct {
		name, tool, job string
		seconds, got    float64
		expect          plan.Expect
		verdict         string
	}{
		{"two deviations low", "pgbench", "", 10, 45.5, plan.Expect{Metric: "tps", Min: new(50.0)}, summary.Met},
		{"two deviations high", "pgbench", "", 10, 54.5, plan.Expect{Metric: "tps", Max: new(50.0)}, summary.Met},
		{"far too low", "pgbench", "", 10, 38, plan.Expect{Metric: "tps", Min: new(50.0)}, summary.Missed},
		{"as low, for much longer", "pgbench", "", 300, 46, plan.Expect{Metric: "tps", Min: new(50.0)}, summary.Missed},
		{"a bound above the target", "pgbench", "", 10, 50, plan.Expect{Metric: "tps", Min: new(52.0)}, summary.Missed},
		{"a bound that allows for chance itself", "pgbench", "", 10, 38, plan.Expect{Metric: "tps", Min: new(40.0)}, summary.Missed},
		{"fio at random", "fio", poisson, 10, 46, plan.Expect{Metric: "iops", Min: new(50.0)}, summary.Met},
		{"its throughput", "fio", poisson, 10, 46, plan.Expect{Metric: "bytes_per_s", Min: new(50.0 * 4096)}, summary.Met},
		{"fio evenly", "fio", "[job]\nrate_iops=50\n", 10, 46, plan.Expect{Metric: "iops", Min: new(50.0)}, summary.Missed},
		{"vdbench by default", "vdbench", "rd=a,iorate=50", 10, 46, plan.Expect{Metric: "iops", Min: new(50.0)}, summary.Met},
		{"vdbench evenly", "vdbench", "rd=a,iorate=50,dist=d", 10, 46, plan.Expect{Metric: "iops", Min: new(50.0)}, summary.Missed},
	} {
		step := sim.Step("s", 1, 0, c.seconds)
		step.Run[0].Workload.Tool, step.Run[0].Rate, step.Run[0].Expect = c.tool, 50, []plan.Expect{c.expect}
		e := analyze(t, sim.Plan(1, 1, step), func(g *sim.Guest) {
			if g.Stream().Rate, g.Work().AsRun = sim.Flat(c.got), map[string]string{"job": c.job}; c.tool == "pgbench" {
				g.Stream().Direction = record.Transaction
			}
		}).Expectations[0]
		if e.Verdict != c.verdict || (e.Verdict == summary.Met) != strings.Contains(e.Detail, "random arrivals") {
			t.Errorf("%s: %s (%s), want %s", c.name, e.Verdict, e.Detail, c.verdict)
		}
	}
}

func TestNoGainIsToldFromBuckets(t *testing.T) {
	var steps []plan.Step
	for repeat := 1; repeat <= 3; repeat++ {
		for _, v := range []string{"0", "1"} {
			step := headed(sim.Step("s", 1, 0, 5), "p99_ms")
			step.Values, step.Baseline, step.Repeat = map[string]string{"v": v}, map[string]string{"v": "0"}, repeat
			steps = append(steps, step)
		}
	}
	// The p99 goes from 19.9 to 20.1 ms, which is from one of vdbench's buckets to the next.
	s := analyze(t, sim.Plan(1, 1, steps...), func(g *sim.Guest) {
		v, _ := strconv.Atoi(g.Step.Values["v"])
		g.Stream().NoHistogram = true
		bucket := []record.Bucket{{LowNs: 10e6, HighNs: 20e6, Count: 5000}, {LowNs: 20e6, HighNs: 40e6, Count: 5000}}[v]
		g.Work().Totals = []record.Total{{Name: "job", Direction: record.Read, Ops: 5000, Buckets: []record.Bucket{bucket}}}
	})
	p, f := s.Points[1], line(t, s, "1").Figures["p99_ms"]
	if p.Gain.P99Ms != nil || !p.P99UpperBound || p.P99Ms.Low != nil || f.Gain != nil || f.Mean.Low != nil {
		t.Errorf("gain %+v, p99 %+v, headline %+v", p.Gain.P99Ms, p.P99Ms, f)
	}

	// Nor is one fine bucket, however often the repeats agree on it, an exact gain.
	s = analyze(t, sim.Plan(1, 1, steps...), func(g *sim.Guest) {
		g.Stream().LatencyMs = sim.Flat(map[string]float64{"0": 8, "1": 8.03}[g.Step.Values["v"]])
	})
	if g := s.Points[1].Gain.P99Ms; *g.Low > 0 || *g.High < 1 {
		t.Errorf("a gain of %g%% (%g to %g)", g.Value, *g.Low, *g.High)
	}
}
