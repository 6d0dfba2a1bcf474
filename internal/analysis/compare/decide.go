package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

// Entry is one blueprint of a bake-off. Runs and Errors are by side, and the errors are of tries that left no run.
type Entry struct {
	Name   string
	Runs   [][]*summary.Summary
	Errors [][]string
}

// Decision holds named sides against each other, over several blueprints. No side is the baseline.
type Decision struct {
	Sides     []string   `json:"sides"`
	Questions []Question `json:"questions"`
	// DriftPercent is the drift between runs that was assumed for some verdict, if any was.
	DriftPercent *float64 `json:"assumed_drift_percent,omitempty"`
	EmulatedCPU  bool     `json:"emulated_cpu"`
}

// Question is what one blueprint asks.
type Question struct {
	Name string `json:"name"`
	Text string `json:"question"`
	// Runs is by side.
	Runs  [][]Ran `json:"runs"`
	Lines []Line  `json:"lines"`
	// Unequal is what was not the same in all its runs, and Doubts what else a reader must know.
	Unequal []Difference `json:"unequal"`
	Doubts  []Doubt      `json:"doubts"`
}

// Ran is one run of a side.
type Ran struct {
	RunID  string `json:"run_id"`
	Status string `json:"status"`
	Passed bool   `json:"passed"`
}

// Verdicts of a Line, beside Better.
const (
	Level  = "level"  // the sides are as near as the figure can be measured
	Untold = "untold" // chance, a finding or a missing run leaves it open
)

// Line is one figure on every side.
type Line struct {
	Key
	Answers []Answer `json:"answers"`
	// Verdict is empty if there is one side. Best and Next index the two sides that it is about.
	Verdict string `json:"verdict,omitempty"`
	Best    int    `json:"best"`
	Next    int    `json:"next"`
	// Why is for Untold.
	Why string `json:"why,omitempty"`
	// Higher says that more is better.
	Higher bool `json:"higher_is_better"`
}

// Answer is a side's mean over its runs. For blocks lost it is their sum.
type Answer struct {
	Value *float64 `json:"value"`
	Runs  int      `json:"runs"`
	// Low and High are the extremes of the runs.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// AtLeast and AtMost say that the true figure lies beyond Value.
	AtLeast bool `json:"at_least,omitempty"`
	AtMost  bool `json:"at_most,omitempty"`
	// Doubts has the titles of the side's findings on this very result.
	Doubts []string `json:"doubts,omitempty"`
}

// IsLoss reports whether the line counts blocks that were lost.
func (l *Line) IsLoss() bool { return l.Metric == blocksLost }

// Decide judges all the figures together, so that the chance of any false verdict stays that of one.
func Decide(sides []string, entries []Entry, o Options) (*Decision, error) {
	d := &Decision{Sides: sides}
	tests := 0
	for _, e := range entries {
		q, err := ask(sides, e)
		if err != nil {
			return nil, err
		}
		d.Questions, tests = append(d.Questions, q), tests+len(q.Lines)*max(len(sides)-1, 1)
		d.EmulatedCPU = d.EmulatedCPU || slices.ContainsFunc(slices.Concat(e.Runs...), func(run *summary.Summary) bool { return run.EmulatedCPU })
	}
	for i, q := range d.Questions {
		for k := range q.Lines {
			if q.Lines[k].decide(sides, entries[i].Runs, q.Doubts, tests, o) {
				d.DriftPercent = new(o.drift())
			}
		}
	}
	return d, nil
}

func ask(sides []string, e Entry) (Question, error) {
	q := Question{Name: e.Name, Lines: []Line{}, Unequal: []Difference{}, Doubts: doubts(e)}
	for i, runs := range e.Runs {
		if _, err := newSide(sides[i], runs); err != nil {
			return q, err
		}
		q.Runs = append(q.Runs, lists.Map(runs, func(run *summary.Summary) Ran { return Ran{run.RunID, run.Status, run.Passed()} }))
	}
	var keys []Key
	for _, run := range slices.Concat(e.Runs...) {
		// A run that failed may lack some, and one that lost data may be the only one to say so.
		own := Keys(run, true)
		if q.Text = run.Description; len(own) > len(keys) {
			keys, own = own, keys
		}
		keys = append(keys, lists.Where(own, func(k Key) bool { return k.Metric == blocksLost && !slices.Contains(keys, k) })...)
	}
	for _, key := range keys {
		q.Lines = append(q.Lines, Line{Key: key})
	}
	if len(sides) > 1 {
		q.Unequal = Unequal(e.Runs)
	}
	return q, nil
}

// decide gives the answers and the verdict, and reports whether that assumes a drift.
func (l *Line) decide(sides []string, runs [][]*summary.Summary, doubts []Doubt, tests int, o Options) (assumed bool) {
	all := lists.Map(runs, func(own []*summary.Summary) *samples { return sampleKey(own, l.Subject) })
	var ranked []int
	var spoilt string
	for side, x := range all {
		l.Answers = append(l.Answers, answer(x, l.IsLoss()))
		for _, d := range lists.Where(doubts, func(d Doubt) bool { return d.Side == side }) {
			on := slices.Contains(d.Results, l.Result)
			if on {
				l.Answers[side].Doubts = append(l.Answers[side].Doubts, d.Title)
			}
			if d.spoils && (on || len(d.Results) == 0) {
				spoilt = cmp.Or(spoilt, sides[side]+" has a critical finding")
			}
		}
		if x == nil {
			spoilt = cmp.Or(spoilt, sides[side]+" has no result")
			continue
		}
		ranked, l.Higher = append(ranked, side), x.figure.Better == figure.Higher
	}
	if len(sides) < 2 {
		return false
	} else if len(ranked) < 2 {
		l.Verdict, l.Why = Untold, spoilt
		return false
	}
	slices.SortStableFunc(ranked, func(a, b int) int {
		return -int(all[a].figure.Better) * cmp.Compare(*l.Answers[a].Value, *l.Answers[b].Value)
	})
	l.Best, l.Next = ranked[0], ranked[1]
	best, next := l.Answers[l.Best], l.Answers[l.Next]
	t := compared(l.Subject, sides[l.Best], all[l.Next], all[l.Best])
	t.judge(tests, o)
	switch gap := math.Abs(*best.Value - *next.Value); {
	case l.IsLoss() && *best.Value == 0 && gap > 0: // lost data needs no statistics
		l.Verdict = Better
	case spoilt != "":
		l.Verdict, l.Why = Untold, spoilt
	case t.figure.Better == figure.Neither:
		l.Verdict, l.Why = Untold, "it is not known which way is better"
	case t.Verdict == Better:
		l.Verdict = Better
	case best.AtLeast || next.AtLeast || best.AtMost || next.AtMost:
		l.Verdict, l.Why = Untold, "only a bound is known"
	case gap <= t.figure.Grain+t.figure.Resolution**next.Value:
		l.Verdict = Level
	default:
		l.Verdict, l.Why = Untold, fmt.Sprintf("chance could explain the lead of %s", sides[l.Best])
	}
	return t.DriftAssumed && !l.IsLoss()
}

func answer(x *samples, sum bool) Answer {
	if x == nil {
		return Answer{}
	}
	means := x.high.Means()
	a := Answer{Value: new(x.high.Mean()), Runs: len(means), Low: new(slices.Min(means)), High: new(slices.Max(means)), AtLeast: x.notReached, AtMost: x.coarse}
	if sum {
		*a.Value = 0
		for _, lost := range slices.Concat(x.high...) {
			*a.Value += lost
		}
	}
	return a
}
