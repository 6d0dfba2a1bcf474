package run

import (
	"context"
	"fmt"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/trend"
	"hcilab/internal/store/locate"
)

// History analyses the complete runs that fit, oldest first. The filter's limit is for each blueprint.
// Of a run it keeps no series, so that a thousand fit in memory.
func History(ctx context.Context, at locate.Options, filter Filter) (*Chosen, error) {
	last := filter.Limit
	filter.Limit = 0
	listed, err := complete(ctx, at, filter)
	if err != nil {
		return nil, err
	}
	blueprints := lists.Groups(listed, func(run Listed) string { return run.Name })
	for i, runs := range blueprints {
		if last > 0 {
			blueprints[i] = runs[:min(last, len(runs))]
		}
		if n := len(blueprints[i]); n > trend.MostRuns {
			return nil, fmt.Errorf("%s has %d such runs, and a trend takes %d; choose the newest with --last", runs[0].Name, n, trend.MostRuns)
		}
	}
	c := &Chosen{Runs: make([][]*summary.Summary, 1), Addresses: map[string]string{}}
	for _, run := range slices.Backward(slices.Concat(blueprints...)) {
		sum, err := Analyze(ctx, at, run.Address)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil { // one damaged run must not hide the rest
			c.Notes = append(c.Notes, "Left out: "+err.Error())
			continue
		}
		for i := range sum.Results {
			row := &sum.Results[i]
			row.Timeline, row.Heat, row.ByVM, row.Distributions = nil, nil, nil, summary.Distributions{}
		}
		for i := range sum.Steps {
			sum.Steps[i].Guest, sum.Steps[i].Devices = nil, nil
		}
		c.Runs[0], c.Addresses[sum.RunID] = append(c.Runs[0], sum), run.Address
	}
	return c, nil
}
