package compare

import (
	"slices"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
)

// Doubt is a failure, a missed bound or a finding of one side, told once for all its runs.
type Doubt struct {
	Side  int    `json:"side"`
	Title string `json:"title"`
	// Seen is from the first run that had it.
	Seen string `json:"seen"`
	// Fails says that it fails that run. Results names the points that it is about, and is empty for a whole run.
	Fails   bool     `json:"fails"`
	Results []string `json:"results,omitempty"`
	// spoils says that no verdict can rest on those.
	spoils bool
}

func doubts(e Entry) []Doubt {
	all := []Doubt{}
	for side, runs := range e.Runs {
		var own []Doubt
		if side < len(e.Errors) {
			own = lists.Map(e.Errors[side], func(text string) Doubt { return Doubt{Title: "A run could not be made", Seen: text, Fails: true} })
		}
		for _, run := range runs {
			own = append(own, doubtsOf(run)...)
		}
		for _, same := range lists.Groups(own, func(d Doubt) string { return d.Title }) {
			d := same[0]
			d.Side, d.Results = side, lists.Distinct(slices.Concat(lists.Map(same, func(d Doubt) []string { return d.Results })...))
			d.spoils = slices.ContainsFunc(same, func(d Doubt) bool { return d.spoils })
			all = append(all, d)
		}
	}
	return all
}

func doubtsOf(run *summary.Summary) (all []Doubt) {
	points := map[string]string{}
	for _, row := range run.Results {
		points[row.Name] = row.Point
	}
	if run.Status != summary.Complete {
		d := Doubt{Title: "A run did not complete", Seen: "It was stopped, or is still running.", Fails: true}
		if causes, _ := run.Causes(); len(causes) > 0 {
			d.Seen = causes[0].Message
		}
		all = append(all, d)
	}
	for _, e := range run.Unmet() {
		all = append(all, Doubt{Title: "Missed its bound: " + e.Text, Seen: e.Result + ": " + e.Detail + ".", Fails: true, Results: []string{points[e.Result]}})
	}
	for _, f := range run.Findings {
		if f.Severity == summary.Note || f.Accepted {
			continue
		}
		// What is missing from a run that failed is left out of the figures, and spoils none of them.
		leftOut := f.ID == findings.MissingVM && run.Status != summary.Complete
		all = append(all, Doubt{
			Title: f.Title, Seen: f.Seen, Fails: f.Stands(), spoils: f.Stands() && !leftOut && f.ID != findings.DataMismatch,
			Results: lists.Map(f.Results, func(name string) string { return points[name] }),
		})
	}
	return all
}
