package tally

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/record"
)

// Stream is the finest division of a load's work.
type Stream struct{ Job, Role, Direction string }

// Compare gives streams the order in which they are added up.
func (s Stream) Compare(o Stream) int {
	return cmp.Or(cmp.Compare(s.Job, o.Job), cmp.Compare(s.Role, o.Role), cmp.Compare(s.Direction, o.Direction))
}

// Of reports whether the stream's work belongs to a load that a job asked for.
func (s Stream) Of(l record.Load) bool {
	return (l.Job == "" || s.Job == "" || l.Job == s.Job) && (l.Role == "" || s.Role == "" || l.Role == s.Role)
}

// Streams holds a load's work, divided. Sums over it go in a fixed order, so
// that the same record always gives the same figures.
type Streams map[Stream]*Tally

// Sorted gives that order.
func (s Streams) Sorted() []Stream { return slices.SortedFunc(maps.Keys(s), Stream.Compare) }

// Sum is a new tally.
func (s Streams) Sum() *Tally {
	total := new(Tally)
	for _, key := range s.Sorted() {
		total.Merge(s[key])
	}
	return total
}

// By divides the streams by a name, and leaves out those that have none.
func (s Streams) By(name func(Stream) string) map[string]Streams {
	parts := map[string]Streams{}
	for key, t := range s {
		if n := name(key); n != "" {
			if parts[n] == nil {
				parts[n] = Streams{}
			}
			parts[n][key] = t
		}
	}
	return parts
}
