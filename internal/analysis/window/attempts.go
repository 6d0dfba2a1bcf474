package window

import (
	"context"
	"fmt"
	"slices"

	"hcilab/internal/record"
)

// Attempts lists a VM's record of a step, and refuses one with a hole in it,
// which would read as a stall.
func Attempts(ctx context.Context, run *record.Run, step int, vm string) ([]record.Attempt, error) {
	all, err := run.Attempts(ctx, step, vm)
	for _, a := range all {
		folder := record.AttemptFolder(step, vm, a.Number)
		for i, key := range a.Series {
			if want := folder + record.SeriesName(i); key != want {
				return nil, Missing(want)
			}
		}
		if a.Result != nil && len(a.Series) < a.Result.Chunks {
			return nil, Missing(folder + record.SeriesName(len(a.Series)))
		}
	}
	return all, err
}

// Missing is the error for a hole.
func Missing(key string) error {
	return fmt.Errorf("%s is missing from the run's record; fetch the run again", key)
}

// EntryResult is nil if the attempt left no result, or did not run the entry.
func EntryResult(a record.Attempt, name string) *record.EntryResult {
	if r := a.Result; r != nil {
		if i := slices.IndexFunc(r.Entries, func(e record.EntryResult) bool { return e.Name == name }); i >= 0 {
			return &r.Entries[i]
		}
	}
	return nil
}
