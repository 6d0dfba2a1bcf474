package analysis

import (
	"context"
	"fmt"
	"slices"

	"hcilab/internal/record"
)

// attempts lists a VM's record of a step, and refuses one with a hole in it,
// which would read as a stall.
func attempts(ctx context.Context, run *record.Run, step int, vm string) ([]record.Attempt, error) {
	all, err := run.Attempts(ctx, step, vm)
	for _, a := range all {
		folder := record.AttemptFolder(step, vm, a.Number)
		for i, key := range a.Series {
			if want := folder + record.SeriesName(i); key != want {
				return nil, missing(want)
			}
		}
		if a.Result != nil && len(a.Series) < a.Result.Chunks {
			return nil, missing(folder + record.SeriesName(len(a.Series)))
		}
	}
	return all, err
}

func missing(key string) error {
	return fmt.Errorf("%s is missing from the run's record; fetch the run again", key)
}

// reach is how far an attempt's series goes. It tells whether the end is
// missing from one whose result does not say how many chunks there are.
type reach struct {
	sampledMs int64
	entries   map[string]*entryReach
}

type entryReach struct {
	ops   uint64
	endMs int64
}

func (r *reach) add(line record.Line) {
	if line.Sample != nil {
		r.sampledMs = max(r.sampledMs, line.Sample.EndMs)
	} else if iv := line.Interval; iv != nil {
		if r.entries == nil {
			r.entries = map[string]*entryReach{}
		}
		e := at(r.entries, iv.Entry)
		e.ops, e.endMs = e.ops+iv.Ops, max(e.endMs, iv.EndMs)
	}
}

// cutShort reports whether the series ends before the result says that a load did. The agent
// samples the kernel once more after its loads have ended, and fio's totals count what its series do.
func (r *reach) cutShort(a record.Attempt) bool {
	const sampleSlackMs, tickSlackMs = 2000, 250
	if a.Result == nil || a.Result.Chunks > 0 {
		return false
	}
	return slices.ContainsFunc(a.Result.Entries, func(e record.EntryResult) bool {
		if e.Skipped || e.Interrupted || e.Error != "" {
			return false
		}
		if (r.sampledMs > 0 || len(a.Series) == 0) && e.EndMs > max(r.sampledMs, e.StartMs)+sampleSlackMs {
			return true
		}
		var ops uint64
		for _, total := range e.Totals {
			ops += total.Ops
		}
		seen := r.entries[e.Name]
		return e.Tool == "fio" && seen != nil && seen.ops < ops && e.EndMs > seen.endMs+tickSlackMs
	})
}
