package plan

import (
	"errors"
	"slices"
)

// MostTrials is how many steps the planner gives a search. Those that it does not need are skipped.
const MostTrials = 12

// Search looks for the highest rate at which one load of a step delivers that rate, and holds some bounds.
type Search struct {
	// Load names the entry. Its Rate in the plan is Low, and the fleet picks that of each trial.
	Load string  `json:"load"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Hold is for the load's VMs together.
	Hold []Expect `json:"hold,omitempty"`
}

// Searched is the load whose rate a trial sets.
func (s Step) Searched() Entry { return s.Run[s.searched()] }

func (s Step) searched() int {
	return slices.IndexFunc(s.Run, func(e Entry) bool { return e.Name == s.Search.Load })
}

// At gives a trial at a rate.
func (s Step) At(rate float64) Step {
	s.Run = slices.Clone(s.Run)
	s.Run[s.searched()].Rate = rate
	return s
}

// AfterSearch is the step that follows the last trial of a trial's search.
func (p *Plan) AfterSearch(trial int) int {
	next := trial + 1
	for next < len(p.Steps) && p.Steps[next].Trial > 1 {
		next++
	}
	return next
}

func (p *Plan) checkSearch(index int) error {
	switch s := p.Steps[index]; {
	case s.Search == nil && s.Trial == 0:
		return nil
	case s.Search == nil || s.Trial < 1 || s.Trial > min(index+1, MostTrials) || (s.Trial > 1 && p.Steps[index-1].Trial != s.Trial-1):
		return errors.New("a search's trials must count from 1")
	case s.searched() < 0 || s.DurationS <= 0 || len(s.Actions) > 0:
		return errors.New("a search needs its load and a duration, and takes no actions")
	case s.Search.Low <= 0 || s.Search.High < s.Search.Low:
		return errors.New("a search needs a range of rates above zero")
	default:
		return checkFigures(s.Search.Hold)
	}
}
