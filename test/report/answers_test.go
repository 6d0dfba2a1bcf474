package report_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/trend"
	"hcilab/internal/render/decision"
	"hcilab/internal/render/trends"
)

const phone = 390

// searched is a search on 2 VMs that ends at some rate for each.
func searched(t *testing.T, rate float64) *summary.Summary {
	t.Helper()
	run, status := simulate.Searched(t, simulate.SearchPlan(2, 100, 10_000), rate, []float64{4 * rate, rate / 2, 1.03 * rate, 1.03 * rate, rate, rate}, nil)
	s, err := analysis.Analyze(t.Context(), run, status)
	must(t, err)
	return s
}

func TestASearchInABrowser(t *testing.T) {
	t.Parallel()
	got := browse(t, searched(t, 1000))
	contains(t, "the first screen", got.FirstScreen, "The fleet holds 2,000 IOPS (1,000 on each of 2 VMs) with p99 latency at most 20 ms.", "held", "missed")
}

func TestADecisionOnAPhone(t *testing.T) {
	t.Parallel()
	run, status := simulate.NodeFailure(t)
	failure, err := analysis.Analyze(t.Context(), run, status)
	must(t, err)
	d, err := compare.Decide([]string{"old", "new"}, []compare.Entry{
		{Name: "max-iops", Runs: [][]*summary.Summary{{searched(t, 1000)}, {searched(t, 2000)}}},
		{Name: "node-failure", Runs: [][]*summary.Summary{{failure}, {failure}}},
	}, compare.Options{})
	must(t, err)
	got := layOut(t, phone, func(w io.Writer) error { return decision.HTML(w, d, decision.Heading{Title: "poc"}) })
	contains(t, "the first screen", got.FirstScreen, "poc", "new is better")
	contains(t, "the page", got.Text, "2,000 IOPS", "4,000 IOPS")
}

func TestATrendInABrowser(t *testing.T) {
	t.Parallel()
	levels := map[bool]*summary.Summary{false: searched(t, 1000), true: searched(t, 800)}
	var runs []*summary.Summary
	for night := range 20 {
		run := *levels[night >= 12]
		run.RunID, run.StartedAt = fmt.Sprint("night-", night), new(simulate.Start.Add(time.Duration(night)*24*time.Hour))
		run.Labels = map[string]string{"firmware": map[bool]string{false: "7.0", true: "7.1"}[night >= 12]}
		runs = append(runs, &run)
	}
	found, err := trend.Of(runs, compare.Options{})
	must(t, err)
	got := layOut(t, 1280, func(w io.Writer) error { return trends.HTML(w, found, nil) })
	contains(t, "the first screen", got.FirstScreen, "2,000 IOPS", "1,600 IOPS", "firmware", "7.1")
}
