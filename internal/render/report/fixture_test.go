package report_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// format1 is the smoke blueprint as two emulated guests ran it. Every later
// version must open it, so it is never changed or made again.
const format1 = "testdata/format-1"

func format1Summary(t *testing.T) *summary.Summary {
	run, err := record.Open(t.Context(), store.Dir(format1))
	if err != nil {
		t.Fatal(err)
	}
	status, err := run.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return analyzer(t)(run, status)
}

func TestARunOfFormat1StillGivesItsFigures(t *testing.T) {
	s := format1Summary(t)
	if s.Status != record.Complete || !s.Passed() || !s.EmulatedCPU || s.Findings[0].ID != "emulated-cpu" || len(s.Setup.Images) != 1 || len(s.Results) != 4 {
		t.Fatalf("%s", written(t, formats["table"], s))
	}
	if fill := s.Steps[0].Prefill; fill.Bytes != 256<<20 || fill.Seconds == nil {
		t.Errorf("the prefill is %+v", fill)
	}
	for i, want := range []struct {
		name                  string
		iops, bytes, p50, p99 float64
	}{
		{"mixed/mixed", 1538, 12.6e6, 6.52, 59.5},
		{"depth[depth=1]/read", 1345, 5.51e6, 0.733, 10.3},
		{"depth[depth=4]/read", 855, 3.5e6, 6.06, 62.1},
		{"depth[depth=16]/read", 1681, 6.89e6, 12.1, 107},
	} {
		row := s.Results[i]
		for _, pair := range [][2]float64{{*row.IOPS, want.iops}, {*row.BytesPerS, want.bytes}, {*row.Latency.P50, want.p50}, {*row.Latency.P99, want.p99}} {
			if row.Name != want.name || row.VMs != 2 || math.Abs(pair[0]/pair[1]-1) > 0.005 {
				t.Errorf("%s has %g where %s has %g", row.Name, pair[0], want.name, pair[1])
			}
		}
	}
	for name, write := range formats {
		if out := written(t, write, s); !strings.Contains(out, s.RunID) || !strings.Contains(out, "mixed/mixed") {
			t.Errorf("the %s lacks the run", name)
		}
	}

	// Every field that the fleet published then is still written now.
	published, err := os.ReadFile(format1 + "/" + record.SummaryKey)
	if err != nil {
		t.Fatal(err)
	}
	var then, now any
	for _, err := range []error{json.Unmarshal(published, &then), json.Unmarshal([]byte(written(t, formats["JSON"], s)), &now), json.Unmarshal(published, new(summary.Summary))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	have := fields(now, "", map[string]bool{})
	for field := range fields(then, "", map[string]bool{}) {
		if !have[field] {
			t.Errorf("summary.json no longer has %s", field)
		}
	}
}

func fields(v any, path string, into map[string]bool) map[string]bool {
	into[path] = true
	switch v := v.(type) {
	case map[string]any:
		for key, inner := range v {
			fields(inner, path+"."+key, into)
		}
	case []any:
		for _, inner := range v {
			fields(inner, path+"[]", into)
		}
	}
	return into
}
