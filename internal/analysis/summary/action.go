package summary

import (
	"cmp"
	"fmt"
	"regexp"

	"hcilab/internal/action"
	"hcilab/internal/figure/unit"
)

// Action is one of a step's actions, with its true times. They are nil until it gets that far.
type Action struct {
	Name string `json:"name"`
	Do   string `json:"do"`
	// VMs and Nodes are those that it really affected.
	VMs    []string `json:"vms,omitempty"`
	Nodes  []string `json:"nodes,omitempty"`
	DueS   *float64 `json:"due_s"`
	BeganS *float64 `json:"began_s"`
	EndedS *float64 `json:"ended_s"`
	// ReadyS is how long after it began the cluster was ready, if it waited for that.
	ReadyS *float64 `json:"time_to_cluster_ready_s,omitempty"`
	// BootS is how long after it began the last VM that it powered on, or that HA restarted after it, had reached the store.
	BootS *float64 `json:"time_to_boot_s,omitempty"`
	Error string   `json:"error,omitempty"`
	Note  string   `json:"note,omitempty"`
}

// round ends the name of each of an action's rounds.
var round = regexp.MustCompile(`(\.\d+)?(\.node\d+)?$`)

// Series is the name that the action shares with its other rounds.
func (a *Action) Series() string { return round.ReplaceAllString(a.Name, "") }

// Told says what happened, as "a node lost power" or, with names, "node-a lost power".
func (a *Action) Told(names bool) string {
	kind, targets, noun := action.Of(a.Do), a.VMs, "VM"
	if kind.On == action.Nodes {
		targets, noun = a.Nodes, "node"
	}
	whom := unit.Plural(len(targets), noun)
	switch {
	case kind.On == 0:
		whom = a.Series()
	case len(targets) == 0:
		whom = "the " + noun + "s"
	case len(targets) == 1 && names:
		whom = targets[0]
	case len(targets) == 1:
		whom = "a " + noun
	}
	return fmt.Sprintf(cmp.Or(kind.Told, "%s began"), whom)
}

// Sides of an Impact.
const (
	Affected = "affected" // the VMs that the action was done to
	Others   = "others"
)

// Impact is what an action did to one side of a load's VMs. Times in it count
// from when the action began, and are nil for what did not happen or is not known.
type Impact struct {
	Action string `json:"action"`
	Side   string `json:"side"`
	VMs    int    `json:"vms"`
	// Before is the minute before the step's first action. After runs from this action until the next.
	Before *Period `json:"before"`
	After  Period  `json:"after"`
	// StallS is the longest time without work that the action answers for, on any one VM.
	StallS float64 `json:"stall_s"`
	// DipPercent is how far the worst second that it answers for lay below the rate Before, and
	// UsualDipPercent how far Before's own worst second did.
	DipPercent      *float64 `json:"dip_percent"`
	UsualDipPercent *float64 `json:"usual_dip_percent"`
	// FirstIOS and AllIOS are when the first and the last VM that had stopped worked again.
	FirstIOS *float64 `json:"time_to_first_io_s"`
	AllIOS   *float64 `json:"time_to_all_io_s"`
	// StaysDown says that some VM that had stopped never worked again.
	StaysDown bool     `json:"stays_down,omitempty"`
	FullRateS *float64 `json:"time_to_full_rate_s"`
	// UsualLatencyS is when mean latency was back at its level Before. StaysSlow says that it never was.
	UsualLatencyS *float64 `json:"time_to_usual_latency_s"`
	StaysSlow     bool     `json:"stays_slow,omitempty"`
	CloseUp       *CloseUp `json:"close_up,omitempty"`
}

// CloseUp is one side's mean VM around an action. Seconds count from the step's start.
type CloseUp struct {
	Seconds Values `json:"seconds"`
	Rate    Values `json:"rate"`
	MeanMs  Values `json:"mean_ms"`
}
