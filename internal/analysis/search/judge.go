package search

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
)

// shortfall is how far below its rate a fleet may deliver, beyond what random arrivals explain.
const shortfall = 0.02

// Judge holds a trial's searched load against the search. loads are its step's, and rows theirs.
func Judge(w *window.Step, loads []*measure.Load, rows []summary.Row, endedEarly bool) summary.Trial {
	s := loads[0].Step.Search
	i := slices.IndexFunc(rows, func(row summary.Row) bool { return row.Entry == s.Load })
	l, row := loads[i], &rows[i]
	t := summary.Trial{Result: row.Name, Rate: l.Entry.Rate, FleetRate: l.Entry.Rate * float64(l.Entry.Active), EndedEarly: endedEarly}
	t.Delivered, _ = row.Rate()
	t.ServiceMs = row.View().Read(figure.Named("service_mean_ms")).Value
	var missed, unknown []string
	if row.Window != nil && t.Delivered != nil && short(l, *t.Delivered, row.Window.Seconds()) {
		missed = append(missed, fmt.Sprintf("it delivered %s %s", unit.Count(*t.Delivered), row.RateUnit()))
	}
	latencies, byService := 0, 0
	for _, bound := range s.Hold {
		f := figure.Named(bound.Metric)
		r := read(row, bound, f)
		t.Figures = append(t.Figures, summary.Value(r.Value))
		if low, _ := r.Span(); math.IsNaN(low) {
			unknown = append(unknown, f.Label)
		} else if !within(bound, r) {
			missed = append(missed, f.Label+" was "+words(f, r))
		}
		if f.Clock == figure.Response && f.Direction == "" {
			if latencies++; within(bound, read(row, bound, figure.Named("service_"+f.Name))) {
				byService++
			}
		}
	}
	switch {
	case len(w.Reboots) > 0:
		t.Verdict, t.Why = summary.Void, w.Reboots[0].VM+" rebooted"
	case endedEarly:
		t.Verdict, t.Why = summary.Missed, cmp.Or(strings.Join(missed, "; "), "it fell too far behind")
	case slices.ContainsFunc(rows, func(row summary.Row) bool { return row.Partial }):
		t.Verdict, t.Why = summary.Void, "VMs or time are missing"
	case len(missed) > 0:
		t.Verdict, t.Why = summary.Missed, strings.Join(missed, "; ")
	case t.Delivered == nil || len(unknown) > 0:
		t.Verdict, t.Why = summary.Void, "the load reported no "+cmp.Or(strings.Join(unknown, " or "), "rate")
	default:
		t.Verdict = summary.Held
	}
	t.WaitedInGuest = t.Verdict == summary.Missed && latencies > 0 && byService == latencies && !l.Tool.FreeForm
	return t
}

// short reports whether a fleet delivered less than it was asked to.
func short(l *measure.Load, delivered, seconds float64) bool {
	asked, chance := l.Entry.Rate, 1.0 // a pacer may have an operation under way
	if l.Job != nil {
		var given float64 // which a tool may have rounded
		for _, job := range l.Job.Loads {
			given += job.RateOps
		}
		if given >= asked*(1-2*shortfall) {
			asked = min(asked, given)
		}
	}
	due := asked * float64(l.Entry.Active) * seconds
	if l.ArrivesAtRandom() {
		chance = 3 * math.Sqrt(due)
	}
	return due-delivered*seconds > shortfall*due+chance
}

// read gives a figure of the work that a bound is on.
func read(row *summary.Row, bound plan.Expect, f figure.Figure) summary.Reading {
	part, view := summary.Part{Figures: row.Figures, ByDirection: row.ByDirection}, row.View()
	if bound.Disks != "" {
		part = row.ByRole[bound.Disks]
		view = part.View(row.VMs)
	}
	if bound.Direction != "" {
		view = part.ByDirection[bound.Direction].View(row.VMs)
	}
	return view.Read(f)
}

// within takes all of a coarse bucket to be needed, so that an answer is never too high.
func within(bound plan.Expect, r summary.Reading) bool {
	low, high := r.Span()
	return low >= *cmp.Or(bound.Min, new(math.Inf(-1))) && high <= *cmp.Or(bound.Max, new(math.Inf(1)))
}

func words(f figure.Figure, r summary.Reading) string {
	switch low, high := r.Span(); {
	case math.IsInf(high, 1):
		return "over " + f.Format(low)
	case low < high:
		return f.Format(low) + " to " + f.Format(high)
	default:
		return f.Format(high)
	}
}
