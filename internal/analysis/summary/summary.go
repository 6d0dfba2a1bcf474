// Package summary holds a run's figures, as summary.json has them.
//
// Throughout, a nil figure is one that is not known. Times are seconds from the
// start of the step.
package summary

import (
	"slices"
	"strings"
	"time"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// The values of Summary.Status.
const (
	Running  = record.Running
	Complete = record.Complete
	Failed   = record.Failed
)

// Summary is summary.json. It is plain data: every format is written from what JSON holds of it.
type Summary struct {
	Format      int    `json:"format"`
	RunID       string `json:"run_id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	RunLabel    string `json:"run_label,omitempty"`
	// Status is Complete, Failed or Running.
	Status   string           `json:"status"`
	Failures []record.Failure `json:"failures,omitempty"`
	Stop     *record.Stop     `json:"stop,omitempty"`
	// EmulatedCPU says that a guest ran under software emulation.
	EmulatedCPU bool `json:"emulated_cpu"`

	StartedAt *time.Time    `json:"started_at"`
	EndedAt   *time.Time    `json:"ended_at"`
	Platform  plan.Platform `json:"platform"`
	Nodes     []string      `json:"nodes"`
	// NodesUsed is how many of them the plan puts VMs on.
	NodesUsed int               `json:"nodes_used"`
	VMs       int               `json:"vms"`
	Params    map[string]string `json:"params,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`

	// WarmFleet says that the VMs had done EarlierRuns, oldest first, before this one.
	WarmFleet   bool                `json:"warm_fleet"`
	EarlierRuns []record.EarlierRun `json:"earlier_runs,omitempty"`
	// PlatformFacts is nil if hcilab recorded none.
	PlatformFacts *record.PlatformFacts `json:"platform_facts"`
	Moves         []Move                `json:"moves,omitempty"`

	Findings     []Finding     `json:"findings"`
	Expectations []Expectation `json:"expectations"`
	Results      []Row         `json:"results"`
	Points       []Point       `json:"points"`
	Sweeps       []Sweep       `json:"sweeps"`
	Headlines    []Headline    `json:"headlines,omitempty"`
	Searches     []Search      `json:"searches,omitempty"`
	// Steps holds the steps that began, prefills included.
	Steps        []Step `json:"steps"`
	StepsPlanned int    `json:"steps_planned"`

	Setup Setup `json:"setup"`
}

// Point gives the point of a name, or nil.
func (s *Summary) Point(name string) *Point {
	for i := range s.Points {
		if s.Points[i].Name == name {
			return &s.Points[i]
		}
	}
	return nil
}

// StepOf gives the step that a row was measured in, which is empty if the summary lacks it.
func (s *Summary) StepOf(row *Row) Step {
	for _, step := range s.Steps {
		if step.Index == row.StepIndex {
			return step
		}
	}
	return Step{}
}

// Repeats gives the rows that make up a point: those of its name that are whole.
func Repeats(results []Row, point string) (rows []*Row) {
	for i := range results {
		if row := &results[i]; row.Point == point && row.Counts() {
			rows = append(rows, row)
		}
	}
	return rows
}

// Fails reports whether an expectation makes a command exit 1: it was missed
// or, in a complete run, could not be measured.
func (s *Summary) Fails(e Expectation) bool {
	return e.Verdict == Missed || (e.Verdict == Unmeasured && s.Status == Complete)
}

// Unmet lists the expectations that fail.
func (s *Summary) Unmet() []Expectation { return lists.Where(s.Expectations, s.Fails) }

// Critical lists the critical findings that the blueprint does not accept.
func (s *Summary) Critical() []Finding { return lists.Where(s.Findings, Finding.Stands) }

// Passed reports whether the run has not failed, no expectation is unmet and no critical finding stands.
func (s *Summary) Passed() bool {
	return s.Status != Failed && len(s.Unmet()) == 0 && len(s.Critical()) == 0
}

// Verdicts of an Expectation.
const (
	Met        = "met"
	Missed     = "missed"
	Unmeasured = "unmeasured"
)

// Expectation is one `expect` of one row, held against each VM or, for a figure of them together, the row.
type Expectation struct {
	Result string `json:"result"` // the row's name
	plan.Expect
	// Text is the bound in words, and Detail how the VMs stood against it.
	Text    string `json:"text"`
	Verdict string `json:"verdict"`
	Detail  string `json:"detail"`
	// Worst is the figure of the VM nearest to the bound, or farthest past it.
	Worst     *float64 `json:"worst"`
	WorstVM   string   `json:"worst_vm,omitempty"`
	VMs       int      `json:"vms"`
	VMsMissed int      `json:"vms_missed"`
}

// Step is one step that began.
type Step struct {
	Name      string    `json:"name"`
	StartedAt time.Time `json:"started_at"`
	// Seconds is how long the record of it runs.
	Seconds  float64          `json:"seconds"`
	WarmupS  float64          `json:"warmup_s,omitempty"`
	Prefill  *Prefill         `json:"prefill,omitempty"`
	Guests   *Guests          `json:"guests,omitempty"`
	Actions  []Action         `json:"actions,omitempty"`
	Platform []PlatformMetric `json:"platform,omitempty"`

	Index  int     `json:"index"`            // into Setup.Steps
	Events []Event `json:"events,omitempty"` // overlapping ones of a kind are joined
	// Guest and Devices are by group, and by group and role.
	Guest   []GuestTimeline  `json:"guest_timelines,omitempty"`
	Devices []DeviceTimeline `json:"device_timelines,omitempty"`
}

// Event is something that a guest marked on a step's timeline, such as a checkpoint.
type Event struct {
	Kind string `json:"kind"`
	Window
}

// GuestPaused is the kind of Event in which a guest stood still, or its clock was stepped.
const GuestPaused = record.ClockJump

// Prefill is the timing of a prefill. It is no result.
type Prefill struct {
	VMs int `json:"vms"`
	// VMsSkipped still had it from an earlier run of a kept fleet.
	VMsSkipped int    `json:"vms_skipped,omitempty"`
	Bytes      uint64 `json:"bytes"`
	// Seconds is nil if some VM did not finish, or all skipped it.
	Seconds   *float64  `json:"seconds"`
	BytesPerS *float64  `json:"bytes_per_s"`
	Timeline  *Timeline `json:"timeline,omitempty"`
}

// Guests is what the guests' kernels counted after warm-up.
type Guests struct {
	// CPUPercent and StealPercent are means over the VMs.
	CPUPercent          float64 `json:"cpu_percent"`
	StealPercent        float64 `json:"steal_percent"`
	BusiestCPUPercent   float64 `json:"busiest_cpu_percent"`
	MostMemoryUsedBytes uint64  `json:"most_memory_used_bytes"`
}

// Causes gives the run's first few failures with different messages, earliest first, and counts the rest.
func (s *Summary) Causes() (first []record.Failure, more int) {
	all := slices.Clone(s.Failures)
	slices.SortStableFunc(all, func(a, b record.Failure) int { return a.At.Compare(b.At) })
	for _, f := range all {
		same := func(o record.Failure) bool {
			return strings.ReplaceAll(o.Message, o.VM, "") == strings.ReplaceAll(f.Message, f.VM, "")
		}
		if len(first) < 3 && !slices.ContainsFunc(first, same) {
			first = append(first, f)
		}
	}
	return first, len(all) - len(first)
}
