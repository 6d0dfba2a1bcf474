package search

import (
	"cmp"
	"slices"

	"hcilab/internal/analysis/expect"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Tried is what the choice of later trials takes from one.
func Tried(t summary.Trial) record.Tried {
	return record.Tried{Rate: t.Rate, Delivered: summary.OrZero(t.Delivered) * t.Rate / t.FleetRate, Verdict: t.Verdict}
}

// uncontested is the highest rate that held, and at or below which fewer trials missed than held at or above it; or 0.
func uncontested(tried []record.Tried) float64 {
	return best(lists.Where(tried, func(t record.Tried) bool {
		against := lists.Where(tried, func(o record.Tried) bool { return o.Verdict == summary.Missed && o.Rate <= t.Rate })
		return len(against) < len(lists.Where(tried, func(o record.Tried) bool { return o.Verdict == summary.Held && o.Rate >= t.Rate }))
	}), 1)
}

// Answer sums up a search from its first step and its trials. over says that the fleet saw it to its end.
func Answer(first plan.Step, unit string, trials []summary.Trial, over bool) summary.Search {
	load, tried := first.Searched(), lists.Map(trials, Tried)
	first.Trial = 0
	s := summary.Search{
		Phase: first.Phase, Name: window.RowName(first.Name(), &load), Point: window.RowName(first.Point(), &load), Values: first.Values,
		Unit: unit, VMs: load.Active, Low: first.Search.Low, High: first.Search.High, Hold: []summary.Bound{},
		Result: trials[len(trials)-1].Result, Trials: trials,
	}
	for _, bound := range first.Search.Hold {
		s.Hold = append(s.Hold, summary.Bound{Expect: bound, Text: expect.Text(bound)})
	}
	rate := cmp.Or(best(tried, 2), uncontested(tried), best(tried, 1))
	for _, t := range trials {
		if t.Verdict == summary.Held && t.Rate == rate {
			s.Rate, s.FleetRate, s.Confirmed, s.Result = &t.Rate, &t.FleetRate, s.Rate != nil, t.Result
		}
		// One below a rate that has held was a fluke.
		if held, missed := count(tried, t.Rate); t.Rate > max(rate, best(tried, 1)) && missed >= max(held, 1) && (s.MissedAt == nil || t.Rate < *s.MissedAt) {
			s.MissedAt = &t.Rate
		}
	}
	if rate > 0 {
		s.AtMost = new(min(s.High, max(*cmp.Or(s.MissedAt, &s.High), believe(first.Search, tried).quantile(likely))))
	}
	switch {
	case !over:
		s.Outcome = summary.Unfinished
	case allVoid(tried):
		s.Outcome = summary.Unjudged
	case rate == s.High:
		s.Outcome = summary.HighestHeld
	case rate > 0:
		s.Outcome = summary.Found
	case summary.Value(s.MissedAt) == s.Low:
		s.Outcome = summary.NoneHeld
	default:
		s.Outcome = summary.Unjudged
	}
	return s
}

// Settle marks the rows of the trial that gave each answer. Of the trials' expectations it keeps those of the one that speaks for each search.
func Settle(searches []summary.Search, rows []summary.Row, held []summary.Expectation) ([]summary.Row, []summary.Expectation) {
	rows = slices.Clone(rows)
	speaking, silent := map[string]*summary.Search{}, map[string]bool{} // by step, and by row
	for _, row := range rows {
		if i := slices.IndexFunc(searches, func(s summary.Search) bool { return s.Result == row.Name }); i >= 0 {
			speaking[row.Step] = &searches[i]
		}
	}
	for i, row := range rows {
		s := speaking[row.Step]
		rows[i].Answer = s != nil && (s.Outcome == summary.Found || s.Outcome == summary.HighestHeld)
		silent[row.Name] = row.Trial > 0 && s == nil
	}
	return rows, lists.Where(held, func(e summary.Expectation) bool { return !silent[e.Result] })
}
