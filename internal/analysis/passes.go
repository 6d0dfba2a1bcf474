package analysis

import (
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// readSet is the data that a load reads uniformly at random.
type readSet struct {
	group, entry string
	bytes        float64
}

// readSet has no bytes for any other kind of load.
func (l *load) readSet() readSet {
	set := readSet{group: l.entry.Group, entry: l.entry.Name}
	if l.first == nil || l.staged() {
		return set
	}
	for _, asked := range l.first.Loads {
		if asked.Reads && !asked.Uniform {
			return readSet{}
		} else if asked.Reads {
			set.bytes += float64(asked.WorkingSetBytes) * float64(len(l.members))
		}
	}
	return set
}

// countPasses says how often the load has covered its working set, counting on
// from the step before, whose reads warmed the same caches. It adds the load to now.
func (l *load) countPasses(row *summary.Row, earlier, now map[readSet]float64) {
	set, t := l.readSet(), row.Timeline
	if set.bytes == 0 || t == nil {
		return
	}
	passes := earlier[set]
	t.PassesBefore = passes
	lane := l.recorder.byDirection[record.Read]
	if lane == nil {
		return
	}
	for _, s := range t.Seconds {
		bin := lane[l.recorder.grid.index(s*second)].bytes / set.bytes
		t.Passes, passes = append(t.Passes, passes+bin/2), passes+bin
	}
	// The timeline leaves out a sliver of a last bin.
	passes = t.PassesBefore
	for _, bin := range lane {
		passes += bin.bytes / set.bytes
	}
	row.Passes, now[set] = &passes, passes
	for _, vm := range l.vms {
		for i := range vm.evidence.Loads {
			vm.evidence.Loads[i].Passes += t.PassesBefore
		}
	}
}
