package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/analysis/compare"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/trend"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func printed[T any](t *testing.T, code int, args ...string) (v T) {
	t.Helper()
	out, _ := exits(t, code, append(args, "--json")...)
	succeeds(t, json.Unmarshal([]byte(out), &v))
	return v
}

// searched shelves a search on 2 VMs, from 100 to 10,000 for each.
func searched(t *testing.T, shelf string, limit float64, rates []float64, edit func(*plan.Plan), change func(*sim.Guest)) string {
	p := sim.SearchPlan(2, 100, 10_000)
	if p.Name = "max"; edit != nil {
		edit(p)
	}
	return shelveRun(t, shelf, p, func() (*record.Run, *record.Status) { return sim.Searched(t, p, limit, rates, change) })
}

var toAThousand = []float64{4000, 500, 1020, 1020, 990, 990}

func TestASearchGivesItsAnswer(t *testing.T) {
	shelf := t.TempDir()
	run := searched(t, shelf, 1000, toAThousand, nil, nil)
	s := printed[summary.Summary](t, 0, "report", run)
	if x := s.Searches[0]; x.Phase != "limit" || *x.Rate != 990 || *x.FleetRate != 1980 || !x.Confirmed || *x.MissedAt != 1020 || len(x.Trials) != 6 || len(s.Points) != 1 {
		t.Errorf("%+v", x)
	}
	if len(s.Findings) > 0 {
		t.Errorf("a missed trial is no finding: %+v", s.Findings)
	}
	out, _ := exits(t, 0, "report", run)
	says(t, out, "The fleet holds 1,980 IOPS (990 on each of 2 VMs) with p99 latency at most 20 ms. A repeat confirmed it. At 2,040 IOPS, p99 latency was")

	for want, run := range map[string]string{
		"No rate held with p99 latency at most 20 ms. Even at the lowest, 200 IOPS": searched(t, shelf, 60, []float64{1000, 100, 100}, nil, nil),
		"holds at least 20,000 IOPS":              searched(t, shelf, 20_000, []float64{1000, 10_000, 10_000}, nil, nil),
		"may lie anywhere from 500 to 4,000 IOPS": searched(t, shelf, 1000, []float64{4000, 500, 500}, nil, nil),
		"990 IOPS for each VM held only once":     searched(t, shelf, 1000, []float64{1100, 1050, 1020, 990}, nil, nil),
		"with service times within the bounds": searched(t, shelf, 1000, toAThousand, nil, func(g *sim.Guest) {
			g.Stream().Rate, g.Stream().LatencyMs = sim.Flat(min(g.Step.Searched().Rate, 990)), sim.Flat(1)
		}),
	} {
		out, _ := exits(t, 0, "report", run)
		says(t, out, want)
	}
	_, errs := exits(t, 1, "report", searched(t, shelf, 1000, []float64{500, 500, 500}, nil, func(g *sim.Guest) { g.Stream().NoHistogram = true }))
	says(t, errs, "search-unjudged", "reported no p99 latency")

	succeeds(t, os.Remove(filepath.Join(run, record.TrialKey(1))))
	_, errs = exits(t, 2, "report", run)
	says(t, errs, "trials/001.json is missing")
}

func TestAnExpectationIsOnASearchsAnswer(t *testing.T) {
	for least, code := range map[float64]int{1900: 0, 2000: 1} {
		run := searched(t, t.TempDir(), 1000, toAThousand, func(p *plan.Plan) {
			for _, step := range p.Steps {
				step.Run[0].Expect = []plan.Expect{{Metric: "fleet_rate", Min: &least}, {Metric: "mean_ms", Max: new(2.0)}}
			}
		}, nil)
		if s := printed[summary.Summary](t, code, "report", run); len(s.Expectations) != 2 || s.Expectations[1].Verdict != summary.Met {
			t.Errorf("%+v", s.Expectations)
		}
	}
}

func TestSearchesCompareByTheirAnswer(t *testing.T) {
	shelf := t.TempDir()
	usual, half := searched(t, shelf, 1000, toAThousand, nil, nil), searched(t, shelf, 500, []float64{510, 495, 495}, nil, nil)
	none, top := searched(t, shelf, 60, []float64{100, 100}, nil, nil), searched(t, shelf, 20_000, []float64{10_000, 10_000}, nil, nil)
	for _, c := range []struct{ a, b, verdict, values string }{
		{usual, half, compare.Worse, "1,980 990"}, {usual, none, compare.Worse, "1,980 ≤ 200"}, {usual, top, compare.Better, "1,980 > 20,000"}, {top, top, compare.NoDifference, ""},
	} {
		got := printed[compare.Comparison](t, 0, "compare", c.a, c.b).Changes
		if len(got) != 1 || got[0].Metric != "fleet_rate" || got[0].Result != "limit/load" || got[0].Verdict != c.verdict {
			t.Errorf("%+v", got)
		}
		out, _ := exits(t, 0, "compare", c.a, c.b)
		says(t, strings.Join(strings.Fields(out), " "), c.values)
	}
}

// labelled shelves a run with a rate for each VM.
func labelled(t *testing.T, shelf, name string, iops float64, labels ...string) string {
	p := oneStep(3)
	p.Name, p.Labels = name, map[string]string{}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		p.Labels[key] = value
	}
	return filepath.Base(shelve(t, shelf, p, func(g *sim.Guest) { g.Stream().Rate = sim.Flat(iops) }))
}

func TestRunsAreChosenByBlueprintLabelsAndNumber(t *testing.T) {
	shelf := t.TempDir()
	var ids []string
	for night := range 10 {
		firmware := map[bool]string{false: "7.0", true: "7.1"}[night >= 6]
		ids = append(ids, labelled(t, shelf, "oltp", map[string]float64{"7.0": 1000, "7.1": 800}[firmware]+float64(10*(night%3)), "site=a,b", "role=nightly", "firmware="+firmware))
	}
	labelled(t, shelf, "oltp", 5000, "site=c", "role=nightly")
	labelled(t, shelf, "vdi", 100, "site=a,b", "role=nightly")

	choice := []string{"trend", "--store", shelf, "--blueprint", "oltp", "--label", "role=nightly", "--label", "site=a,b"}
	got := printed[trend.Trend](t, 0, choice...)
	if c := got.Changes; len(got.Runs) != 10 || len(c) != 1 || c[0].RunID != ids[6] || c[0].Result != "s/load" || c[0].Metric != "iops" || *c[0].Percent > -19 || *c[0].Percent < -21 {
		t.Fatalf("%+v", got)
	}
	page := filepath.Join(shelf, "trend.html")
	out, _ := exits(t, 0, append(choice, "--html", page)...)
	says(t, out, "worse", ids[6], "label firmware from 7.0 to 7.1")
	html, err := os.ReadFile(page)
	succeeds(t, err)
	says(t, string(html), `href="./`+ids[0]+`/report.html"`)
	if got := printed[trend.Trend](t, 0, append(choice, "--last", "4")...); len(got.Runs) != 4 || got.Runs[0].RunID != ids[6] || len(got.Changes) != 0 {
		t.Errorf("%+v", got)
	}
	if got := printed[trend.Trend](t, 0, "trend", "--store", shelf, "--metric", "mean_ms"); len(got.Runs) != 12 || len(got.Figures) != 2 {
		t.Errorf("%+v", got)
	}

	c := printed[compare.Comparison](t, 0, "compare", "--store", shelf, "label:site=a,b,label:role=nightly,blueprint:oltp,last:3", ids[9], "--names", "before,tonight")
	if want := []string{ids[8], ids[7], ids[6]}; !slices.Equal(c.Sides[0].RunIDs, want) || c.Changes[0].Side != "tonight" {
		t.Errorf("%+v", c.Sides)
	}
	for want, args := range map[string][]string{
		"last: takes a number":       {"compare", "last:few", "latest"},
		"needs a name of its own":    {"compare", ids[0], ids[1], "--names", "one"},
		"no complete run of nothing": {"trend", "--blueprint", "nothing"},
		"there is no metric":         {"trend", "--metric", "iosp"},
	} {
		_, errs := exits(t, 2, append(args, "--store", shelf)...)
		says(t, errs, want)
	}
}

// failure shelves a run in which vm-1 loses power from 20 s to 40 s, and vm-0 stalls for a time.
func failure(t *testing.T, shelf, side string, stallS float64, lost uint64) {
	step := sim.Step("outage", 2, 0, 90)
	step.Run = append(step.Run, sim.Entry("checked", 1))
	step.Run[0].Headline, step.Run[1].Workload.Tool = []string{"stall", "time_to_first_io"}, "verify"
	p := sim.Plan(2, 2, step)
	p.Name, p.Description, p.Labels, p.Params = "failure", "What do the survivors feel?", map[string]string{"side": side}, map[string]string{"size": side}
	shelveRun(t, shelf, p, func() (*record.Run, *record.Status) {
		run, status := sim.Run(t, p, func(g *sim.Guest) {
			if g.VM.Index == 1 {
				g.Reboot(19_000, 40_000)
				return
			}
			g.Stream().Rate = sim.During(21, 21+stallS, 0, 1000)
			g.Works[1].Streams[0].Role, g.Works[1].Loads, g.Works[1].Verified = "log", nil, &record.Verified{Blocks: 100, Mismatched: lost}
		})
		sim.Act(t, run, "cut", action.VMPowerOff, 20, 21, 0, "vm-1")
		sim.Act(t, run, "back", action.VMPowerOn, 30, 31, 0, "vm-1")
		p.Steps[0].Actions[0].Group, p.Steps[0].Actions[0].Active, p.Steps[0].Actions[1].Group, p.Steps[0].Actions[1].Active = "vm", 1, "vm", 1
		sim.Put(t, run, record.PlanKey, p)
		return run, status
	})
}

func TestTheDocumentForADecision(t *testing.T) {
	shelf := t.TempDir()
	side := func(name string) func(*plan.Plan) {
		return func(p *plan.Plan) { p.Labels = map[string]string{"side": name} }
	}
	searched(t, shelf, 1000, toAThousand, side("old"), nil)
	searched(t, shelf, 3100, []float64{3150, 3050, 3050}, side("new"), nil)
	labelled(t, shelf, "near", 1000, "side=old")
	labelled(t, shelf, "near", 1040, "side=new")
	labelled(t, shelf, "alone", 1000, "side=old")
	failure(t, shelf, "old", 3, 0)
	failure(t, shelf, "new", 30, 2)
	spoilt := oneStep(3)
	for name, iops := range map[string]float64{"old": 1000, "new": 9000} {
		spoilt.Name, spoilt.Labels = "spoilt", map[string]string{"side": name}
		shelve(t, shelf, spoilt, func(g *sim.Guest) {
			if g.Stream().Rate = sim.Flat(iops); name == "new" {
				g.Result.Contents["data"] = record.Unwritten
			}
		})
	}

	page := filepath.Join(shelf, "decision.html")
	verdicts := func(a, b string) (all []string) {
		d := printed[compare.Decision](t, 0, "compare", "--store", shelf, "label:side="+a, "label:side="+b, "--decision", page)
		for _, q := range d.Questions {
			for _, l := range q.Lines {
				if all = append(all, fmt.Sprint(q.Name, " ", l.Metric, " ", l.VMs, " ", l.Verdict)); l.Verdict == compare.Better {
					all[len(all)-1] += " " + d.Sides[l.Best]
				}
			}
		}
		return all
	}
	want := []string{
		"alone iops  untold", "alone p99_ms  untold",
		"failure stall_s others better old", "failure time_to_first_io_s affected level", "failure mismatched  better old",
		"max fleet_rate  better new", "near iops  untold", "near p99_ms  level", "spoilt iops  untold", "spoilt p99_ms  untold",
	}
	for _, got := range [][]string{verdicts("new", "old"), verdicts("old", "new")} {
		if !slices.Equal(got, want) {
			t.Errorf("%q", got)
		}
	}
	html, err := os.ReadFile(page)
	succeeds(t, err)
	says(t, string(html), "Of 10 results, old is better in 2, and new is better in 1.", "new lost data: 2 blocks", "3.1 times higher", "27s shorter",
		"Stall of the other VMs after a VM lost power", "Most IOPS with p99 latency at most 20 ms", "new has no result", "new has a critical finding",
		"chance could explain the lead of new", "The sides did not get the same test in ", "The test was not the same", "param size (old: old; new: new)", "⚠ Reading blocks that were never written", `/report.html"`)
}

func TestTheSeriesAsCSV(t *testing.T) {
	run := shelve(t, t.TempDir(), oneStep(5), func(g *sim.Guest) { g.Stream().Rate = sim.During(2, 3, float64(100*(1+g.VM.Index)), 1000) })
	out, _ := exits(t, 0, "report", run, "--format", "series")
	lines, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	succeeds(t, err)
	var dip []string
	for _, line := range lines {
		if line[4] == "2.5" {
			dip = append(dip, line[2]+" "+line[3]+" "+line[7])
		}
	}
	if len(lines) != 1+3*5 || !slices.Equal(dip, []string{"total  300", "vm vm-0 100", "vm vm-1 200"}) {
		t.Error(out)
	}
}
