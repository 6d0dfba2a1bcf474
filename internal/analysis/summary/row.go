package summary

import (
	"cmp"
	"encoding/json"

	"hcilab/internal/record"
)

// Figures is the rate and latency of some work. At most one of IOPS, TPS and
// OpsPerS (a script's own unit) is set, unless a script reports several kinds.
type Figures struct {
	IOPS      *float64 `json:"iops,omitempty"`
	TPS       *float64 `json:"tps,omitempty"`
	OpsPerS   *float64 `json:"ops_per_s,omitempty"`
	BytesPerS *float64 `json:"bytes_per_s"`
	// Latency is the response time, and Service its part from submission to completion.
	Latency Latency `json:"latency_ms"`
	Service Latency `json:"service_ms"`
	// Flush is that of fsync and its kin, and nil if there were none.
	Flush  *Latency `json:"flush_ms,omitempty"`
	Ops    uint64   `json:"ops"`
	Errors uint64   `json:"errors"`
}

// Units of a rate.
const (
	IOPS    = "IOPS"
	TPS     = "TPS"
	OpsPerS = "ops/s"
)

// Rate is the figures' main rate and its unit; nil and "" if there is none.
func (f Figures) Rate() (*float64, string) {
	switch {
	case f.TPS != nil:
		return f.TPS, TPS
	case f.IOPS != nil:
		return f.IOPS, IOPS
	case f.OpsPerS != nil:
		return f.OpsPerS, OpsPerS
	}
	return nil, ""
}

// Latency is in milliseconds.
type Latency struct {
	Mean *float64 `json:"mean"`
	P50  *float64 `json:"p50"`
	P95  *float64 `json:"p95"`
	P99  *float64 `json:"p99"`
	P999 *float64 `json:"p99_9"`
	Max  *float64 `json:"max"`
	// Ranges holds, by JSON name, the bucket of each percentile that is known
	// only as a bucket. The percentile itself is then the upper bound.
	Ranges map[string]Range `json:"ranges,omitempty"`
}

// Range is a bucket. High is nil if it is open and the maximum is not known.
type Range struct {
	Low  float64  `json:"low"`
	High *float64 `json:"high"`
}

// Window is a span of a step.
type Window struct {
	FromS float64 `json:"from_s"`
	ToS   float64 `json:"to_s"`
}

// Seconds is the window's length.
func (w Window) Seconds() float64 { return w.ToS - w.FromS }

// The keys of what is by direction.
const (
	Read        = record.Read
	Write       = record.Write
	Trim        = record.Trim
	Transaction = record.Transaction
	Operation   = record.Operation
)

// Row is one `run` entry in one step, over all its VMs.
type Row struct {
	// Name is "<step>/<entry>". Point is the same without the repeat.
	Name   string            `json:"name"`
	Point  string            `json:"point,omitempty"`
	Step   string            `json:"step,omitempty"`
	Entry  string            `json:"entry,omitempty"`
	Group  string            `json:"group,omitempty"`
	Tool   string            `json:"tool,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	Repeat int               `json:"repeat,omitempty"`
	// Trial counts the steps of a search from 1. Answer marks the one that gave its answer, which alone joins a Point.
	Trial  int  `json:"trial,omitempty"`
	Answer bool `json:"answer,omitempty"`
	// VMs is how many VMs the figures cover.
	VMs        int `json:"vms"`
	VMsPlanned int `json:"vms_planned,omitempty"`
	// Partial says that VMs or time are missing. Such a row joins no Point.
	Partial bool    `json:"partial,omitempty"`
	Window  *Window `json:"window,omitempty"`
	Figures
	// CompletionOnly says that the percentiles leave out submission time.
	CompletionOnly bool `json:"completion_latency_only,omitempty"`

	ByDirection map[string]Figures `json:"by_direction,omitempty"`
	ByRole      map[string]Part    `json:"by_role,omitempty"`
	ByJob       map[string]Part    `json:"by_job,omitempty"`
	ByNode      []Node             `json:"by_node,omitempty"`
	// ByVM is slowest first. In a very large run it keeps the two ends alone.
	ByVM []VM `json:"by_vm,omitempty"`

	// Concurrency is the outstanding operations or clients asked for, over all VMs.
	Concurrency int `json:"concurrency,omitempty"`
	// FinishS is how long work that runs until it is done took.
	FinishS *float64 `json:"time_to_finish_s,omitempty"`
	// SteadyS is how long after its last VM began the rate settled.
	SteadyS *float64 `json:"time_to_steady_s,omitempty"`
	// Unsettled says that it ran long enough to tell, and the rate did not settle.
	Unsettled bool `json:"unsettled,omitempty"`
	// DeviceDepth is the mean number of requests outstanding on the load's disks, by the kernels' count, over all VMs.
	DeviceDepth *float64 `json:"device_depth,omitempty"`
	// StallS is the longest time without work on any VM, among those that no action answers for.
	StallS *float64 `json:"longest_stall_s,omitempty"`
	// Passes is how often uniform random reads had covered their working set by the end.
	Passes *float64 `json:"passes,omitempty"`
	// Joins has this load before and after each other load that began later.
	Joins []Join `json:"joins,omitempty"`
	// Ramp has this load at each number of VMs of a staggered start.
	Ramp    []Period `json:"ramp,omitempty"`
	Metrics []Metric `json:"metrics,omitempty"`
	// Impacts has what each of the step's actions did to this load.
	Impacts  []Impact  `json:"impacts,omitempty"`
	Verified *Verified `json:"verified,omitempty"`
	// Notes says what a reader must know about how these figures were got.
	Notes []string `json:"notes,omitempty"`

	// StepIndex is the Index of its step.
	StepIndex int `json:"step_index,omitempty"`
	// RateFigure names the rate that its tool counts, also if there is none yet: iops, tps or ops_per_s.
	RateFigure string `json:"rate_figure,omitempty"`
	// FreeForm says that Metrics are what the load is run for, and not a tool's notes on its set-up.
	FreeForm      bool          `json:"free_form,omitempty"`
	Job           Job           `json:"job,omitzero"`
	Timeline      *Timeline     `json:"timeline,omitempty"`
	Heat          *Heat         `json:"heat,omitempty"`
	Distributions Distributions `json:"distributions,omitzero"`
}

// Counts reports whether the row is a repeat of its Point.
func (r *Row) Counts() bool { return !r.Partial && r.Window != nil && (r.Trial == 0 || r.Answer) }

// Job is the first VM's account of what it ran.
type Job struct {
	Version string `json:"version,omitempty"`
	// AsRun is the job as the tool got it, by file name, and Notes says where that
	// departs from what the user wrote. Only the first repeat has them.
	AsRun map[string]string `json:"as_run,omitempty"`
	Notes []string          `json:"notes,omitempty"`
}

// RateUnit names the row's rate, also if it has none yet.
func (r *Row) RateUnit() string {
	_, unit := r.Rate()
	return cmp.Or(unit, map[string]string{"iops": IOPS, "tps": TPS, "ops_per_s": OpsPerS}[r.RateFigure])
}

// MarshalJSON gives a row with no rate an explicit null for it.
func (r Row) MarshalJSON() ([]byte, error) {
	type plain Row
	switch rate, _ := r.Rate(); {
	case rate != nil:
		return json.Marshal(plain(r))
	case r.RateFigure == "tps":
		return json.Marshal(struct {
			plain
			TPS *float64 `json:"tps"`
		}{plain: plain(r)})
	}
	return json.Marshal(struct {
		plain
		IOPS *float64 `json:"iops"`
	}{plain: plain(r)})
}

// Part is one disk role or one job of a row.
type Part struct {
	Figures
	// Window is set for a job behind a stonewall, whose rates cover its own turn.
	Window      *Window            `json:"window,omitempty"`
	ByDirection map[string]Figures `json:"by_direction,omitempty"`
}

// Node is a row's VMs on one node.
type Node struct {
	Node string `json:"node"`
	VMs  int    `json:"vms"`
	Figures
}

// VM is one VM of a row.
type VM struct {
	VM   string `json:"vm"`
	Node string `json:"node"`
	Figures
}

// Period is a load during part of its step.
type Period struct {
	Window Window `json:"window"`
	VMs    int    `json:"vms"`
	Figures
}

// Join compares a load before and after others began.
type Join struct {
	Entries []string `json:"entries"`
	Before  Period   `json:"before"`
	After   Period   `json:"after"`
}

// Metric is a figure that a script or a tool reports under a name of its own.
// Mean is the mean of each VM's mean, and Sum their sum.
type Metric struct {
	Name string  `json:"name"`
	Unit string  `json:"unit,omitempty"`
	VMs  int     `json:"vms"`
	Mean float64 `json:"mean"`
	Sum  float64 `json:"sum"`
	Min  float64 `json:"min"`
	Max  float64 `json:"max"`
	// Series is its mean at each of Seconds, warm-up included.
	Seconds Values `json:"seconds,omitempty"`
	Series  Values `json:"series,omitempty"`
}

// Distributions is a row's, as a whole and by direction.
type Distributions struct {
	All         Distribution            `json:"all"`
	ByDirection map[string]Distribution `json:"by_direction,omitempty"`
}

// Distribution is latency against percentile, for drawing.
type Distribution struct {
	Quantiles Values `json:"quantiles"` // rising, in (0, 1)
	Ms        Values `json:"ms"`
	// Coarse says that Ms holds the upper bounds of a tool's wide buckets.
	Coarse bool `json:"coarse,omitempty"`
}
