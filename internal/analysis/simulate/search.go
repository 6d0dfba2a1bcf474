package simulate

import (
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// SearchPlan has one search on all VMs, for the highest rate with a p99 within 20 ms.
func SearchPlan(vms int, low, high float64) *plan.Plan {
	p := Plan(vms, 2)
	for trial := 1; trial <= plan.MostTrials; trial++ {
		step := Step("limit", vms, 2, 10)
		step.Trial, step.Search = trial, &plan.Search{Load: "load", Low: low, High: high, Hold: []plan.Expect{{Metric: "p99_ms", Max: new(20.0)}}}
		p.Steps = append(p.Steps, step.At(low))
	}
	return p
}

// Searched makes up a run of such a plan, whose trials had some rates. Each VM delivers up to twice
// its limit, and has a p99 of 4 ms within that and of 80 ms beyond it. change may be nil.
func Searched(t testing.TB, p *plan.Plan, limit float64, rates []float64, change func(*Guest)) (*record.Run, *record.Status) {
	t.Helper()
	tried := *p
	tried.Steps = nil
	for i, rate := range rates {
		tried.Steps = append(tried.Steps, p.Steps[i].At(rate))
	}
	run, status := Run(t, &tried, func(g *Guest) {
		rate := g.Step.Searched().Rate
		g.Stream().Rate, g.Stream().LatencyMs = Flat(min(rate, 2*limit)), During(0, map[bool]float64{true: 1e9}[rate > limit], 20, 1)
		if change != nil {
			change(g)
		}
	})
	run.Plan, status.Started = p, len(p.Steps)
	Put(t, run, record.PlanKey, p)
	for i := range p.Steps {
		if i < len(rates) {
			Put(t, run, record.TrialKey(i), record.Trial{Rate: rates[i]})
		} else {
			Put(t, run, record.StartKey(i), record.Start{At: Start, Skipped: true})
		}
	}
	return run, status
}
