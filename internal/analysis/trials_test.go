package analysis_test

import (
	"testing"

	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

func TestAVdbenchTrialHoldsOnlyIfAllOfItsBucketDoes(t *testing.T) {
	p := sim.SearchPlan(2, 100, 10_000)
	for _, step := range p.Steps {
		step.Run[0].Workload.Tool, *step.Search.Hold[0].Max = "vdbench", 5
	}
	buckets := map[float64]record.Bucket{2000: {LowNs: 6e6, HighNs: 8e6}, 1040: {LowNs: 4e6, HighNs: 6e6}, 1000: {LowNs: 2e6, HighNs: 4e6}}
	run, status := sim.Searched(t, p, 5000, []float64{2000, 1040, 1000, 1000}, func(g *sim.Guest) {
		bucket := buckets[g.Step.Searched().Rate]
		g.Stream().NoHistogram, bucket.Count = true, 1000
		g.Work().Totals = []record.Total{{Name: "job", Direction: record.Read, Ops: 1000, Buckets: []record.Bucket{bucket}}}
	})
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	got := s.Searches[0]
	if got.Outcome != summary.Found || *got.Rate != 1000 || !got.Confirmed || got.Trials[1].Why != "p99 latency was 4 ms to 6 ms" {
		t.Errorf("%+v", got)
	}
}
