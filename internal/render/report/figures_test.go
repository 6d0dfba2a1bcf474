package report_test

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"

	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
	"hcilab/internal/render/report"
)

// oddments is a run of what the showcases lack: a script with a metric, which ends by itself, and data that is read back.
func oddments(t testing.TB) (*record.Run, *record.Status) {
	step := sim.Step("s", 1, 0, 0)
	step.Run[0].Workload.Tool = "script"
	return sim.Run(t, sim.Plan(1, 1, step), func(g *sim.Guest) {
		g.Stream().Direction = record.Operation
		g.Work().Values, g.Work().Verified = map[string]float64{"files": 3}, &record.Verified{Blocks: 10}
	})
}

func TestEveryFigureIsOpenToExpectHeadlineCSVAndJUnit(t *testing.T) {
	t.Parallel()
	figures := append(figure.All(), figure.Metric("files"))
	names, bounds := []string{figure.Scalability, figure.DiskIO}, []plan.Expect{}
	for _, f := range figures {
		names, bounds = append(names, f.Names()...), append(bounds, plan.Expect{Metric: f.Name, Max: new(1e15)})
	}
	have := map[string][]string{}
	for _, simulate := range []func(testing.TB) (*record.Run, *record.Status){
		func(t testing.TB) (*record.Run, *record.Status) { return sim.Showcase(t, "") }, sim.NodeFailure, oddments,
		func(t testing.TB) (*record.Run, *record.Status) {
			return sim.Searched(t, sim.SearchPlan(2, 100, 10_000), 1000, []float64{1020, 990, 990}, nil)
		},
	} {
		run, status := simulate(t)
		for _, step := range run.Plan.Steps {
			for i := range step.Run {
				step.Run[i].Headline, step.Run[i].Expect = names, bounds
			}
		}
		s := analyzer(t)(run, status)
		for _, e := range s.Expectations {
			if e.Verdict != summary.Unmeasured {
				have[e.Metric] = append(have[e.Metric], "expect")
			}
		}
		for _, l := range s.Headlines[0].Lines {
			for name := range l.Figures {
				have[name] = append(have[name], "headline")
			}
		}
		lines, err := csv.NewReader(strings.NewReader(written(t, report.CSV, s))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		junit := written(t, report.JUnit, s)
		for i, name := range lines[0] {
			if slices.ContainsFunc(lines[1:], func(line []string) bool { return line[i] != "" }) {
				have[name] = append(have[name], "CSV")
			}
			if strings.Contains(junit, ": "+name+`" value=`) {
				have[name] = append(have[name], "JUnit")
			}
		}
		written(t, report.HTML, s)
	}
	for _, f := range figures {
		if f.Clock == figure.Flush || f.Name == "controller_cpu" { // no simulated run has these
			continue
		}
		for _, use := range []string{"expect", "headline", "CSV", "JUnit"} {
			if !slices.Contains(have[f.Name], use) {
				t.Errorf("%s is not open to %s", f.Name, use)
			}
		}
		for _, alias := range f.Names() {
			if !slices.Contains(have[alias], "headline") {
				t.Errorf("no headline has %s as %s", f.Name, alias)
			}
		}
	}
}

func TestEachClockHasItsOwnColumns(t *testing.T) {
	s := analyzer(t)(sim.Run(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 3)), nil))
	if out := written(t, report.JSON, s); !strings.Contains(out, `"service_ms"`) || strings.Contains(out, `"flush_ms"`) {
		t.Errorf("a load that does not flush has service_ms and no flush_ms:\n%s", out)
	}
	row := &s.Results[0]
	row.Latency.P99, row.Service.P99, row.Flush = new(7600.0), new(6.3), &summary.Latency{P99: new(20.0)}
	lines, err := csv.NewReader(strings.NewReader(written(t, report.CSV, s))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"p99_ms": "7600", "service_p99_ms": "6.3", "flush_p99_ms": "20", "flush_max_ms": ""} {
		if got := lines[1][slices.Index(lines[0], name)]; got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestServiceTimeAndFlushesAreShownBesideLatency(t *testing.T) {
	step := sim.Step("s", 1, 0, 10)
	step.Run[0].Expect = []plan.Expect{{Metric: "flush_p99_ms", Max: new(10.0)}}
	s := analyzer(t)(sim.Run(t, sim.Plan(1, 1, step), func(g *sim.Guest) {
		// It does half of what is due.
		g.Work().Paces = []record.Pace{{Job: "job", Role: "data", HoldsTicks: true, Copies: []record.Copy{{Workers: 1, Depth: 8, Rates: []record.Rate{{Ops: 2000}}}}}}
		flushes := &record.Flushes{SumNs: 20e6, MaxNs: 20e6, Latency: &hist.Histogram{}}
		flushes.Latency.Add(20e6, 1)
		g.Lines = []record.Line{{Interval: &record.Interval{Entry: "load", Job: "log", Role: "log", Direction: record.Write, StartMs: 9000, EndMs: 10_000, Flushes: flushes}}}
	}))
	row := s.Results[0]
	if *row.Latency.P99 < 4500 || *row.Service.P99 > 40 || *row.Flush.P99 != 20 || s.Expectations[0].Verdict != summary.Missed {
		t.Errorf("a p99 of %g ms, %g in service and %g for flushes; %+v", *row.Latency.P99, *row.Service.P99, *row.Flush.P99, s.Expectations)
	}
	for _, write := range []func(io.Writer, *summary.Summary) error{report.Table, report.HTML} {
		var out strings.Builder
		if err := write(&out, s); err != nil || !strings.Contains(out.String(), "service time") || !strings.Contains(out.String(), "flushes") {
			t.Errorf("%v, with:\n%s", err, &out)
		}
	}
}
