package record

import (
	"context"
	"fmt"
	"slices"

	"hcilab/internal/plan"
)

// ReadyFolder holds a marker for each VM that has uploaded all that came before a trial.
func ReadyFolder(step int) string { return fmt.Sprintf("ready/%03d/", step) }

// TrialKey holds a Trial once all those markers are there.
func TrialKey(step int) string { return fmt.Sprintf("trials/%03d.json", step) }

// HopelessFolder holds a marker for each VM that is too far off to hold a trial.
func HopelessFolder(step int) string { return fmt.Sprintf("hopeless/%03d/", step) }

// CutKey holds a Cut if a trial ends early.
func CutKey(step int) string { return fmt.Sprintf("cuts/%03d.json", step) }

// Trial is the first VM's choice for a step of a search.
type Trial struct {
	// Rate is for each VM. It is 0 if the search is over.
	Rate float64 `json:"rate"`
	// Earlier is what it was chosen from. A report judges those trials for itself.
	Earlier []Tried `json:"earlier,omitempty"`
}

// Tried is how a trial went. Its rates are for each VM.
type Tried struct {
	Rate      float64 `json:"rate"`
	Delivered float64 `json:"delivered"`
	Verdict   string  `json:"verdict"`
}

// Cut gives a hopeless trial a shorter duration.
type Cut struct {
	DurationS float64 `json:"duration_s"`
}

// AsRun gives the run with a plan in which some steps have the rate and the duration that the fleet chose.
func (r *Run) AsRun(ctx context.Context, from, to int) (*Run, error) {
	p := *r.Plan
	p.Steps = slices.Clone(p.Steps)
	for i := from; i < to; i++ {
		if p.Steps[i].Search == nil {
			continue
		}
		trial, err := Optional[Trial](ctx, r, TrialKey(i))
		if err != nil {
			return nil, err
		}
		if p.Steps[i], err = r.Tried(ctx, i, trial); err != nil {
			return nil, err
		}
	}
	return &Run{Store: r.Store, Plan: &p}, nil
}

// Tried gives a step of a search as the fleet runs it. One for which it chose no rate has none.
func (r *Run) Tried(ctx context.Context, index int, trial *Trial) (plan.Step, error) {
	step := r.Plan.Steps[index]
	if trial == nil || trial.Rate <= 0 {
		return step.At(0), nil
	}
	cut, err := Optional[Cut](ctx, r, CutKey(index))
	if cut != nil && cut.DurationS >= 1 {
		step.DurationS = min(cut.DurationS, step.DurationS)
	}
	return step.At(trial.Rate), err
}
