package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// system makes runs whose figures vary independently, the worst case for false alarms.
type system struct {
	rand            *rand.Rand
	points, repeats int
	// noise is each repeat's log-normal spread, and drift each run's.
	noise, drift float64
	// loss is the share of IOPS that the first point loses.
	loss float64
}

func (s system) runs(n int) []*analysis.Summary {
	var runs []*analysis.Summary
	for range n {
		run := &analysis.Summary{RunID: fmt.Sprintf("run-%x", s.rand.Uint64()), Status: record.Complete}
		for point := range s.points {
			drift := s.drift * s.rand.NormFloat64()
			draw := func(mean, noise float64) *float64 { return new(mean * math.Exp(drift+noise*s.rand.NormFloat64())) }
			for range s.repeats {
				row := analysis.Row{Point: fmt.Sprintf("step%d/load", point)}
				row.IOPS, row.BytesPerS, row.Latency.Mean = draw(5000, s.noise), draw(4e7, s.noise), draw(2, s.noise)
				row.Latency.P99 = draw(9, 4*s.noise)
				if point == 0 {
					*row.IOPS *= 1 - s.loss
				}
				run.Results = append(run.Results, row)
			}
		}
		runs = append(runs, run)
	}
	return runs
}

// fixed is a run of one point with the given IOPS.
func fixed(id string, iops ...float64) []*analysis.Summary {
	run := &analysis.Summary{RunID: id, Status: record.Complete}
	for _, v := range iops {
		run.Results = append(run.Results, analysis.Row{Point: "mixed/load", Figures: analysis.Figures{IOPS: &v}})
	}
	return []*analysis.Summary{run}
}

func must(t *testing.T, o Options, sides ...[]*analysis.Summary) *Comparison {
	t.Helper()
	c, err := Compare(sides, o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestIdenticalSystemsAreRarelyCalledDifferent(t *testing.T) {
	for _, c := range []struct {
		name                       string
		points, first, rest, sides int
		runs                       int
		noise, drift               float64
	}{
		{"one point", 1, 5, 5, 2, 1, 0.05, 0},
		{"many repeats", 1, 20, 20, 2, 1, 0.1, 0},
		{"many points", 6, 3, 3, 2, 1, 0.05, 0},
		{"unequal repeats", 3, 3, 12, 2, 1, 0.05, 0},
		{"skewed", 3, 4, 4, 2, 1, 0.2, 0},
		{"four sides", 2, 5, 5, 4, 1, 0.05, 0},
		{"pooled runs that drift", 2, 4, 4, 2, 3, 0.01, 0.05},
	} {
		const trials = 1500
		s := system{rand: rand.New(rand.NewPCG(1, 2)), points: c.points, noise: c.noise, drift: c.drift}
		alarms := 0
		for range trials {
			s.repeats = c.first
			sides := [][]*analysis.Summary{s.runs(c.runs)}
			for s.repeats = c.rest; len(sides) < c.sides; {
				sides = append(sides, s.runs(c.runs))
			}
			result := must(t, Options{}, sides...)
			if want := 4 * c.points * (c.sides - 1); result.Judged != want {
				t.Fatalf("%s: judged %d figures of %d", c.name, result.Judged, want)
			}
			if slices.ContainsFunc(result.Changes, func(c Change) bool { return c.Verdict != NoDifference }) {
				alarms++
			}
		}
		share := float64(alarms) / trials
		t.Logf("%s: %.1f%% false alarms", c.name, 100*share)
		if share > 0.05 {
			t.Errorf("%s: %.1f%% of the comparisons found a difference", c.name, 100*share)
		}
	}
}

func TestARealLossIsFound(t *testing.T) {
	const trials = 300
	before := system{rand: rand.New(rand.NewPCG(3, 4)), points: 6, repeats: 5, noise: 0.02}
	after := before
	after.loss = 0.1
	found := 0
	for range trials {
		if c := must(t, Options{RegressionPercent: new(5.0)}, before.runs(1), after.runs(1)); c.Changes[0].Verdict == Worse && c.Gate.Outcome == Regressed {
			found++
		}
	}
	t.Logf("found %d of %d", found, trials)
	if found < trials*95/100 {
		t.Errorf("a loss of 10%% in one of 24 figures was found in %d of %d comparisons", found, trials)
	}
}

func TestTheGate(t *testing.T) {
	base := fixed("a", 1000, 1002, 998)
	with := func(runs []*analysis.Summary, edit func(*analysis.Summary)) []*analysis.Summary {
		edit(runs[0])
		return runs
	}
	for name, c := range map[string]struct {
		other                  []*analysis.Summary
		verdict, outcome, says string
	}{
		"the same":   {fixed("b", 1001, 999, 1000), NoDifference, Passed, "no regression"},
		"faster":     {fixed("b", 1200, 1202, 1198), Better, Passed, "no regression"},
		"a bit less": {fixed("b", 970, 972, 968), Worse, Passed, "no regression"},
		"slower":     {fixed("b", 900, 902, 898), Worse, Regressed, "IOPS of mixed/load on B (-10.0%)"},
		"stalled":    {fixed("b", 0, 0, 0), Worse, Regressed, "-100.0%"},
		"noisy":      {fixed("b", 700, 1100, 900), NoDifference, Passed, "noise could hide"},
		"too few":    {fixed("b", 500, 501), NoVerdict, Unjudged, "3 repeats are needed"},
		"cut short":  {with(fixed("b", 1000, 1000, 1000), func(s *analysis.Summary) { s.Results[2].Partial = true }), NoVerdict, Unjudged, "3 repeats"},
		"no results": {fixed("b"), NoVerdict, Unjudged, "nothing to compare"},
		"failed":     {with(fixed("b", 1000, 1000, 1000), func(s *analysis.Summary) { s.Status = record.Failed }), NoDifference, Unjudged, "b (failed)"},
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

func TestTooFewRepeatsGiveNoInterval(t *testing.T) {
	c := must(t, Options{}, fixed("a", 1000), fixed("b", 500)).Changes[0]
	if *c.Percent != -50 || c.Interval != nil || c.Verdict != NoVerdict || c.RepeatsNeeded != MinRepeats {
		t.Errorf("%+v", c)
	}
	pooled := must(t, Options{},
		slices.Concat(fixed("a1", 1000), fixed("a2", 1010), fixed("a3", 990)),
		slices.Concat(fixed("b1", 500), fixed("b2", 505), fixed("b3", 495))).Changes[0]
	if pooled.Verdict != Worse || pooled.SampledBy != ByRun || !pooled.Interval.Contains(-50) {
		t.Errorf("%+v", pooled)
	}
	if _, err := Compare([][]*analysis.Summary{slices.Concat(fixed("a", 1), fixed("a", 1)), fixed("b", 1)}, Options{}); err == nil {
		t.Error("one run counted twice")
	}
}

func TestLatencyIsBetterWhenLowerAndBucketsAreNoDifference(t *testing.T) {
	run := func(id string, mean, p99 float64) []*analysis.Summary {
		runs := fixed(id, 1, 1, 1)
		for i := range runs[0].Results {
			runs[0].Results[i].Latency = analysis.Latency{Mean: &mean, P99: &p99}
		}
		return runs
	}
	c := must(t, Options{Metrics: []string{"mean_ms", "p99_ms"}}, run("a", 2, 64.5), run("b", 1, 65.5))
	if c.Judged != 2 || c.Changes[0].Verdict != Better || c.Changes[1].Verdict != NoDifference {
		t.Errorf("%+v", c.Changes)
	}
}

func TestSetupShowsOnlyWhatDiffered(t *testing.T) {
	run := func(id, depth, kernel string) []*analysis.Summary {
		runs := fixed(id, 1)
		runs[0].Params = map[string]string{"depth": depth, "size": "1GiB"}
		runs[0].Plan = &plan.Plan{Files: map[string]string{"a.fio": "[job]\nbs=" + depth + "k\nrw=read\n"}}
		runs[0].Facts = map[string]record.Facts{"vms-0": {Kernel: kernel}}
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
