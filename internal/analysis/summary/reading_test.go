package summary_test

import (
	"encoding/json"
	"math"
	"testing"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

// views gives those of a row in step "s" and point "p", after an action that began at 10 s.
func views(t *testing.T, row, impact string) []summary.View {
	t.Helper()
	var s summary.Summary
	text := `{
		"steps": [{"name": "s", "actions": [{"name": "a", "began_s": 10, "ended_s": 14, "time_to_cluster_ready_s": 21, "time_to_boot_s": 22}],
			"platform": [{"metric": "other", "mean": 1}, {"metric": "controller_cpu_percent", "mean": 23}]}],
		"sweeps": [{"values": [{"point": "p", "linear_percent": 24}]}],
		"searches": [{"result": "r", "outcome": "found", "fleet_rate": 35}],
		"results": [{"name": "r", "step": "s", "point": "p", "window": {"from_s": 0, "to_s": 60}, "impacts": [{"action": "a", ` + impact + `}], ` + row + `}]}`
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return s.Views(&s.Results[0])
}

func TestEachFigureIsReadFromItsPlace(t *testing.T) {
	const latency = `{"mean": 1, "p50": 2, "p95": 3, "p99": 4, "p99_9": 5, "max": 6}`
	const work = `"iops": 7, "tps": 8, "ops_per_s": 9, "bytes_per_s": 10, "ops": 11, "errors": 12, "latency_ms": ` + latency
	all := views(t, work+`, "service_ms": {"mean": 0.1, "p50": 0.2, "p95": 0.3, "p99": 0.4, "p99_9": 0.5, "max": 0.6}, "flush_ms": `+latency+`,
		"by_direction": {"read": {`+work+`}, "write": {`+work+`, "iops": 13}}, "vms": 14, "concurrency": 15, "device_depth": 16,
		"time_to_finish_s": 17, "time_to_steady_s": 18, "passes": 2, "longest_stall_s": 19,
		"verified": {"mismatched": 25, "unchecked_writes": 26, "unchecked_s": 27}`,
		`"vms": 28, "stall_s": 29, "dip_percent": 30, "time_to_first_io_s": 31, "time_to_all_io_s": 32, "time_to_full_rate_s": 33, "time_to_usual_latency_s": 34`)
	for i, want := range []map[string]float64{{
		"rate": 8, "iops": 7, "tps": 8, "ops_per_s": 9, "bytes_per_s": 10, "ops": 11, "errors": 12, "mean_ms": 1, "p99_9_ms": 5, "service_p95_ms": 0.3,
		"flush_max_ms": 6, "read_iops": 7, "write_iops": 13, "write_p99_ms": 4, "vms": 14, "concurrency": 15, "device_depth": 16, "time_to_finish_s": 17,
		"time_to_steady_s": 18, "passes": 2, "coverage": 100 * (1 - math.Exp(-2)), "stall_s": 19, "controller_cpu": 23, "linear_percent": 24,
		"mismatched": 25, "unchecked_writes": 26, "unchecked_s": 27, "fleet_rate": 35,
	}, {
		"vms": 28, "stall_s": 29, "dip_percent": 30, "time_to_first_io_s": 31, "time_to_all_io_s": 32, "time_to_full_rate_s": 33,
		"time_to_usual_latency_s": 34, "time_to_cluster_ready_s": 21, "time_to_boot_s": 22, "action_time_s": 4,
	}} {
		for name, x := range want {
			if r := all[i].Read(figure.Named(name)); summary.Value(r.Value) != x || r.NotReached || r.Moot {
				t.Errorf("%s of view %d is %v (%+v), want %v", name, i, summary.Value(r.Value), r, x)
			}
		}
	}
	for _, f := range figure.All() {
		if all[0].Read(f).Value == nil && all[1].Read(f).Value == nil {
			t.Errorf("%s is not known, though the summary should have all that it is read from", f.Name)
		}
	}
}

func TestWhatTheSummaryLeavesOutIsNotKnown(t *testing.T) {
	whole := views(t, `"vms": 1, "latency_ms": {"ranges": {"p99": {"low": 2}}}`, `"vms": 1`)[0]
	for _, name := range []string{"iops", "concurrency", "coverage", "flush_mean_ms", "read_iops", "mismatched", "dip_percent", "action_time_s"} {
		if r := whole.Read(figure.Named(name)); r != (summary.Reading{}) {
			t.Errorf("%s is %+v", name, r)
		}
	}
	if low, high := whole.Read(figure.Named("p99_ms")).Span(); low != 2 || !math.IsInf(high, 1) {
		t.Errorf("an open bucket runs from %v to %v", low, high)
	}
}

func TestAMomentThatDidNotCome(t *testing.T) {
	never, moot := summary.Reading{NotReached: true, AtLeast: 50}, summary.Reading{Moot: true}
	for _, c := range []struct {
		impact, name string
		want         summary.Reading
	}{
		{`"stays_down": true`, "time_to_first_io", never},
		{`"stays_down": true, "time_to_first_io_s": 1`, "time_to_all_io", never},
		{`"stall_s": 0`, "time_to_first_io", moot},
		{`"stall_s": 0`, "time_to_all_io", moot},
		{`"dip_percent": 0`, "time_to_full_rate", never},
		{`"stall_s": 0`, "time_to_full_rate", summary.Reading{}},
		{`"stays_slow": true`, "time_to_usual_latency", never},
	} {
		if got := views(t, `"vms": 1`, c.impact)[1].Read(figure.Named(c.name)); got != c.want {
			t.Errorf("with %s, %s is %+v, want %+v", c.impact, c.name, got, c.want)
		}
	}
	if got := views(t, `"unsettled": true`, `"vms": 1`)[0].Read(figure.Named("time_to_steady")); !got.NotReached || got.AtLeast != 60 {
		t.Errorf("an unsettled load gives %+v", got)
	}
}
