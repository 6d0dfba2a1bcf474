package answer

import (
	"fmt"
	"maps"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

// gains tells how a figure differs from its baselines in a sweep of several values, whose two ends may differ in all of them.
func gains(s *summary.Summary, load string, f figure.Figure) string {
	var changes []float64
	against := map[string]string{}
	for _, h := range s.Headlines {
		at := placeOf(f.Name, h.Figures)
		for _, l := range h.Lines {
			if at < 0 || l.Load != load || l.Period != "" || len(l.Values) < 2 {
				continue
			}
			gain, p := l.Figures[h.Figures[at]].Gain, s.Point(l.PointName)
			if gain == nil || p == nil || p.Gain == nil {
				continue
			}
			changes = append(changes, gain.Value)
			differing := maps.Clone(s.Point(p.Gain.Baseline).Values)
			maps.DeleteFunc(differing, func(name, value string) bool { return l.Values[name] == value })
			maps.Copy(against, differing)
		}
	}
	if len(changes) == 0 {
		return ""
	}
	by := slices.Compact([]string{unit.Change(slices.Min(changes)), unit.Change(slices.Max(changes))})
	return fmt.Sprintf("Against %s, with all else equal, the change was %s%s.", summary.Pairs(against), when(len(by) > 1, "between "), and(by...))
}
