package planner

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/test/platform"
)

func TestBoundsOnAnyFigureResolve(t *testing.T) {
	calls := map[string]call{
		"fio": {files: blueprint(entry(`headline: [iops, read_p99_ms, errors, flush_p99_ms, stall_s], expect: [
      {min_throughput: 30m, max_bytes_per_s: 1G, max_time_to_full_rate: 30m, max_longest_stall: 2.5, max_errors: 0, max_flush_p99_ms: 20},
      {max_dip: 50, action: drop_caches, side: others}]}], actions: [{do: drop_caches, group: vms, repeat: 2`))},
		"script": {files: blueprint(tool("tool: script, file: w.fio"), entry(`expect: [{"min_metric:new orders": 9, max_metric:lag: 0.5}]`))},
	}
	var want map[string][]plan.Expect
	if err := json.Unmarshal([]byte(`{
		"fio": [
			{"metric": "bytes_per_s", "min": 31457280, "max": 1073741824}, {"metric": "errors", "max": 0}, {"metric": "flush_p99_ms", "max": 20},
			{"metric": "stall_s", "max": 2.5}, {"metric": "time_to_full_rate_s", "max": 1800},
			{"metric": "dip_percent", "max": 50, "action": "drop_caches", "side": "others"}
		],
		"script": [{"metric": "metric:lag", "max": 0.5}, {"metric": "metric:new orders", "min": 9}]
	}`), &want); err != nil {
		t.Fatal(err)
	}
	eachEngine(t, func(t *testing.T, r *root) {
		results := r.apply(calls)
		r.goldenOutputs("bounds", results)
		for name, got := range results {
			equal(t, name, got.Plan.Steps[0].Run[0].Expect, want[name])
		}
	})
}

func TestAcceptReachesThePlan(t *testing.T) {
	got := newRoot(t, "terraform").draft(map[string]call{"some": {files: blueprint("accept: [io-errors, unwritten-blocks, io-errors]")}})
	equal(t, "accept", got["some"].Plan.Accept, []string{"io-errors", "unwritten-blocks"})
}

// A blueprint that uses no new key keeps its plan, byte for byte, and so its fleet and its run.
func TestABlueprintOfTheReleaseKeepsItsPlanAndItsFleet(t *testing.T) {
	released := platform.Released(t)
	calls := map[string]call{"everything": {folder(released + "/test/planner/testdata/everything"), everythingInputs}}
	for _, name := range []string{"db-colocation", "node-failure"} {
		c := fromCatalogue(name, true, 4)
		c.inputs["blueprint"], c.inputs["params_file"] = released+"/blueprints/"+name, released+"/blueprints/"+name+"/small.yaml"
		calls[name] = c
	}
	r := newRoot(t, "terraform")
	today := string(must(os.ReadFile(r.dir + "/main.tf")))
	module := must(filepath.Rel(r.dir, must(filepath.EvalSymlinks(released+"/modules/experiment"))))
	r.write("main.tf", strings.ReplaceAll(string(must(os.ReadFile(released+"/test/planner/testdata/root.tf.in"))), "MODULE", module))
	r.ok("init")
	before := r.apply(calls)
	r.write("main.tf", today)
	r.ok("init")
	for name, after := range r.apply(calls) {
		equal(t, "the fleet of "+name, after.FleetID, before[name].FleetID)
		equal(t, "the plan of "+name, after.PlanGz, before[name].PlanGz)
	}
}
