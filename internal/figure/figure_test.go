package figure_test

import (
	"slices"
	"strings"
	"testing"

	"hcilab/internal/figure"
)

func TestEachNameIsOfOneWholeFigure(t *testing.T) {
	for _, f := range figure.All() {
		for _, name := range f.Names() {
			if found, ok := figure.Find(name); !ok || found.Name != f.Name {
				t.Errorf("%s of %s finds %q", name, f.Name, found.Name)
			}
		}
		if slices.Contains([]string{f.Label, f.Head, f.Meaning, string(f.Unit)}, "") || f.Of == 0 {
			t.Errorf("%+v lacks something", f)
		}
	}
	for _, name := range []string{"", "p99", figure.MetricPrefix, figure.Scalability} {
		if f, ok := figure.Find(name); ok {
			t.Errorf("%q finds %s", name, f.Name)
		}
	}
}

// Blueprints and pipelines hold these names, so none may go.
func TestPublishedNamesStay(t *testing.T) {
	for name := range strings.FieldsSeq(`vms rate throughput mean_ms p50_ms p95_ms p99_ms p99_9_ms max_ms concurrency device_depth longest_stall
		time_to_finish time_to_steady share_of_linear passes coverage controller_cpu dip time_to_first_io time_to_full_rate time_to_usual_latency
		time_to_cluster_ready time_to_boot action_time metric:x iops tps ops_per_s bytes_per_s ops errors time_to_finish_s time_to_steady_s
		longest_stall_s stall_s dip_percent time_to_first_io_s time_to_all_io_s time_to_full_rate_s time_to_usual_latency_s
		time_to_cluster_ready_s time_to_boot_s linear_percent mismatched unchecked_writes unchecked_s`) {
		if _, ok := figure.Find(name); !ok {
			t.Errorf("%s is no figure", name)
		}
	}
}
