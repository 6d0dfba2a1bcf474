package summary

import (
	"slices"

	"hcilab/internal/plan"
)

// Outcomes of a Search.
const (
	Found       = "found"
	HighestHeld = "highest_held" // so the limit lies above the range
	NoneHeld    = "none_held"
	Unjudged    = "unjudged"   // its trials had no figures to go by
	Unfinished  = "unfinished" // the run ended first, or has not yet
)

// Verdicts of a Trial, beside Missed.
const (
	Held = "held"
	Void = "void" // it says nothing of the rate, as when a VM rebooted
)

// Search is the highest rate at which a load held its bounds.
type Search struct {
	Phase string `json:"phase"`
	// Name is that of its rows without the trial. Point is the same without the repeat.
	Name    string            `json:"name"`
	Point   string            `json:"point"`
	Values  map[string]string `json:"values,omitempty"`
	Outcome string            `json:"outcome"`
	// Rate is for each of VMs, and FleetRate for all. They are nil if none held.
	Rate      *float64 `json:"rate"`
	FleetRate *float64 `json:"fleet_rate"`
	Unit      string   `json:"unit"`
	VMs       int      `json:"vms"`
	// Confirmed says that Rate held in a repeat. MissedAt is the lowest rate above it that missed.
	Confirmed bool     `json:"confirmed"`
	MissedAt  *float64 `json:"missed_at"`
	// AtMost is a rate above Rate that the limit is likely under, given that any one trial may be a fluke.
	AtMost *float64 `json:"at_most"`
	// Low and High are the range, for each VM.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Hold []Bound `json:"hold"`
	// Result names the row of the last trial that held Rate or, if none did, of the last of all.
	Result string  `json:"result"`
	Trials []Trial `json:"trials"`
}

// Bound is one of a search's, also in words.
type Bound struct {
	plan.Expect
	Text string `json:"text"`
}

// Trial is one step of a search.
type Trial struct {
	Result    string  `json:"result"` // its row's name
	Rate      float64 `json:"rate"`
	FleetRate float64 `json:"fleet_rate"`
	// Delivered is the fleet's rate as measured.
	Delivered *float64 `json:"delivered"`
	Verdict   string   `json:"verdict"`
	// Why is for one that did not hold.
	Why        string `json:"why,omitempty"`
	EndedEarly bool   `json:"ended_early,omitempty"`
	// Figures has one for each of Hold.
	Figures Values `json:"figures,omitempty"`
	// ServiceMs is the mean time from submission to completion.
	ServiceMs *float64 `json:"service_mean_ms"`
	// WaitedInGuest says that it missed, and would have held by its service times.
	WaitedInGuest bool `json:"waited_in_guest,omitempty"`
}

// NearestMiss is the last trial that missed at MissedAt, or nil.
func (s *Search) NearestMiss() *Trial {
	for i, t := range slices.Backward(s.Trials) {
		if t.Verdict == Missed && t.Rate == Value(s.MissedAt) {
			return &s.Trials[i]
		}
	}
	return nil
}

// SearchOf gives the search that a row speaks for, or nil.
func (s *Summary) SearchOf(row *Row) *Search {
	if i := slices.IndexFunc(s.Searches, func(x Search) bool { return x.Result == row.Name }); i >= 0 {
		return &s.Searches[i]
	}
	return nil
}

// reading is the fleet's rate. If none held, it lies below the range.
func (s *Search) reading() Reading {
	switch s.Outcome {
	case Found, HighestHeld:
		return Reading{Value: s.FleetRate, Unit: s.Unit}
	case NoneHeld:
		lowest := s.Low * float64(s.VMs)
		return Reading{Value: &lowest, Unit: s.Unit, Bucket: &Range{High: &lowest}}
	}
	return Reading{}
}
