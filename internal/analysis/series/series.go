// Package series reads one VM's series of one step. It hands on each interval
// with when its work was done, and each wait that a paced load hid, and returns
// the little that lasts. It is the path of every line, and allocates for none.
package series

import (
	"cmp"
	"context"
	"slices"

	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// Sink takes a VM's part in one load as it is read. It may keep no Work.
type Sink interface {
	Work(*Work)
	// Wait takes operations that were sent late. Redone is as in Work.
	Wait(of *Track, d pace.Delay, redone bool)
	Metric(*record.Metric)
}

// VM is what lasts of a VM's series.
type VM struct {
	Parts map[*window.Member]*Part
	// Samples are in order.
	Samples []record.Sample
	Events  []record.Event
}

// Part is what lasts of its part in one load.
type Part struct {
	*window.Member
	// Result is nil if the VM left none.
	Result  *record.Result
	Outcome record.Outcome
	// Tracks are in the order of their streams.
	Tracks []*Track
	// Turns is when each job behind a stonewall ran.
	Turns span.Named
	// Active is when the VM was at work. A tool's exit is not work, unless all of its time is.
	Active span.Span
	// Errors are those in the series.
	Errors uint64
	// SkewMs is how long after its due time it began.
	SkewMs float64
	Halts  []Halt
	Pauses []Pause
	Notes  []string
}

// Track is a stream over the whole step, warm-up included.
type Track struct {
	tally.Stream
	span.Span
	Bytes float64

	// tickOps were done in tickMs, in intervals of the usual length.
	tickOps, tickMs float64
	// recent holds its last few intervals.
	recent []record.Interval
	role   *roleTrack
	// pace is nil for work that has no schedule, and lane follows it through the boot being read.
	pace *record.Pace
	lane *lane
}

// Read reads a VM's attempts at a step, and gives each of its loads to that one's sink.
func Read(ctx context.Context, run *record.Run, step int, vm string, attempts []record.Attempt, sinks map[*window.Member]Sink) (*VM, error) {
	out := &VM{Parts: map[*window.Member]*Part{}}
	readers := map[string]*reader{}
	for m, sink := range sinks {
		out.Parts[m] = &Part{Member: m}
		readers[m.Load.Entry.Name] = &reader{Part: out.Parts[m], sink: sink, tracks: map[tally.Stream]*Track{}, roles: map[string]*roleTrack{}}
	}
	for _, a := range attempts {
		for _, r := range readers {
			r.boot(a)
		}
		reached := newReach(a)
		err := run.Lines(ctx, a, func(line record.Line) {
			reached.add(line)
			switch {
			case line.Interval != nil:
				if r := readers[line.Interval.Entry]; r != nil {
					r.take(line.Interval)
				}
			case line.Metric != nil:
				if r := readers[line.Metric.Entry]; r != nil {
					r.sink.Metric(line.Metric)
				}
			case line.Sample != nil:
				out.Samples = append(out.Samples, *line.Sample)
			case line.Event != nil:
				out.Events = append(out.Events, *line.Event)
				for _, r := range readers {
					r.event(line.Event)
				}
			}
		})
		if err != nil {
			return nil, err
		}
		if reached.cutShort(a) {
			return nil, window.Missing(record.AttemptFolder(step, vm, a.Number) + record.SeriesName(len(a.Series)))
		}
		for _, r := range readers {
			r.endTick()
			r.endLanes(window.EntryResult(a, r.Load.Entry.Name))
			r.bridge(r.Lost[a.Number])
		}
	}
	slices.SortStableFunc(out.Samples, func(a, b record.Sample) int { return cmp.Compare(a.StartMs, b.StartMs) })
	for _, r := range readers {
		r.finish(out.Samples)
	}
	return out, nil
}
