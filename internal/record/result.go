package record

import (
	"time"

	"hcilab/internal/record/hist"
)

// Result is one VM's account of one attempt at a step. Times in it are
// milliseconds from the step's start.
type Result struct {
	VM      string `json:"vm"`
	Attempt int    `json:"attempt"`
	Clock   Clock  `json:"clock"`
	// ReadyMs is when an attempt after a reboot had reached the store again.
	ReadyMs int64 `json:"ready_ms,omitempty"`
	// Chunks is how many the series has, so that a missing last one shows. Agents that did not count them leave it 0.
	Chunks int `json:"chunks,omitempty"`
	// Contents says, by role, what the disks held when the step began.
	Contents map[string]string `json:"contents,omitempty"`
	// Entries has one element named PrefillEntry in a prefill step.
	Entries []EntryResult `json:"entries"`
}

// Values of Result.Contents. After a prefill it is one of the last four.
const (
	Unwritten    = "unwritten"  // or only partly written
	Filesystem   = "filesystem" // tools lay out their own files
	Random       = "random"
	Compressible = "compressible"
	Pattern      = "pattern"
	Zeros        = "zeros"
)

// Clock is how the guest's clock stood against the store's.
type Clock struct {
	OffsetMs      float64 `json:"offset_ms"` // store minus guest
	UncertaintyMs float64 `json:"uncertainty_ms"`
}

// EntryResult is one load on one VM.
type EntryResult struct {
	Name string `json:"name"`
	Tool string `json:"tool"`
	// PlannedMs is when the load was due; StartMs and EndMs are when it ran.
	PlannedMs int64 `json:"planned_ms"`
	StartMs   int64 `json:"start_ms"`
	EndMs     int64 `json:"end_ms"`
	// Interrupted says that a stop, or a failure elsewhere, cut it short.
	Interrupted bool `json:"interrupted,omitempty"`
	// Skipped marks a prefill that an earlier run of a kept fleet had made. It has no series.
	Skipped bool `json:"skipped,omitempty"`
	// Error is why it failed, with the tool's own message.
	Error string `json:"error,omitempty"`
	Outcome
}

// Outcome is what a tool says of its own run.
type Outcome struct {
	// Began and Ended are when the load itself ran, by the guest's clock, without
	// the tool's start-up and wind-down. The agent turns them into StartMs and
	// EndMs, and takes the call of Run and its return for any that is zero.
	Began time.Time `json:"-"`
	Ended time.Time `json:"-"`
	// Ramp is how long after its release the job meant to begin recording.
	Ramp time.Duration `json:"-"`

	Version string `json:"version,omitempty"`
	// AsRun is the job as the tool got it, by file name.
	AsRun map[string]string `json:"as_run,omitempty"`
	// Notes says where AsRun departs from what the user wrote, and why.
	Notes []string `json:"notes,omitempty"`
	// Loads is what the job asked for.
	Loads []Load `json:"loads,omitempty"`
	// Paces holds the schedules that Loads says too little of.
	Paces []Pace `json:"paces,omitempty"`
	// Totals are the tool's own final figures. They include any warm-up, except
	// that vdbench's Buckets leave it out.
	Totals []Total `json:"totals,omitempty"`
	// Verified is what the verify tool checked in this attempt.
	Verified *Verified `json:"verified,omitempty"`
	// Values are further figures, such as database_bytes or huge_pages_used.
	Values map[string]float64 `json:"values,omitempty"`
}

// Load is what one job asked of one role on one VM, for findings.
type Load struct {
	Job  string `json:"job,omitempty"`
	Role string `json:"role,omitempty"`
	// Stage counts the stonewalls before the job, and the jobs that it waits for. Jobs of one stage run together.
	Stage int `json:"stage,omitempty"`
	// FromMs and ToMs are when it ran, where the jobs do not all begin together. Otherwise, or if that is not known, ToMs is 0.
	FromMs int64 `json:"from_ms,omitempty"`
	ToMs   int64 `json:"to_ms,omitempty"`
	// Depth is the operations to keep outstanding over all workers and disks,
	// or the number of clients; 0 if unknown.
	Depth  int  `json:"depth,omitempty"`
	Reads  bool `json:"reads,omitempty"`
	Writes bool `json:"writes,omitempty"`
	// Uniform says that offsets are uniformly random.
	Uniform bool `json:"uniform,omitempty"`
	// Buffered says that the I/O goes through the guest's page cache.
	Buffered bool `json:"buffered,omitempty"`
	// Paced says that a rate or think time holds it back. RateOps and
	// RateBytes are the targets per second, where they are known.
	Paced     bool    `json:"paced,omitempty"`
	RateOps   float64 `json:"rate_ops,omitempty"`
	RateBytes float64 `json:"rate_bytes,omitempty"`
	// WorkingSetBytes is the span that it touches, or the database's size.
	WorkingSetBytes int64 `json:"working_set_bytes,omitempty"`
	// WritesNulls says that its data, or the compressible part of it, is zeros.
	WritesNulls bool `json:"writes_nulls,omitempty"`
	// Incompressible says that all it writes is random data, and that it trims nothing.
	Incompressible bool `json:"incompressible,omitempty"`
	Trims          bool `json:"trims,omitempty"`
}

// Total is a tool's own figure for one job and direction.
type Total struct {
	// Name is the fio job or group, the vdbench run definition, or "pgbench".
	Name      string  `json:"name"`
	Role      string  `json:"role,omitempty"`
	Direction string  `json:"dir"`
	Seconds   float64 `json:"seconds"`
	Ops       uint64  `json:"ops"`
	OpsPerS   float64 `json:"ops_per_s"`
	BytesPerS float64 `json:"bytes_per_s,omitempty"`
	Errors    uint64  `json:"errors,omitempty"`
	// Latencies are 0 where the tool gives none.
	MeanNs float64 `json:"mean_ns,omitempty"`
	MaxNs  float64 `json:"max_ns,omitempty"`
	// CompletionOnly says that Latency leaves out submission time (fio's clat).
	CompletionOnly bool `json:"completion_only,omitempty"`
	// Latency or Buckets is set where the output holds a histogram.
	Latency *hist.Histogram `json:"latency,omitempty"`
	Buckets []Bucket        `json:"buckets,omitempty"`

	Origin Origin `json:"-"`
}

// Bucket is one range of a coarse histogram. HighNs is 0 in an open last one.
type Bucket struct {
	LowNs  float64 `json:"low_ns"`
	HighNs float64 `json:"high_ns"`
	Count  uint64  `json:"count"`
}

// Verified is the outcome of reading back what was written. Any mismatch also
// fails the entry.
type Verified struct {
	Blocks     uint64 `json:"blocks"`
	BlockBytes int    `json:"block_bytes"`
	// AfterReboot says that writes from before a reboot were among those checked.
	AfterReboot bool `json:"after_reboot,omitempty"`
	// Writes acknowledged after the last stored watermark could not be checked.
	// UncheckedWrites is how many of them were found, and UncheckedMs the time
	// from that watermark to the last of them.
	UncheckedWrites uint64 `json:"unchecked_writes,omitempty"`
	UncheckedMs     int64  `json:"unchecked_ms,omitempty"`
	// Mismatches holds the first few of Mismatched.
	Mismatched uint64     `json:"mismatched"`
	Mismatches []Mismatch `json:"mismatches,omitempty"`
}

// Mismatch is a block that does not hold what was written to it.
type Mismatch struct {
	Disk   string `json:"disk"` // as "data_0"
	Offset int64  `json:"offset"`
	Kind   string `json:"kind"` // corrupt, lost or misplaced
}
