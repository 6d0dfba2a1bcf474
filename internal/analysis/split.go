package analysis

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/analysis/summary"
)

// stream is the finest division of a load's work.
type stream struct{ job, role, direction string }

// streams holds a load's work, divided. Sums over it go in a fixed order, so
// that the same record always gives the same figures.
type streams map[stream]*tally

func sortedStreams[V any](m map[stream]V) []stream {
	return slices.SortedFunc(maps.Keys(m), func(a, b stream) int {
		return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.role, b.role), cmp.Compare(a.direction, b.direction))
	})
}

func (s streams) sum() *tally {
	total := new(tally)
	for _, key := range sortedStreams(s) {
		total.merge(s[key])
	}
	return total
}

// by divides the streams by a name, and leaves out those that have none.
func (s streams) by(name func(stream) string) map[string]streams {
	parts := map[string]streams{}
	for key, t := range s {
		if n := name(key); n != "" {
			if parts[n] == nil {
				parts[n] = streams{}
			}
			parts[n][key] = t
		}
	}
	return parts
}

func jobOf(s stream) string       { return s.job }
func roleOf(s stream) string      { return s.role }
func directionOf(s stream) string { return s.direction }

func (s streams) part(seconds float64) summary.Part {
	p := summary.Part{Figures: s.sum().figures(seconds), ByDirection: map[string]summary.Figures{}}
	for direction, some := range s.by(directionOf) {
		p.ByDirection[direction] = some.sum().figures(seconds)
	}
	return p
}

// fill sets a row's figures and their splits.
func (s streams) fill(row *summary.Row, seconds float64) {
	all := s.part(seconds)
	row.Figures, row.ByDirection = all.Figures, all.ByDirection
	row.ByRole, row.ByJob = map[string]summary.Part{}, map[string]summary.Part{}
	for role, some := range s.by(roleOf) {
		row.ByRole[role] = some.part(seconds)
	}
	for job, some := range s.by(jobOf) {
		row.ByJob[job] = some.part(seconds)
	}
	row.Distributions = map[string]summary.Distribution{}
	parts := s.by(directionOf)
	parts[""] = s
	for direction, some := range parts {
		all := some.sum()
		if d, ok := cmp.Or(all.response, &all.times).distribution(); ok {
			row.Distributions[direction] = d
		}
	}
}
