// Package answer says in a few sentences what a run found, for a reader who knows neither hcilab's terms nor the blueprint's names.
package answer

import (
	"fmt"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
)

// mostLoads is how many loads or searches are told. The rest are in the tables.
const mostLoads = 4

// Of gives a paragraph for each search and leading load, and then what became of the data and of the bounds.
func Of(s *summary.Summary) (paragraphs []string) {
	for _, x := range s.Searches {
		paragraphs = append(paragraphs, when(len(s.Searches) > 1, x.Name+": ")+Search(&x))
	}
	rows, told := s.Leading(), map[string]bool{}
	for _, row := range rows {
		// A sweep is told at its first point, and a step's actions with its first load.
		if sweep := sweepOf(s, row); told[row.Step] || (sweep != nil && told[sweep.Name]) {
			continue
		} else if sweep != nil {
			told[sweep.Name], paragraphs = true, append(paragraphs, swept(s, sweep.Name, rows))
		} else if len(row.Impacts) > 0 {
			told[row.Step], paragraphs = true, append(paragraphs, faults(s, row))
		} else {
			paragraphs = append(paragraphs, sentences(disks(s, row), load(s, row, len(rows)+len(s.Searches) > 1)))
		}
	}
	paragraphs = given(paragraphs)
	if more := len(paragraphs) - mostLoads; more > 0 {
		paragraphs = append(paragraphs[:mostLoads], fmt.Sprintf("The results have %d more.", more))
	}
	if last := sentences(data(s), bounds(s)); last != "" {
		paragraphs = append(paragraphs, last)
	}
	return paragraphs
}

// Search is the answer of one.
func Search(s *summary.Search) string {
	var holds []string
	for _, bound := range s.Hold {
		holds = append(holds, bound.Text)
	}
	with := when(len(holds) > 0, " with "+strings.Join(holds, " and "))
	fleet := func(each float64) string {
		return unit.Count(each*float64(s.VMs)) + " " + s.Unit + when(s.VMs > 1, fmt.Sprintf(" (%s on each of %d VMs)", unit.Count(each), s.VMs))
	}
	repeat := map[bool]string{true: "A repeat confirmed it.", false: "No repeat confirmed it."}[s.Confirmed]
	miss := s.NearestMiss()
	switch {
	case s.Outcome == summary.NoneHeld:
		return fmt.Sprintf("No rate held%s. Even at the lowest, %s, %s.", with, fleet(s.Low), miss.Why)
	case s.Outcome == summary.HighestHeld:
		return fmt.Sprintf("The fleet holds at least %s%s. That is the highest rate of the search, so the limit lies above it. %s", fleet(s.High), with, repeat)
	case s.Outcome == summary.Unjudged:
		return "The search has no answer: " + s.Trials[len(s.Trials)-1].Why + "."
	case s.Outcome == summary.Unfinished && s.Rate == nil:
		return "The search did not end, and no rate had held yet."
	case s.Outcome == summary.Unfinished:
		return fmt.Sprintf("The search did not end. So far the fleet has held %s%s.", fleet(*s.Rate), with)
	case miss == nil:
		return fmt.Sprintf("The fleet holds %s%s. %s", fleet(*s.Rate), with, repeat)
	}
	return fmt.Sprintf("The fleet holds %s%s. %s At %s %s, %s.", fleet(*s.Rate), with, repeat, unit.Count(miss.FleetRate), s.Unit, miss.Why)
}

func data(s *summary.Summary) string {
	sum := s.ReadBack()
	blocks := unit.Plural(int(sum.Blocks), "block")
	if sum.Mismatched > 0 {
		return fmt.Sprintf("Data was lost: %s of the %s read back did not hold what was written.", unit.Count(float64(sum.Mismatched)), blocks)
	}
	unchecked := when(sum.UncheckedS > 0, " The last "+unit.Seconds(sum.UncheckedS)+" of writes before a cut could not be checked.")
	return when(sum.Blocks > 0, "No data was lost in the "+blocks+" that were read back."+unchecked)
}

func bounds(s *summary.Summary) string {
	switch unmet, all := s.Unmet(), len(s.Expectations); {
	case len(unmet) > 0:
		return fmt.Sprintf("The run missed %d of its %s, first %s in %s.", len(unmet), unit.Plural(all, "bound"), unmet[0].Text, unmet[0].Result)
	case all == 1 && s.Status == summary.Complete:
		return "The run held its bound, " + s.Expectations[0].Text + "."
	default:
		return when(all > 1 && s.Status == summary.Complete, fmt.Sprintf("The run held all %d of its bounds.", all))
	}
}

func when(so bool, text string) string {
	if so {
		return text
	}
	return ""
}

func given(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func sentences(texts ...string) string { return strings.Join(given(texts), " ") }

// and joins clauses: "a, b and c".
func and(clauses ...string) string {
	clauses = given(clauses)
	if n := len(clauses); n > 1 {
		return strings.Join(clauses[:n-1], ", ") + " and " + clauses[n-1]
	}
	return strings.Join(clauses, "")
}
