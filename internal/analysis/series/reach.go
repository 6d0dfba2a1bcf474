package series

import (
	"slices"

	"hcilab/internal/record"
	"hcilab/internal/workload/tools"
)

// reach is how far an attempt's series goes. It tells whether the end is
// missing from one whose result does not say how many chunks there are.
type reach struct {
	sampledMs int64
	entries   map[string]entryReach
}

type entryReach struct {
	ops   uint64
	endMs int64
}

// newReach is nil for any other attempt.
func newReach(a record.Attempt) *reach {
	if a.Result == nil || a.Result.Chunks > 0 {
		return nil
	}
	return &reach{entries: map[string]entryReach{}}
}

func (r *reach) add(line record.Line) {
	switch iv := line.Interval; {
	case r == nil:
	case line.Sample != nil:
		r.sampledMs = max(r.sampledMs, line.Sample.EndMs)
	case iv != nil:
		e := r.entries[iv.Entry]
		r.entries[iv.Entry] = entryReach{e.ops + iv.Ops, max(e.endMs, iv.EndMs)}
	}
}

// cutShort reports whether the series ends before the result says that a load did. The agent
// samples the kernel once more after its loads have ended, and exact totals count what the series does.
func (r *reach) cutShort(a record.Attempt) bool {
	const sampleSlackMs, tickSlackMs = 2000, 250
	return r != nil && slices.ContainsFunc(a.Result.Entries, func(e record.EntryResult) bool {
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
		seen, ok := r.entries[e.Name]
		return tools.Traits(e.Tool).ExactTotals && ok && seen.ops < ops && e.EndMs > seen.endMs+tickSlackMs
	})
}
