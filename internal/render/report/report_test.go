package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/agent/publish"
	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
	"hcilab/internal/store"
)

type format = func(io.Writer, *summary.Summary) error

var formats = map[string]format{
	"HTML": report.HTML, "Markdown": report.Markdown, "CSV": report.CSV, "JSON": report.JSON, "JUnit": report.JUnit, "table": report.Table,
}

func analyzer(t testing.TB) func(*record.Run, *record.Status) *summary.Summary {
	return func(run *record.Run, status *record.Status) *summary.Summary {
		t.Helper()
		s, err := analysis.Analyze(t.Context(), run, status)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
}

func written(t testing.TB, write format, s *summary.Summary) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out, s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPublishedSummaryHasTheFixedNamesAndGivesTheSameTable(t *testing.T) {
	t.Parallel()
	run, status := sim.Showcase(t, "")
	if err := publish.Report(t.Context(), run, status); err != nil {
		t.Fatal(err)
	}
	fixed, err := store.GetJSON[struct {
		Format   int
		RunID    string `json:"run_id"`
		Status   string
		Findings []map[string]any
		Results  []map[string]any
	}](t.Context(), run.Store, record.SummaryKey)
	if err != nil || fixed.Format != 1 || fixed.RunID != run.Plan.RunID || fixed.Status != "complete" || len(fixed.Findings) == 0 {
		t.Fatalf("%+v, %v", fixed, err)
	}
	for i, keys := range map[int][]string{0: {"iops", "bytes_per_s", "by_direction", "by_role"}, 2: {"tps"}} {
		row := fixed.Results[i]
		for _, key := range append(keys, "name", "vms") {
			if row[key] == nil {
				t.Errorf("%s has no %s", row["name"], key)
			}
		}
		for _, key := range []string{"mean", "p50", "p95", "p99", "p99_9", "max"} {
			if row["latency_ms"].(map[string]any)[key] == nil {
				t.Errorf("%s has no latency_ms.%s", row["name"], key)
			}
		}
	}
	if page, err := run.Store.Get(t.Context(), record.ReportKey); err != nil || !bytes.HasPrefix(page, []byte("<!DOCTYPE html>")) {
		t.Errorf("no report: %v", err)
	}

	stored, err := store.GetJSON[summary.Summary](t.Context(), run.Store, record.SummaryKey)
	if err != nil {
		t.Fatal(err)
	}
	fresh := analyzer(t)(run, status)
	for _, name := range []string{"table", "JSON", "CSV", "JUnit"} {
		if written(t, formats[name], &stored) != written(t, formats[name], fresh) {
			t.Errorf("the stored summary and a fresh analysis give a different %s", name)
		}
	}
}

func TestEveryFormatSaysWhyARunIsNotCompleteAndThatItWasEmulated(t *testing.T) {
	failure := []record.Failure{{VM: "vm-1", Step: "a", Message: "fio: No space left on device"}}
	for _, c := range []struct {
		status record.Status
		want   string
	}{
		{record.Status{State: record.Failed, Failures: failure}, "No space left on device"},
		{record.Status{State: record.Failed, Stop: &record.Stop{Reason: "wrong cluster"}}, "wrong cluster"},
		{record.Status{State: record.Running}, "running"},
	} {
		for _, began := range []int{0, 1} {
			p := sim.Plan(2, 2, sim.Step("a", 2, 0, 10), sim.Step("b", 2, 0, 10))
			all := p.Steps
			p.Steps = all[:began]
			run, _ := sim.Run(t, p, func(g *sim.Guest) { g.Facts.EmulatedCPU, g.Killed, g.Work().EndMs = true, true, 4000 })
			p.Steps = all
			s := analyzer(t)(run, &c.status)
			for name, write := range formats {
				out := written(t, write, s)
				if name != "CSV" && !strings.Contains(out, c.want) {
					t.Errorf("the %s of a %s run with %d steps begun lacks %q", name, c.status.State, began, c.want)
				}
				labelled := slices.ContainsFunc([]string{"Emulated CPUs", `"emulated_cpu": true`, c.status.State + ",true,"}, func(label string) bool { return strings.Contains(out, label) })
				if labelled != (began > 0) {
					t.Errorf("the %s with %d steps begun: labelled as emulated is %v", name, began, labelled)
				}
			}
		}
	}
}

func TestCSVKeepsNamesAsTextAndUnknownsEmpty(t *testing.T) {
	for _, name := range []string{"=1+1", "+x", "-x", "@x", "\t=x", " =x"} {
		p := sim.Plan(1, 1, sim.Step(name, 1, 0, 3))
		p.Nodes[0] = name + "\n\","
		s := analyzer(t)(sim.Run(t, p, func(g *sim.Guest) { g.Stream().Job, g.Stream().NoHistogram = name, true }))
		lines, err := csv.NewReader(strings.NewReader(written(t, report.CSV, s))).ReadAll()
		if err != nil || len(lines) != 8 {
			t.Fatalf("%q, %v", lines, err)
		}
		for _, cell := range slices.Concat(lines...) {
			if strings.HasPrefix(cell, name) {
				t.Errorf("the cell %q is a formula", cell)
			}
		}
		cell := func(column string) string { return lines[1][slices.Index(lines[0], column)] }
		if cell("name") != "'"+name+"/load" || cell("iops") != "1000" || cell("p99_ms") != "" || cell("tps") != "" {
			t.Errorf("%q", lines[:2])
		}
	}
}

func TestMarkdownAndTheTerminalKeepNamesAsText(t *testing.T) {
	s := analyzer(t)(sim.Run(t, sim.Plan(1, 1, sim.Step("a|<b>\x1b[2J\n#", 1, 0, 3)), nil))
	if out := written(t, report.Markdown, s); !strings.Contains(out, "| a\\|\\<b\\>�\\[2J \\#/load | 1 | 1,000 IOPS | 4.1 MB/s | 8 |") {
		t.Error(out)
	}
	if out := written(t, report.Table, s); strings.Contains(out, "\x1b") || !strings.Contains(out, "#/load    1  1,000 IOPS") {
		t.Error(out)
	}
}

func TestAMissedExpectationFailsJUnitButNotTheRun(t *testing.T) {
	step := sim.Step("s", 2, 0, 3)
	step.Run[0].Expect = []plan.Expect{{Metric: "iops", Min: new(900.0)}, {Metric: "iops", Min: new(1100.0)}}
	s := analyzer(t)(sim.Run(t, sim.Plan(2, 1, step), nil))
	var suites struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure *struct {
				Message string `xml:"message,attr"`
			} `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(written(t, report.JUnit, s)), &suites); err != nil || suites.Tests != 3 || suites.Failures != 1 {
		t.Fatalf("%+v, %v", suites, err)
	}
	if c := suites.Cases[2]; c.Name != "s/load: IOPS at least 1,100" || c.Failure == nil || !strings.Contains(c.Failure.Message, "missed on 2 of 2 VMs") {
		t.Errorf("%+v", c)
	}
	if s.Status != record.Complete || s.Passed() {
		t.Errorf("status %s, passed %v", s.Status, s.Passed())
	}
}

// mixed gives a VM a second role and direction, and a speed of its own kind.
func mixed(kinds int) func(*sim.Guest) {
	return func(g *sim.Guest) {
		kind := g.VM.Index % kinds
		g.Like = "vm-" + strconv.Itoa(kind)
		g.Stream().Rate = func(s float64) float64 { return float64(900 + 200*kind/kinds + int(s*s*7)%50) }
		g.Work().Streams = append(g.Work().Streams, sim.Stream{Job: "wal", Role: "log", Direction: record.Write, BlockBytes: 32768, Rate: sim.Flat(300), LatencyMs: sim.Flat(2)})
	}
}

// stretch gives a summary the rows of a far longer run. The page's size follows from them alone.
func stretch(s *summary.Summary, steps int) {
	step, planned, row := s.Steps[0], s.Setup.Steps[0], s.Results[0]
	row.Job.AsRun = map[string]string{"j.fio": strings.Repeat("option=value\n", 400)}
	for i := 1; i < steps; i++ {
		step.Index, row.StepIndex, step.Name = i, i, "step-"+strconv.Itoa(i)
		row.Name, row.Point = step.Name+"/load", step.Name+"/load"
		s.Steps, s.Setup.Steps, s.Results = append(s.Steps, step), append(s.Setup.Steps, planned), append(s.Results, row)
	}
}

func TestTheReportStaysUnder10MB(t *testing.T) {
	if testing.Short() {
		t.Skip("it renders a very large run")
	}
	t.Parallel()
	wide := analyzer(t)(sim.Run(t, sim.Plan(1000, 32, sim.Step("wide", 1000, 0, 3)), mixed(50)))
	long := analyzer(t)(sim.Run(t, sim.Plan(1, 1, sim.Step("long", 1, 0, 3600)), mixed(1)))
	// An hour's timelines with a thousand VMs' figures, 500 times over.
	long.Results[0].ByVM, long.Results[0].ByNode, long.Results[0].VMs = wide.Results[0].ByVM, wide.Results[0].ByNode, 1000
	stretch(long, 500)
	out := written(t, report.HTML, long)
	t.Logf("%.1f MB", float64(len(out))/1e6)
	if len(out) > 10e6 || !strings.Contains(out, "step-499/load") || !strings.Contains(out, "have no charts here") {
		t.Errorf("%d bytes", len(out))
	}
	var parsed struct{ Results []summary.Row }
	if err := json.Unmarshal([]byte(written(t, report.JSON, wide)), &parsed); err != nil || len(parsed.Results[0].ByVM) != 1000 {
		t.Errorf("the summary of 1,000 VMs: %v", err)
	}
}
