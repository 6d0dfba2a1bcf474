package analysis

import (
	"context"
	"fmt"
	"slices"
	"sync"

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
				return nil, fmt.Errorf("%s is missing from the run's record; fetch the run again", want)
			}
		}
	}
	return all, err
}

// lines calls each for every line of a series, in order. It fetches and decodes a few
// chunks at once: a large run has far too many to wait for, and decoding is most of a report's work.
func lines(ctx context.Context, run *record.Run, a record.Attempt, each func(record.Line)) error {
	const together = 16
	for keys := range slices.Chunk(a.Series, together) {
		var chunks [together][]record.Line
		var errs [together]error
		var wg sync.WaitGroup
		for i, key := range keys {
			wg.Go(func() {
				errs[i] = run.Lines(ctx, record.Attempt{Series: []string{key}}, func(line record.Line) { chunks[i] = append(chunks[i], line) })
			})
		}
		wg.Wait()
		for i := range keys {
			if errs[i] != nil {
				return errs[i]
			}
			for _, line := range chunks[i] {
				each(line)
			}
		}
	}
	return nil
}
