package findings

import (
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
)

// OfSearches checks the searches, and drops what was seen in their other trials: those are meant to overload the
// system. It keeps from all of them what harms data or VMs, and from the nearest miss what may have caused it.
func OfSearches(searches []summary.Search, rows []summary.Row, cases []Case) []Case {
	steps, speaks, nearest := map[string]string{}, map[string]bool{}, map[string]bool{} // the first by row, and the others by step
	for _, row := range rows {
		if row.Trial > 0 {
			steps[row.Name] = row.Step
		}
	}
	for _, s := range searches {
		speaks[steps[s.Result]] = true
		if miss := s.NearestMiss(); miss != nil {
			nearest[steps[miss.Result]] = true
		}
	}
	kinds := Kinds()
	cases = lists.Where(cases, func(c Case) bool {
		k := kinds[slices.IndexFunc(kinds, func(k Kind) bool { return k.ID == c.id })]
		step, tried := steps[c.result]
		return !tried || speaks[step] || k.Acceptable() || (k.limiting && nearest[step])
	})
	for _, k := range kinds {
		for i, s := range searches {
			if k.ofSearch == nil {
				continue
			}
			if seen := k.ofSearch(&searches[i]); seen != nil {
				cases = append(cases, Case{k.ID, s.Result, saw(seen.badness, "In %s, %s", s.Name, seen.text)})
			}
		}
	}
	return cases
}
