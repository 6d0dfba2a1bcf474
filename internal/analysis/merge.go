package analysis

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/record"
)

// FromTotals merges final figures, with one element of vms for each VM or, by
// Origin.Host, several. Totals of one name make one row if they ran together.
//
// Final figures hold no series, so there is no common window: a rate is the
// sum of each total's own rate.
func FromTotals(vms [][]record.Total) ([]summary.Row, error) {
	var rows []summary.Row
	for _, occasions := range findOccasions(vms) {
		for i, o := range occasions {
			row := o.row()
			if len(occasions) > 1 {
				row.Name = fmt.Sprintf("%s#%d", row.Name, i+1)
				row.Notes = append(row.Notes, o.whyApart(occasions)...)
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("the output holds no results")
	}
	return rows, nil
}

func (o *occasion) row() summary.Row {
	var totals []record.Total
	for _, s := range o.shares {
		totals = append(totals, s.totals...)
	}
	row := summary.Row{Name: totals[0].Name, VMs: len(o.shares), Figures: tally.OfTotals(totals, len(o.shares)), ByDirection: o.byDirection(totals), ByRole: map[string]summary.Part{}}
	for role, some := range divide(totals, func(t record.Total) string { return t.Role }) {
		row.ByRole[role] = summary.Part{Figures: tally.OfTotals(some, len(o.shares)), ByDirection: o.byDirection(some)}
	}
	// A histogram that covers all directions at once serves the row alone.
	var together []record.Total
	for _, t := range totals {
		if t.Origin.Together != nil {
			together = append(together, *t.Origin.Together)
		}
		row.CompletionOnly = row.CompletionOnly || t.CompletionOnly
	}
	if len(together) == len(o.shares) {
		row.Latency = tally.OfTotals(together, len(o.shares)).Latency
		row.Service = row.Latency
	}
	row.Notes = o.notes(row, totals)
	return row
}

// divide leaves out the totals that have no such name.
func divide(totals []record.Total, name func(record.Total) string) map[string][]record.Total {
	parts := map[string][]record.Total{}
	for _, t := range totals {
		parts[name(t)] = append(parts[name(t)], t)
	}
	delete(parts, "")
	return parts
}

func (o *occasion) byDirection(totals []record.Total) map[string]summary.Figures {
	parts := map[string]summary.Figures{}
	for direction, some := range divide(totals, func(t record.Total) string { return t.Direction }) {
		parts[direction] = tally.OfTotals(some, len(o.shares))
	}
	return parts
}

func (o *occasion) notes(row summary.Row, totals []record.Total) (notes []string) {
	if row.Errors > 0 {
		notes = append(notes, fmt.Sprintf("Warning: %d errors, against %d operations counted. Failed work can be faster than real work, so these figures may mislead.", row.Errors, row.Ops))
	}
	none := func(l summary.Latency) bool {
		return l.P50 == nil && l.P95 == nil && l.P99 == nil && l.P999 == nil && l.Ranges == nil
	}
	if none(row.Latency) && none(row.Service) {
		notes = append(notes, "Percentiles are unavailable: some of the output holds no histogram, and percentiles cannot be averaged.")
	}
	shortest, longest := math.Inf(1), 0.0
	var own []string
	for _, t := range totals {
		if t.Ops > 0 && t.Seconds > 0 {
			shortest, longest = min(shortest, t.Seconds), max(longest, t.Seconds)
		}
		own = append(own, t.Origin.Notes...)
	}
	if shortest < 0.9*longest || o.staggered() {
		notes = append(notes, "The parts ran for different times, so the sum of their rates overstates what they did together.")
	}
	slices.Sort(own)
	return append(notes, slices.Compact(own)...)
}
