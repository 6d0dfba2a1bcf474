// Package decision writes the one document in which sides are held against each other, for a terminal and as a page.
package decision

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

// mostTold is how many questions get a sentence of their own.
const mostTold = 4

func value(l compare.Line, a compare.Answer) string {
	if a.Value == nil {
		return "no result"
	} else if l.IsLoss() && *a.Value == 0 {
		return "none"
	}
	text := strings.TrimSpace(l.Figure().Format(*a.Value) + " " + l.Unit)
	switch {
	case a.AtLeast:
		return "over " + text
	case a.AtMost:
		return "under " + text
	}
	return text
}

// spread is how a side's runs differed.
func spread(l compare.Line, a compare.Answer) string {
	if a.Runs < 2 || l.IsLoss() {
		return ""
	}
	return fmt.Sprintf("%d runs, from %s to %s", a.Runs, l.Figure().Format(*a.Low), l.Figure().Format(*a.High))
}

// margin is by how much the best side leads the next.
func margin(l compare.Line) string {
	best, next, f := l.Answers[l.Best], l.Answers[l.Next], l.Figure()
	gap, ratio := math.Abs(*best.Value-*next.Value), max(*best.Value, *next.Value)/min(*best.Value, *next.Value)
	way := map[bool]string{true: "higher", false: "lower"}[l.Higher]
	text := unit.Percent(math.Round(100*gap / *next.Value)) + " " + way
	switch {
	case f.Unit == figure.Seconds:
		text = unit.Seconds(gap) + " shorter"
	case f.Unit == figure.Percent:
		text = unit.Count(math.Round(gap)) + " points " + way
	case l.IsLoss() || math.IsInf(ratio, 1):
		text = f.Format(gap) + " " + map[bool]string{true: "more", false: "fewer"}[l.Higher]
	case ratio >= 2:
		text = unit.Count(math.Round(10*ratio)/10) + " times " + way
	}
	if best.AtLeast || best.AtMost || next.AtLeast || next.AtMost {
		return "at least " + text
	}
	return text
}

// verdict says which side is better, and then by how much or why that cannot be told.
func verdict(d *compare.Decision, l compare.Line) (which, how string) {
	two := ""
	if len(d.Sides) > 2 {
		two = d.Sides[l.Best] + " and " + d.Sides[l.Next]
	}
	switch {
	case l.Verdict == compare.Better && two != "":
		return d.Sides[l.Best], margin(l) + " than " + d.Sides[l.Next] + ", the next best"
	case l.Verdict == compare.Better:
		return d.Sides[l.Best], margin(l)
	case l.Verdict == compare.Level:
		return "The same", two
	}
	return "Cannot be told", l.Why
}

// opening is the document's first sentences.
func opening(d *compare.Decision) (sentences []string) {
	if len(d.Sides) > 1 {
		sentences = append(sentences, tally(d))
		for _, q := range d.Questions[:min(len(d.Questions), mostTold)] {
			if len(q.Lines) > 0 {
				sentences = append(sentences, lead(d, q.Lines[max(slices.IndexFunc(q.Lines, func(l compare.Line) bool { return l.Verdict == compare.Better }), 0)]))
			}
		}
	}
	return slices.DeleteFunc(append(sentences, strings.TrimSpace(losses(d)+" "+passes(d)), unfair(d)), func(text string) bool { return text == "" })
}

func unfair(d *compare.Decision) string {
	var names []string
	for _, q := range d.Questions {
		if test, _ := unequal(d, q); len(test) > 0 {
			names = append(names, q.Name)
		}
	}
	if names == nil {
		return ""
	}
	return "The sides did not get the same test in " + unit.Names(names) + "."
}

func tally(d *compare.Decision) string {
	wins, count, all := make([]int, len(d.Sides)), map[string]int{}, 0
	for _, q := range d.Questions {
		for _, l := range q.Lines {
			if all, count[l.Verdict] = all+1, count[l.Verdict]+1; l.Verdict == compare.Better {
				wins[l.Best]++
			}
		}
	}
	if count[compare.Better] == 0 {
		return fmt.Sprintf("No side is shown to be better in any of the %s.", unit.Plural(all, "result"))
	}
	var parts []string
	for side, n := range wins {
		parts = append(parts, fmt.Sprintf("%s is better in %s", d.Sides[side], strings.Replace(unit.Count(float64(n)), "0", "none", 1-min(n, 1))))
	}
	text := fmt.Sprintf("Of %s, %s.", unit.Plural(all, "result"), strings.Join(parts, ", and "))
	if n := count[compare.Level]; n > 0 {
		text += fmt.Sprintf(" They are the same in %d.", n)
	}
	if n := count[compare.Untold]; n > 0 {
		text += fmt.Sprintf(" In %d it cannot be told.", n)
	}
	return text
}

// lead tells one line of a question.
func lead(d *compare.Decision, l compare.Line) string {
	var answers []string
	for side, a := range l.Answers {
		answers = append(answers, value(l, a)+" on "+d.Sides[side])
	}
	return l.Title + ": " + strings.Join(answers, ", against ") + "."
}

func losses(d *compare.Decision) string {
	lost, checked := make([]float64, len(d.Sides)), make([]bool, len(d.Sides))
	for _, q := range d.Questions {
		for _, l := range q.Lines {
			for side, a := range l.Answers {
				if l.IsLoss() && a.Value != nil {
					lost[side], checked[side] = lost[side]+*a.Value, true
				}
			}
		}
	}
	var parts []string
	for side, blocks := range lost {
		if blocks > 0 {
			parts = append(parts, fmt.Sprintf("%s lost data: %s did not hold what was written.", d.Sides[side], unit.Plural(int(blocks), "block")))
		}
	}
	if len(parts) == 0 && !slices.Contains(checked, false) {
		return "No data was lost, where that was checked."
	}
	return strings.Join(parts, " ")
}

func passes(d *compare.Decision) string {
	var failed []string
	runs := 0
	for _, q := range d.Questions {
		for side, own := range q.Runs {
			if runs += len(own); slices.ContainsFunc(q.Doubts, func(doubt compare.Doubt) bool { return doubt.Side == side && doubt.Fails }) {
				failed = append(failed, q.Name+" on "+d.Sides[side])
			}
		}
	}
	if len(failed) > 0 {
		return "These failed, or missed their bounds: " + unit.Names(failed) + "."
	}
	return fmt.Sprintf("Every run passed (%d in all).", runs)
}

const emulated = "Emulated CPUs: these figures measure the emulator, not the storage."

// method says what the verdicts rest on.
func method(d *compare.Decision) string {
	text := "Each figure is the mean of a side's runs. A side is called better only if chance can hardly explain its lead: the risk that any one of these verdicts is false is about 1%."
	if d.DriftPercent != nil {
		text += fmt.Sprintf(" With so few runs, it is assumed that those of one system differ by %g%%. More rounds would measure that, and tell smaller leads.", *d.DriftPercent)
	}
	return text
}

// unequal gives what differed in the test, and what in the systems.
func unequal(d *compare.Decision, q compare.Question) (test, systems []string) {
	for _, difference := range q.Unequal {
		var values []string
		for side, value := range difference.Values {
			values = append(values, d.Sides[side]+": "+strings.Join(strings.Fields(value), " "))
		}
		text := difference.Name + " (" + strings.Join(values, "; ") + ")"
		if difference.OfTheTest() {
			test = append(test, text)
		} else {
			systems = append(systems, difference.Name)
		}
	}
	return test, systems
}

// notes is what stands beside a question's results, worst first. What several sides have is told once.
func notes(d *compare.Decision, q compare.Question) (all []note) {
	test, systems := unequal(d, q)
	if len(test) > 0 {
		all = append(all, note{true, "The test was not the same", strings.Join(test, ", ") + "."})
	}
	for i, doubt := range q.Doubts {
		same := func(other compare.Doubt) bool { return other.Title == doubt.Title }
		if slices.ContainsFunc(q.Doubts[:i], same) {
			continue
		}
		var sides []string
		for _, other := range q.Doubts {
			if same(other) {
				sides = append(sides, d.Sides[other.Side])
			}
		}
		if len(sides) > 1 {
			doubt.Seen = "On " + sides[0] + ": " + doubt.Seen
		}
		all = append(all, note{doubt.Fails, doubt.Title + ", on " + strings.Join(sides, " and "), doubt.Seen})
	}
	if len(systems) > 0 {
		all = append(all, note{false, "The systems differ in", unit.Names(systems) + "."})
	}
	slices.SortStableFunc(all, func(a, b note) int { return map[bool]int{true: -1}[a.grave] - map[bool]int{true: -1}[b.grave] })
	return all
}

type note struct {
	grave       bool
	title, text string
}
