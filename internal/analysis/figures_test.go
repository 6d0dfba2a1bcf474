package analysis_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

func withLog(g *sim.Guest) {
	g.Work().Streams = append(g.Work().Streams, sim.Stream{Job: "wal", Role: "log", Direction: record.Write, BlockBytes: 32768, Rate: sim.Flat(500), LatencyMs: sim.Flat(2)})
}

func TestRowsAreSplit(t *testing.T) {
	fill := plan.Step{Phase: "fill", Prefill: &plan.Prefill{Groups: []string{"vm"}}}
	setup := sim.Step("setup", 4, 0, 0)
	setup.Run[0].Workload = plan.Workload{Tool: "script", Prepare: true}
	s := analyze(t, sim.Plan(4, 2, fill, setup, sim.Step("s", 4, 0, 10)), withLog)
	if len(s.Results) != 1 || s.Results[0].Name != "s/load" {
		t.Fatalf("the rows are %+v", s.Results)
	}
	near(t, "the prefill's time", s.Steps[0].Prefill.Seconds, 10)
	row := s.Results[0]
	near(t, "iops", row.IOPS, 6000)
	near(t, "mean", row.Latency.Mean, 6)
	near(t, "reads", row.ByDirection[record.Read].IOPS, 4000)
	near(t, "the log's bytes", row.ByRole["log"].BytesPerS, 2000*32768)
	near(t, "the log's writes' p50", row.ByRole["log"].ByDirection[record.Write].Latency.P50, 1.6)
	near(t, "a job", row.ByJob["wal"].IOPS, 2000)
	near(t, "a node", row.ByNode[1].IOPS, 3000)
	near(t, "a VM", row.ByVM[0].IOPS, 1500)
	near(t, "guest CPU", &s.Steps[2].Guests.CPUPercent, 20)
	near(t, "the log devices", &s.Steps[2].Devices[1].WriteBytesPerS[3], 2000*32768)
	near(t, "the data devices' depth", &s.Steps[2].Devices[0].Depth[3], 32)
	unknown(t, "tps", row.TPS)
}

func TestPercentilesAreMergedNotAveraged(t *testing.T) {
	row := analyze(t, sim.Plan(2, 1, sim.Step("s", 2, 0, 10)), func(g *sim.Guest) {
		g.Stream().Rate, g.Stream().LatencyMs = sim.Flat([]float64{99_900, 100}[g.VM.Index]), sim.Flat([]float64{1, 1000}[g.VM.Index])
	}).Results[0]
	near(t, "p50", row.Latency.P50, 0.8)
	near(t, "p99", row.Latency.P99, 4)
	near(t, "mean", row.Latency.Mean, 1.999)
}

func TestOneVMWithoutAHistogramLeavesPercentilesUnknown(t *testing.T) {
	row := analyze(t, sim.Plan(2, 1, sim.Step("s", 2, 0, 10)), func(g *sim.Guest) { g.Stream().NoHistogram = g.VM.Index == 1 }).Results[0]
	unknown(t, "p99", row.Latency.P99)
	unknown(t, "max", row.Latency.Max)
	near(t, "mean", row.Latency.Mean, 8)
}

var coarse = []record.Bucket{{LowNs: 0, HighNs: 2e6, Count: 900}, {LowNs: 2e6, HighNs: 4e6, Count: 95}, {LowNs: 4e6, Count: 5}}

func TestCoarseBucketsGiveRanges(t *testing.T) {
	step := sim.Step("s", 2, 0, 10)
	step.Run[0].Workload.Tool = "vdbench"
	for _, bound := range []float64{1, 3, 5} {
		step.Run[0].Expect = append(step.Run[0].Expect, plan.Expect{Metric: "p99_ms", Max: &bound})
	}
	s := analyze(t, sim.Plan(2, 1, step), func(g *sim.Guest) {
		g.Stream().NoHistogram = true
		g.Work().Totals = []record.Total{{Name: "job", Direction: record.Read, Ops: 1000, Buckets: coarse}}
	})
	l := s.Results[0].Latency
	near(t, "p99", l.P99, 4)
	unknown(t, "p99.9, in the open bucket", l.P999)
	if l.Ranges["p99"].Low != 2 || l.Ranges["p99_9"].Low != 4 {
		t.Errorf("the ranges are %+v", l.Ranges)
	}
	for i, want := range []string{summary.Missed, summary.Unmeasured, summary.Met} {
		if e := s.Expectations[i]; e.Verdict != want {
			t.Errorf("%s is %s, want %s", e.Text, e.Verdict, want)
		}
	}
}

func TestScriptsGiveMetricsAndNoInventedRate(t *testing.T) {
	step := sim.Step("s", 2, 2, 0)
	step.Run[0].Workload.Tool = "script"
	row := analyze(t, sim.Plan(2, 1, step), func(g *sim.Guest) {
		g.Work().Streams = nil
		for at, value := range map[int64]float64{1000: 999, 3000: 10, 5000: 30} {
			g.Lines = append(g.Lines, record.Line{Metric: &record.Metric{Entry: "load", AtMs: at, Name: "files", Value: value * float64(g.VM.Index+1)}})
		}
	}).Results[0]
	if rate, _ := row.Rate(); rate != nil || len(row.Metrics) != 1 {
		t.Fatalf("rate %v, metrics %+v", rate, row.Metrics)
	}
	if m := row.Metrics[0]; m.Mean != 30 || m.Sum != 60 || m.Min != 10 || m.Max != 60 {
		t.Errorf("%+v", m)
	}
	near(t, "time to finish", row.FinishS, 10)
}

func TestBeforeAndAfterALateLoad(t *testing.T) {
	step := sim.Step("s", 2, 5, 55)
	step.Run = append(step.Run, sim.Entry("late", 1), sim.Entry("too", 1))
	step.Run[1].AtS, step.Run[2].AtS = 30, 30
	s := analyze(t, sim.Plan(2, 2, step), func(g *sim.Guest) {
		g.Stream().Rate, g.Stream().LatencyMs = sim.During(0, 30, 1000, 500), sim.During(0, 30, 8, 16)
	})
	j := s.Results[0].Joins[0]
	near(t, "before", j.Before.IOPS, 2000)
	near(t, "after", j.After.IOPS, 1000)
	near(t, "p99 after", j.After.Latency.P99, 64)
	near(t, "the late load, over its own time", s.Results[1].IOPS, 1000)
	if len(s.Results[0].Joins) != 1 || strings.Join(j.Entries, " ") != "late too" || j.Before.Window.FromS != 5 || len(s.Findings) != 0 {
		t.Errorf("join %+v, findings %+v", j, s.Findings)
	}
}

func TestAStaggeredStartGivesARamp(t *testing.T) {
	step := sim.Step("s", 3, 0, 30)
	step.Run[0].StaggerS = 10
	ramp := analyze(t, sim.Plan(3, 1, step), nil).Results[0].Ramp
	if len(ramp) != 3 {
		t.Fatalf("%+v", ramp)
	}
	for i, p := range ramp {
		near(t, "iops", p.IOPS, 1000*float64(i+1))
	}
}

func TestTimeToSteadyState(t *testing.T) {
	steady := func(rate sim.Curve) *float64 {
		return analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 20, 280)), func(g *sim.Guest) { g.Stream().Rate = rate }).Results[0].SteadyS
	}
	near(t, "flat", steady(sim.Flat(1000)), 0)
	unknown(t, "rising", steady(func(s float64) float64 { return 100 + 5*s }))
	// 1 - e^(-s/30) is within a tenth of 1 from 69 s.
	if got := steady(func(s float64) float64 { return 1000 * (1 - math.Exp(-s/30)) }); got == nil || math.Abs(*got-69) > 2 {
		t.Errorf("a warming cache settles at %v", got)
	}
}

func TestExpectations(t *testing.T) {
	n := func(x float64) *float64 { return &x }
	for _, c := range []struct {
		expect  plan.Expect
		paced   bool
		verdict string
		worst   float64
	}{
		{plan.Expect{Metric: "iops", Min: n(1200)}, false, summary.Met, 1250},
		{plan.Expect{Metric: "iops", Min: n(900), Disks: "data"}, false, summary.Missed, 750}, // the fleet's mean and the log would hide it
		{plan.Expect{Metric: "iops", Min: n(900), Disks: "data", ToS: 20}, false, summary.Met, 1000},
		{plan.Expect{Metric: "iops", Min: n(900), Disks: "data", FromS: 20}, false, summary.Missed, 500},
		{plan.Expect{Metric: "iops", Min: n(1), Disks: "log", Direction: "read"}, false, summary.Missed, 0},
		{plan.Expect{Metric: "iops", Min: n(501), Direction: "write"}, false, summary.Missed, 500},
		{plan.Expect{Metric: "iops", Min: n(501), Direction: "write"}, true, summary.Met, 500},
		{plan.Expect{Metric: "iops", Min: n(504), Direction: "write"}, true, summary.Missed, 500},
		{plan.Expect{Metric: "bytes_per_s", Max: n(1e6), Disks: "log"}, false, summary.Missed, 500 * 32768},
		{plan.Expect{Metric: "p99_ms", Max: n(10), Disks: "log"}, false, summary.Met, 8},
		{plan.Expect{Metric: "p99_ms", Max: n(10), Disks: "data"}, false, summary.Missed, 32},
		{plan.Expect{Metric: "tps", Min: n(1)}, false, summary.Unmeasured, 0},
	} {
		step := sim.Step("s", 3, 10, 20)
		step.Run[0].Expect = []plan.Expect{c.expect}
		s := analyze(t, sim.Plan(3, 1, step), func(g *sim.Guest) {
			withLog(g)
			if g.Work().Loads[0].Paced = c.paced; g.VM.Index == 1 {
				g.Stream().Rate = sim.During(10, 20, 1000, 500)
			}
		})
		e := s.Expectations[0]
		if e.Verdict != c.verdict || s.Passed() != (c.verdict == summary.Met) || s.Status != record.Complete {
			t.Errorf("%s: %s (%s), passed %v; want %s", e.Text, e.Verdict, e.Detail, s.Passed(), c.verdict)
		}
		if c.verdict != summary.Unmeasured {
			near(t, e.Text, e.Worst, c.worst)
		}
	}
}

func TestRepeatsGainsAndTheScalabilityFit(t *testing.T) {
	law := func(n float64) float64 { return 500 * n / (1 + 0.02*(n-1) + 0.0005*n*(n-1)) }
	var steps []plan.Step
	for repeat := 1; repeat <= 3; repeat++ {
		for _, depth := range []int{1, 2, 4, 8, 16} {
			step := sim.Step("sweep", 2, 0, 2)
			step.Values, step.Baseline, step.Repeat = map[string]string{"depth": strconv.Itoa(depth), "bs": "4k"}, map[string]string{"depth": "1"}, repeat
			steps = append(steps, step)
		}
	}
	s := analyze(t, sim.Plan(2, 2, steps...), func(g *sim.Guest) {
		depth, _ := strconv.Atoi(g.Step.Values["depth"])
		g.Work().Loads[0].Depth = depth
		g.Stream().Rate = sim.Flat(law(float64(2*depth)) / 2 * (0.9 + 0.05*float64(g.Step.Repeat)))
	})
	if len(s.Points) != 5 || len(s.Sweeps) != 1 || s.Points[0].Gain != nil || s.Sweeps[0].Variable != "depth" {
		t.Fatalf("points %+v, sweeps %+v", s.Points, s.Sweeps)
	}
	p := s.Points[4]
	near(t, "mean rate", &p.Rate.Value, law(32))
	near(t, "its interval", p.Rate.High, law(32)*(1+4.303*0.05/math.Sqrt(3)))
	near(t, "gain", &p.Gain.Rate.Value, 100*(law(32)/law(2)-1))
	if g := p.Gain.Rate; g.Low == nil || *g.Low >= g.Value || *g.High <= g.Value {
		t.Errorf("gain %+v", g)
	}
	sweep := s.Sweeps[0]
	near(t, "share of linear", sweep.Values[4].LinearPercent, 100*law(32)/16/law(2))
	near(t, "gamma", &sweep.USL.Gamma, 500)
	near(t, "peak", sweep.USL.PeakN, math.Sqrt(0.98/0.0005))
	if !sweep.USL.PeakBeyondData || len(sweep.USL.Warnings) == 0 {
		t.Errorf("no warning of a peak beyond the data: %+v", sweep.USL)
	}
}

func TestFromTotals(t *testing.T) {
	total := func(direction string, ops, ms float64, histogram bool) record.Total {
		t := record.Total{Name: "job", Direction: direction, Seconds: 10, Ops: uint64(ops), OpsPerS: ops / 10, BytesPerS: ops * 100, MeanNs: ms * 1e6, MaxNs: ms * 1e6}
		if histogram {
			t.Latency = &hist.Histogram{}
			t.Latency.Add(uint64(ms*1e6), uint64(ops))
		}
		return t
	}
	rows, err := analysis.FromTotals([][]record.Total{{total("read", 9950, 1, true)}, {total("read", 20, 100, true), total("write", 30, 200, true)}})
	if err != nil || len(rows) != 1 || rows[0].VMs != 2 || rows[0].Ops != 10000 || rows[0].ByDirection["write"].Ops != 30 {
		t.Fatalf("%+v, %v", rows, err)
	}
	near(t, "iops", rows[0].IOPS, 1000)
	near(t, "bytes_per_s", rows[0].BytesPerS, 1e6)
	near(t, "mean", rows[0].Latency.Mean, 1.795)
	near(t, "p99", rows[0].Latency.P99, 1)
	near(t, "p99.9", rows[0].Latency.P999, 200)

	rows, _ = analysis.FromTotals([][]record.Total{{total("read", 100, 1, true)}, {total("read", 100, 3, false)}})
	unknown(t, "p50 with a histogram missing", rows[0].Latency.P50)
	near(t, "max", rows[0].Latency.Max, 3)
	if !strings.Contains(strings.Join(rows[0].Notes, ""), "unavailable") {
		t.Errorf("notes %q", rows[0].Notes)
	}

	// vdbench gives its one maximum to the direction that reached it.
	rows, _ = analysis.FromTotals([][]record.Total{{
		{Name: "rd", Direction: "read", Ops: 995, Buckets: coarse[:2]}, {Name: "rd", Direction: "write", Ops: 1000, MaxNs: 9e6, Buckets: coarse},
	}})
	near(t, "max", rows[0].Latency.Max, 9)
	near(t, "p99.9, in the open bucket", rows[0].Latency.P999, 9)
	unknown(t, "the reads' max", rows[0].ByDirection["read"].Latency.Max)

	if _, err := analysis.FromTotals(nil); err == nil {
		t.Error("no totals gave no error")
	}
}
