package rows

import (
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// Passes is how often each set had been read by the end of a step.
type Passes map[readSet]float64

// readSet is the data that a load reads uniformly at random.
type readSet struct {
	group, entry string
	bytes        float64
}

// readSetOf has no bytes for any other kind of load.
func readSetOf(l *measure.Load) readSet {
	set := readSet{group: l.Entry.Group, entry: l.Entry.Name}
	if l.Job == nil || l.Staged() {
		return set
	}
	for _, asked := range l.Job.Loads {
		if asked.Reads && !asked.Uniform {
			return readSet{}
		} else if asked.Reads {
			set.bytes += float64(asked.WorkingSetBytes) * float64(len(l.Members))
		}
	}
	return set
}

// countPasses says how often a row has covered its set of so many bytes, counting on
// from the step before, whose reads warmed the same caches.
func countPasses(row *summary.Row, bins *measure.Bins, bytes, before float64) {
	t, reads := row.Timeline, bins.ByDirection[record.Read]
	if bytes == 0 || t == nil {
		return
	}
	if t.PassesBefore = before; reads == nil {
		return
	}
	passes := before
	for _, s := range t.Seconds {
		bin := reads[bins.Index(s*span.Second)].Bytes / bytes
		t.Passes, passes = append(t.Passes, passes+bin/2), passes+bin
	}
	// The timeline leaves out a sliver of a last bin.
	passes = before
	for _, bin := range reads {
		passes += bin.Bytes / bytes
	}
	row.Passes = &passes
}
