package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"

	"hcilab/internal/record/hist"
)

// Line is one line of a series. Exactly one field is set. Times in it are
// milliseconds from the step's start.
type Line struct {
	Interval *Interval `json:"io,omitempty"`
	Sample   *Sample   `json:"guest,omitempty"`
	Event    *Event    `json:"event,omitempty"`
	Metric   *Metric   `json:"metric,omitempty"`
}

// Directions of an Interval.
const (
	Read        = "read"
	Write       = "write"
	Trim        = "trim"
	Transaction = "txn" // counted as tps, not iops
	Operation   = "op"  // a script's own unit of work
)

// PrefillEntry is the entry name under which a prefill is recorded.
const PrefillEntry = "prefill"

// Interval is the work that a tool completed in about one second. Intervals
// follow the tool's own ticks, not whole seconds of the step. One with no work
// may be left out, so time within EntryResult's span that none covers is zero.
// When fio stalls it also stops ticking, and the next interval is long: the
// Samples then show when within it the work was done.
type Interval struct {
	Entry     string `json:"entry"`
	Job       string `json:"job,omitempty"` // the fio section
	Role      string `json:"role,omitempty"`
	Direction string `json:"dir"`
	StartMs   int64  `json:"t0"`
	EndMs     int64  `json:"t1"`
	Ops       uint64 `json:"ops"`
	Bytes     uint64 `json:"bytes,omitempty"`
	Errors    uint64 `json:"errors,omitempty"`
	// LatencySumNs is the sum of the operations' latencies, from submission
	// to completion, or 0 if the tool gives none.
	LatencySumNs float64 `json:"lat_sum_ns,omitempty"`
	// LatencyMaxNs is the exact worst latency, where the tool gives it.
	// Otherwise Latency's top bucket stands for it.
	LatencyMaxNs uint64 `json:"lat_max_ns,omitempty"`
	// Latency is nil for a tool that has no histogram for each interval.
	Latency *hist.Histogram `json:"lat,omitempty"`
	// TickMaxNs is the worst latency of any direction, from a tool that gives only that.
	TickMaxNs uint64 `json:"tick_max_ns,omitempty"`
	// Copies divides Ops among the copies of a Pace that has several.
	Copies []uint64 `json:"copies,omitempty"`
	// Flushes are no part of Ops, nor of their latency.
	Flushes *Flushes `json:"flushes,omitempty"`
}

// Flushes is the calls of fsync and its kin that ended in an Interval.
type Flushes struct {
	SumNs   float64         `json:"sum_ns"`
	MaxNs   uint64          `json:"max_ns,omitempty"`
	Latency *hist.Histogram `json:"lat"`
}

// Count is how many there were. f may be nil.
func (f *Flushes) Count() uint64 {
	if f == nil {
		return 0
	}
	return f.Latency.Count()
}

// Sample is what the guest's kernel counted in one whole second of the step.
type Sample struct {
	StartMs int64 `json:"t0"`
	EndMs   int64 `json:"t1"`
	// Shares of all the guest's CPUs, 0 to 100. Busy leaves out the other two.
	BusyPercent   float64 `json:"cpu"`
	StealPercent  float64 `json:"steal"`
	IOWaitPercent float64 `json:"iowait"`

	MemoryUsedBytes  uint64 `json:"mem_used"`
	MemoryCacheBytes uint64 `json:"mem_cache"`
	// Disks is empty when the disks are plain files, which have no counters.
	Disks []DiskSample `json:"disks,omitempty"`
}

// DiskSample is the change in one data disk's kernel counters.
type DiskSample struct {
	Role       string `json:"role"`
	Index      int    `json:"index"`
	Reads      uint64 `json:"r,omitempty"`
	Writes     uint64 `json:"w,omitempty"`
	Merges     uint64 `json:"merges,omitempty"`
	ReadBytes  uint64 `json:"r_bytes,omitempty"`
	WriteBytes uint64 `json:"w_bytes,omitempty"`
	ReadMs     uint64 `json:"r_ms,omitempty"` // summed latency
	WriteMs    uint64 `json:"w_ms,omitempty"`
	// QueueMs divided by the sample's length is the mean queue depth.
	QueueMs uint64 `json:"queue_ms,omitempty"`
	BusyMs  uint64 `json:"busy_ms,omitempty"`
}

// Kinds of Event.
const (
	Checkpoint = "checkpoint"
	ClockJump  = "clock_jump" // the guest was paused, or its clock was stepped
)

// Event is a mark on the timeline. EndMs equals StartMs for an instant.
type Event struct {
	Entry   string `json:"entry,omitempty"`
	Kind    string `json:"kind"`
	StartMs int64  `json:"t0"`
	EndMs   int64  `json:"t1"`
	Text    string `json:"text,omitempty"`
	// BeganWithin is the earliest and the latest that a ClockJump can have begun. The guest
	// finds out a little later, and StartMs to EndMs is where its series then skips that time.
	BeganWithin *[2]int64 `json:"began_within,omitempty"`
}

// Metric is a figure that a script reports under a name of its own.
type Metric struct {
	Entry string  `json:"entry"`
	AtMs  int64   `json:"t"`
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

// EncodeLines makes one chunk of a series: gzipped JSON lines.
func EncodeLines(lines []Line) ([]byte, error) {
	var buf bytes.Buffer
	zw := gzip.NewWriter(&buf)
	enc := json.NewEncoder(zw)
	for _, line := range lines {
		if err := enc.Encode(line); err != nil {
			return nil, err
		}
	}
	err := zw.Close()
	return buf.Bytes(), err
}
