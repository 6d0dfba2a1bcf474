package planner

import (
	"encoding/json"
	"testing"

	"hcilab/internal/plan"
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
		for name, got := range r.apply(calls) {
			equal(t, name, got.Plan.Steps[0].Run[0].Expect, want[name])
		}
	})
}
