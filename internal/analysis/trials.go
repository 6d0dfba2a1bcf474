package analysis

import (
	"context"

	"hcilab/internal/analysis/impacts"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/rows"
	"hcilab/internal/analysis/search"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Trial judges a step of a search that is over, as its report will.
func Trial(ctx context.Context, planned *record.Run, index int) (summary.Trial, error) {
	run, err := planned.AsRun(ctx, index, index+1)
	if err != nil {
		return summary.Trial{}, err
	}
	start, err := record.Get[record.Start](ctx, run.Store, record.StartKey(index))
	if err != nil {
		return summary.Trial{}, err
	}
	windows, err := window.Find(ctx, run, window.Begun{Index: index, StartedAt: start.At, Over: true}, nil, 1)
	if err != nil {
		return summary.Trial{}, err
	}
	sums, err := measure.Read(ctx, run, windows)
	if err != nil {
		return summary.Trial{}, err
	}
	loads := sums.Results()
	results, _ := rows.Of(loads, impacts.Of(loads, 0), nil, rows.Room{})
	return search.Judge(windows, loads, results, endedEarly(planned, run, index)), nil
}

func endedEarly(planned, run *record.Run, index int) bool {
	return run.Plan.Steps[index].DurationS < planned.Plan.Steps[index].DurationS
}

// searches gives those that began, from their trials by step.
func searches(p *plan.Plan, status *record.Status, trials map[int]summary.Trial, results []summary.Row) (all []summary.Search) {
	units := map[string]string{}
	for _, row := range results {
		units[row.Name] = row.RateUnit()
	}
	for first, step := range p.Steps {
		if _, began := trials[first]; !began || step.Trial != 1 {
			continue
		}
		var own []summary.Trial
		after := p.AfterSearch(first)
		for i := first; i < after; i++ {
			if t, ok := trials[i]; ok {
				own = append(own, t)
			}
		}
		// Steps that are skipped have starts too.
		over := status.State == record.Complete || status.Started > after || (status.Started == after && len(own) < after-first)
		all = append(all, search.Answer(step, units[own[0].Result], own, over))
	}
	return all
}
