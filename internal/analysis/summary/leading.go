package summary

import (
	"maps"
	"slices"
	"strings"

	"hcilab/internal/figure"
)

// headlineOf gives the figures that the blueprint asks of a row's load, if any.
func (s *Summary) headlineOf(row *Row) []string {
	for _, h := range s.Headlines {
		if slices.ContainsFunc(h.Lines, func(l HeadlineLine) bool { return l.PointName == row.Point }) {
			return h.Figures
		}
	}
	return nil
}

// Leading gives the first repeat of each point that the blueprint's question is about: those with
// a headline or, if there are none, all. Searches, and loads that only check data, speak for themselves.
func (s *Summary) Leading() (rows []*Row) {
	seen := map[string]bool{}
	for i := range s.Results {
		row := &s.Results[i]
		if row.Counts() && row.Trial == 0 && !seen[row.Point] && (s.headlineOf(row) != nil || (len(s.Headlines) == 0 && row.Verified == nil)) {
			seen[row.Point], rows = true, append(rows, row)
		}
	}
	return rows
}

// Asked names the figures of a row's headline or, without one, those that are usual for its kind of load.
func (s *Summary) Asked(row *Row) (names []string) {
	if names = s.headlineOf(row); names != nil {
		return names
	}
	if len(row.Impacts) > 0 {
		names = append(names, "stall_s", "time_to_full_rate_s")
	}
	if row.FinishS != nil {
		names = append(names, "time_to_finish_s")
	}
	for _, m := range row.Metrics {
		if row.FreeForm {
			names = append(names, figure.MetricPrefix+m.Name)
		}
	}
	if row.Latency.P99 == nil || row.Latency.Ranges != nil {
		return append(names, "rate", "mean_ms")
	}
	return append(names, "rate", "p99_ms")
}

// Pairs writes sweep values or params in order of name.
func Pairs(values map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return strings.Join(pairs, ", ")
}
