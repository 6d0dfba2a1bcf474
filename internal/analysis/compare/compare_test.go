package compare

import (
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/setup"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// fixed is a run of one point with the given IOPS.
func fixed(id string, iops ...float64) []*summary.Summary {
	run := &summary.Summary{RunID: id, Status: summary.Complete}
	for _, v := range iops {
		run.Results = append(run.Results, summary.Row{Point: "mixed/load", Figures: summary.Figures{IOPS: &v}})
	}
	return []*summary.Summary{run}
}

func must(t *testing.T, o Options, sides ...[]*summary.Summary) *Comparison {
	t.Helper()
	c, err := Compare(sides, o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheGate(t *testing.T) {
	base := fixed("a", 1000, 1002, 998)
	with := func(runs []*summary.Summary, edit func(*summary.Summary)) []*summary.Summary {
		edit(runs[0])
		return runs
	}
	critical := func(accepted bool) func(*summary.Summary) {
		return func(s *summary.Summary) {
			s.Findings = []summary.Finding{{ID: "io-errors", Severity: summary.Critical, Accepted: accepted}}
		}
	}
	for accepted, want := range map[bool]string{false: Unjudged, true: Passed} {
		other := fixed("b", 1000)
		if accepted {
			with(other, critical(true))
		}
		if got := must(t, Options{RegressionPercent: new(5.0)}, with(fixed("a", 1000), critical(false)), other); got.Gate.Outcome != want {
			t.Errorf("a baseline with a critical finding: %+v, want %s", got.Gate, want)
		}
	}
	for name, c := range map[string]struct {
		other                  []*summary.Summary
		verdict, outcome, says string
	}{
		"the same":         {fixed("b", 1001, 999, 1000), NoDifference, Passed, "no regression"},
		"faster":           {fixed("b", 1300, 1302, 1298), Better, Passed, "no regression"},
		"a bit less":       {fixed("b", 970, 972, 968), NoDifference, Passed, "noise could hide"},
		"a tenth less":     {fixed("b", 900, 902, 898), NoDifference, Unjudged, "cannot be told from noise in IOPS of mixed/load on B (-10.0%)"},
		"slower":           {fixed("b", 800, 802, 798), Worse, Regressed, "IOPS of mixed/load on B (-20.0%)"},
		"stalled":          {fixed("b", 0, 0, 0), Worse, Regressed, "-100.0%"},
		"noisy":            {fixed("b", 700, 1100, 900), NoDifference, Unjudged, "cannot be told from noise"},
		"noisy and faster": {fixed("b", 500, 1300, 2100), NoDifference, Passed, "no regression"},
		"no repeats":       {fixed("b", 500), Worse, Regressed, "-50.0%"},
		"cut short":        {with(fixed("b", 1000, 1000, 1000), func(s *summary.Summary) { s.Results[2].Partial = true }), NoDifference, Unjudged, "some or all repeats"},
		"critical":         {with(fixed("b", 1000), critical(false)), NoDifference, Failed, "io-errors in b"},
		"lost data": {with(fixed("b", 1000), func(s *summary.Summary) {
			s.Status, s.Findings = summary.Failed, []summary.Finding{{ID: findings.DataMismatch, Severity: summary.Critical}}
		}), NoDifference, Failed, "data-mismatch in b"},
		"accepted":   {with(fixed("b", 1000), critical(true)), NoDifference, Passed, "no regression"},
		"no results": {fixed("b"), NoVerdict, Unjudged, "nothing to compare"},
		"failed":     {with(fixed("b", 1000, 1000, 1000), func(s *summary.Summary) { s.Status = summary.Failed }), NoDifference, Unjudged, "b (failed)"},
	} {
		got := must(t, Options{RegressionPercent: new(5.0)}, base, c.other)
		if got.Changes[0].Verdict != c.verdict || got.Gate.Outcome != c.outcome || !strings.Contains(got.Gate.Message, c.says) {
			t.Errorf("%s: %s, %+v", name, got.Changes[0].Verdict, got.Gate)
		}
	}
	if got := must(t, Options{RegressionPercent: new(5.0)}, fixed("a"), fixed("b")); got.Gate.Outcome != Unjudged {
		t.Errorf("two empty runs: %+v", got.Gate)
	}
}

func TestTheDriftIsAssumedOnlyForFewRunsAndAFlagSetsIt(t *testing.T) {
	assumes := func(c *Comparison, text string) bool {
		return slices.ContainsFunc(c.Warnings, func(w string) bool { return strings.Contains(w, text+" is assumed") })
	}
	if c := must(t, Options{}, fixed("a", 1000), fixed("b", 900)); !assumes(c, "a drift of 5%") || c.Changes[0].Verdict != NoDifference || c.Changes[0].RunsNeeded == 0 {
		t.Errorf("%q, %+v", c.Warnings, c.Changes[0])
	}
	if c := must(t, Options{DriftPercent: new(1.0)}, fixed("a", 1000), fixed("b", 900)); !assumes(c, "a drift of 1%") || c.Changes[0].Verdict != Worse {
		t.Errorf("%q, %+v", c.Warnings, c.Changes[0])
	}
	steady := must(t, Options{}, slices.Concat(fixed("a1", 1000), fixed("a2", 1003), fixed("a3", 997)), fixed("b", 900))
	if c := steady.Changes[0]; assumes(steady, "") || c.Verdict != Worse || c.BaselineSamples != 3 || !c.Interval.Contains(-10) {
		t.Errorf("%q, %+v", steady.Warnings, c)
	}
}

func TestDifferentBlueprintsAreNeverPooled(t *testing.T) {
	run := func(id, name, job string, rate float64) []*summary.Summary {
		runs := fixed(id, 1000)
		p := &plan.Plan{
			Blueprint: id, Files: map[string]string{"a.fio": job}, Steps: []plan.Step{{Phase: "mixed", Run: []plan.Entry{{Name: "load", Rate: rate}}}},
		}
		runs[0].Name, runs[0].Setup = name, setup.Of(p, nil, nil)
		return runs
	}
	first := run("a", "oltp", "bs=4k\n", 100)
	for want, second := range map[string][]*summary.Summary{
		"names a twice":                     first,
		"a and b are of oltp and vdi":       run("b", "vdi", "bs=4k\n", 100),
		"have different versions of a.fio":  run("b", "oltp", "bs=1m\n", 100),
		"run different loads as mixed/load": run("b", "oltp", "bs=4k\n", 200),
		"":                                  run("b", "oltp", "; a comment\n\nbs=4k\n", 100),
	} {
		for _, sides := range [][][]*summary.Summary{{slices.Concat(first, second), first}, {first, slices.Concat(first, second)}} {
			if _, err := Compare(sides, Options{}); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
				t.Errorf("%v, want %q", err, want)
			}
		}
	}
}

func TestLatencyIsBetterWhenLowerAndBucketsAreNoDifference(t *testing.T) {
	run := func(id string, mean, p99 float64) []*summary.Summary {
		runs := fixed(id, 1, 1, 1)
		for i := range runs[0].Results {
			runs[0].Results[i].Latency = summary.Latency{Mean: &mean, P99: &p99}
		}
		return runs
	}
	c := must(t, Options{Metrics: []string{"mean_ms", "p99_ms"}}, run("a", 2, 64.5), run("b", 1, 65.5))
	if c.Judged != 2 || c.Changes[0].Verdict != Better || c.Changes[1].Verdict != NoDifference {
		t.Errorf("%+v", c.Changes)
	}
}

func TestSetupShowsOnlyWhatDiffered(t *testing.T) {
	run := func(id, depth, kernel string) []*summary.Summary {
		runs := fixed(id, 1)
		runs[0].Params = map[string]string{"depth": depth, "size": "1GiB"}
		runs[0].Setup = summary.Setup{Files: map[string]string{"a.fio": "[job]\nbs=" + depth + "k\nrw=read\n"}}
		runs[0].Setup.Guests = []summary.Guest{{Kernel: kernel}}
		return runs
	}
	c := must(t, Options{}, run("a", "4", "6.1"), slices.Concat(run("b", "8", "6.1"), run("c", "8", "6.12")))
	var got []string
	for _, d := range c.Setup {
		got = append(got, d.Name+": "+strings.Join(d.Values, " -> "))
	}
	if want := []string{"param depth: 4 -> 8", "file a.fio: line 2: bs=4k -> line 2: bs=8k", "kernel: 6.1 -> 6.1 | 6.12"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	if !slices.Contains(c.Warnings, "B pools runs that differ in kernel.") {
		t.Errorf("%q", c.Warnings)
	}
}

func TestSetupShowsThePlatformsAndAWarmFleet(t *testing.T) {
	a, b := fixed("a", 1), fixed("b", 1)
	a[0].PlatformFacts = &record.PlatformFacts{
		Version: "AOS 7.5", Nodes: []record.NodeFacts{{Name: "a1", Cores: 32, MemoryBytes: 512 << 30}, {Name: "a2", Cores: 48, MemoryBytes: 512 << 30}},
		Storage: []record.StorageFacts{{Name: "bench", Replication: "RF2", Compression: "on"}},
	}
	b[0].PlatformFacts = &record.PlatformFacts{
		Version: "vCenter 8", HA: "vSphere HA off", Nodes: []record.NodeFacts{{Name: "b1", Cores: 32, MemoryBytes: 512 << 30}},
		Storage: []record.StorageFacts{{Name: "bench", Compression: "on", DiskFormat: "thin"}},
	}
	b[0].WarmFleet, b[0].EarlierRuns = true, []record.EarlierRun{{RunID: "first"}}
	var got []string
	for _, d := range must(t, Options{}, a, b).Setup {
		got = append(got, d.Name+": "+strings.Join(d.Values, " -> "))
	}
	want := []string{
		"platform version: AOS 7.5 -> vCenter 8", "high availability: unavailable -> vSphere HA off", "node cores: 32, 48 -> 32",
		"storage replication: RF2 -> unavailable", "storage disk format: unavailable -> thin", "fleet: fresh -> warm, after first",
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
