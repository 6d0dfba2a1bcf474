package agents_test

import (
	"slices"
	"testing"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// queue does up to 800 a second, with a mean latency that passes 4 ms at 600. So that a busy machine
// decides no trial, it counts from its launch, seconds before the interpreter may be up, and claims more work than it is asked for.
const queue = `#!/usr/bin/env python3
import json, os, time
rate = float(os.environ["HCILAB_RATE"])
began = last = int(open("/proc/self/stat").read().rsplit(")")[-1].split()[19]) / os.sysconf("SC_CLK_TCK")
while last - began < float(os.environ["HCILAB_DURATION"]):
    time.sleep(0.5)
    now = time.clock_gettime(time.CLOCK_BOOTTIME)
    print(json.dumps({"ops": round((1.5 * rate if rate < 800 else 800) * (now - last)), "latency_ms": 1 / max(1 - rate / 800, 0.01)}), flush=True)
    last = now
`

func trials(step plan.Step, search plan.Search) (steps []plan.Step) {
	step.Search = &search
	for step.Trial = 1; step.Trial <= plan.MostTrials; step.Trial++ {
		steps = append(steps, step.At(search.Low))
	}
	return steps
}

func searchOf(t *testing.T, lab *testenv.Lab) (summary.Summary, summary.Search) {
	t.Helper()
	if status := lab.Wait(); status.State != record.Complete {
		t.Fatalf("%+v", status)
	}
	s, err := store.GetJSON[summary.Summary](t.Context(), lab.Run.Store, record.SummaryKey)
	if err != nil || len(s.Searches) != 1 {
		t.Fatal(s.Searches, err)
	}
	for _, trial := range s.Searches[0].Trials {
		t.Log(trial.Rate, trial.Verdict, trial.EndedEarly, trial.Why)
	}
	return s, s.Searches[0]
}

func TestASearchFindsAKneeThoughItsLeaderReboots(t *testing.T) {
	t.Parallel()
	// The third VM only looks on, and the step after the search shows that all go on together.
	step := plan.Step{Phase: "limit", WarmupS: 1, DurationS: 8, Run: []plan.Entry{{Name: "load", Group: "vm", Active: 2, Workload: plan.Workload{Tool: "script", File: "queue"}}}}
	p := testenv.Plan(3, map[string]string{"queue": queue}, trials(step, plan.Search{Load: "load", Low: 100, High: 100_000, Hold: []plan.Expect{{Metric: "mean_ms", Max: new(4.0)}}})...)
	step.Phase, step.DurationS, step.Run[0].Rate = "after", 3, 100
	p.Steps, p.Accept = append(p.Steps, step), []string{"unplanned-reboot"}
	lab := testenv.NewLab(t, p)
	lab.Start()
	lab.Await(record.StartKey(1))
	lab.Kill("vm-0")
	lab.Start("vm-0")

	s, got := searchOf(t, lab)
	if got.Outcome != summary.Found || !got.Confirmed || *got.Rate < 570 || *got.Rate > 600 || *got.FleetRate != 2**got.Rate || !s.Passed() {
		t.Errorf("%+v, with %+v", got, s.Findings)
	}
	if first := got.Trials[0]; first.Verdict != summary.Missed || !first.EndedEarly || s.Steps[0].Seconds >= 9 {
		t.Errorf("the first trial was hopeless: %+v, in %g s", first, s.Steps[0].Seconds)
	}
	if got.Trials[1].Verdict != summary.Void || got.Trials[2].Rate != got.Trials[1].Rate || s.Results[len(s.Results)-1].Name != "after/load" {
		t.Errorf("the trial with the reboot must be made again: %+v", got.Trials)
	}
}

func TestFioCanBeSearchedAndEndedEarly(t *testing.T) {
	t.Parallel()
	step := testenv.FioStep("limit", "slow.fio", 1, 10)
	step.WarmupS = 1
	// At most 20 a second.
	job := "[slow]\nfilename=${data_0}\nrw=randwrite\nbs=4k\nioengine=psync\nthinktime=50ms\n"
	lab := testenv.NewLab(t, testenv.Plan(1, map[string]string{"slow.fio": job}, trials(step, plan.Search{Load: "load", Low: 200, High: 2000})...))
	lab.Start()
	s, got := searchOf(t, lab)
	if got.Outcome != summary.NoneHeld || got.Rate != nil || !s.Passed() || slices.ContainsFunc(got.Trials, func(t summary.Trial) bool { return t.Verdict != summary.Missed }) {
		t.Errorf("%+v, with %+v", got, s.Findings)
	}
	if !slices.ContainsFunc(got.Trials, func(t summary.Trial) bool { return t.EndedEarly }) {
		t.Error("no trial ended early")
	}
}
