package planner

import (
	"fmt"
	"testing"

	"hcilab/internal/plan"
)

func search(keys string) string { return phase("duration: 1m, search: {" + keys + "}") }

const twoLoads = "run: [{name: a, group: vms, workload: w}, {name: b, group: vms, workload: w}]"

var searchRefusals = []refusal{
	bad("phases[p].search.rate: is missing.", search("hold: {max_p99_ms: 5}")),
	bad("phases[p].search.rate: must be a list.", search("rate: 100")),
	bad("phases[p].search.rate: must be the lowest and the highest rate", search("rate: [100]")),
	bad("phases[p].search.rate: must rise from above zero", search("rate: [100, 10]")),
	bad("phases[p].search.rate: must rise from above zero", search("rate: [0, 10]")),
	bad("phases[p].search.rate[1]: \"10k\" is not a plain number", search("rate: [100, 10k]")),
	bad("phases[p].search.hold: must be a map", search("rate: [1, 9], hold: [{max_p99_ms: 5}]")),
	bad("phases[p].search.hold.max_p99: unknown key. Did you mean \"max_p99_ms\"?", search("rate: [1, 9], hold: {max_p99: 5}")),
	bad("phases[p].search.hold: fio does not report tps.", search("rate: [1, 9], hold: {max_tps: 5}")),
	bad("phases[p].search.hold.min_iops: cannot decide a trial.", search("rate: [1, 9], hold: {min_iops: 5}")),
	bad("phases[p].search.hold.from: a trial is judged over all of its `duration`.", search("rate: [1, 9], hold: {max_p99_ms: 5, from: 5s}")),
	bad("phases[p].search: needs `run` and a `duration`", phase("search: {rate: [1, 9]}")),
	bad("phases[p].search: needs `run` and a `duration`", fill("search: {rate: [1, 9]}")),
	bad("phases[p].search: would repeat the step's `actions`", phase("duration: 1m, search: {rate: [1, 9]}, actions: [{do: drop_caches, group: vms}]")),
	bad("phases[p].search: could pace a or b.", "phases: [{name: p, duration: 1m, search: {rate: [1, 9]}, "+twoLoads+"}]"),
	bad("phases[p].search.load: no load of this step is named \"c\".", "phases: [{name: p, duration: 1m, search: {rate: [1, 9], load: c}, "+twoLoads+"}]"),
	bad("phases[p].run[0].rate: the search sets the rate.", "phases: [{name: p, duration: 1m, search: {rate: [1, 9]}, run: [{group: vms, workload: w, rate: 5}]}]"),
	bad("phases[p].run[0]: a trial can end early, which verify must not.", search("rate: [1, 9]"), tool("tool: verify")),
	bad("phases[p].run[0].expect[0].min_fleet_rate: is the answer of a `search`", entry("expect: [{min_fleet_rate: 5}]")),
	bad("phases: they expand to 1200 steps", phase("duration: 1m, repeat: 100, search: {rate: [1, 9]}")),
}

func TestASearchIsTwelveTrialsOfEachValue(t *testing.T) {
	eachEngine(t, func(t *testing.T, r *root) {
		got := r.draft(map[string]call{"swept": {files: blueprint(`phases:
  - name: p
    sweep: {depth: [4, 8]}
    repeat: 2
    steps:
      - {name: fill, prefill: [vms]}
      - name: limit
        duration: 1m
        search: {rate: ["${depth}", 900], load: b, hold: {max_p99_ms: "${depth}", max_errors: 0, direction: read}}
        run: [{name: a, group: vms, workload: w}, {name: b, group: vms, workload: w, expect: [{min_fleet_rate: 100}]}]`)}})["swept"]
		steps := got.Plan.Steps
		last := steps[len(steps)-1]
		equal(t, "the steps", []any{len(steps), steps[1].Name(), last.Name()}, []any{4 * (1 + plan.MostTrials), "p/limit[depth=4]#1.trial1", "p/limit[depth=8]#2.trial12"})
		equal(t, "the search", *last.Search, plan.Search{Load: "b", Low: 8, High: 900, Hold: []plan.Expect{
			{Metric: "errors", Max: new(0.0), Direction: "read"}, {Metric: "p99_ms", Max: new(8.0), Direction: "read"},
		}})
		equal(t, "the loads", fmt.Sprint(last.Run[0].Rate, last.Run[1].Rate, len(last.Run[1].Expect)), "0 8 1")
		equal(t, "the least time", got.Footprint.LeastTime, "8m")
	})
}
