package summary

import (
	"encoding/json"

	"hcilab/internal/analysis/lists"
)

// Values is a series of numbers. One that is not known is NaN, and null in JSON.
type Values []float64

// MarshalJSON writes null for what is not a finite number.
func (v Values) MarshalJSON() ([]byte, error) {
	numbers := make([]*float64, len(v))
	for i, x := range v {
		numbers[i] = Known(x)
	}
	return json.Marshal(numbers)
}

// UnmarshalJSON reads null as NaN.
func (v *Values) UnmarshalJSON(data []byte) error {
	var numbers []*float64
	err := json.Unmarshal(data, &numbers)
	*v = lists.Map(numbers, Value)
	return err
}

// Timeline is a load over its step, warm-up included. Every series has one
// value for each element of Seconds: NaN where it is not known, and 0 in a stall.
type Timeline struct {
	// Seconds holds the middle of each bin, and BinS their width.
	Seconds Values  `json:"seconds"`
	BinS    float64 `json:"bin_s"`
	Series
	// Floor is the rate of each bin's worst second.
	Floor       Values            `json:"worst_second_rate"`
	P99Ms       Values            `json:"p99_ms"`
	ByDirection map[string]Series `json:"by_direction"`
	ByRole      map[string]Series `json:"by_role"`
	// Passes is how often a uniform random read has covered its working set; nil for other loads.
	Passes Values `json:"passes,omitempty"`
	// PassesBefore of them were made in the steps just before.
	PassesBefore float64 `json:"passes_before,omitempty"`
}

// Heat is each VM's rate over the step, with the middle of each bin in Seconds.
type Heat struct {
	Seconds Values     `json:"seconds"`
	BinS    float64    `json:"bin_s"`
	Lines   []HeatLine `json:"lines"`
}

// HeatLine is one VM or, in a large fleet, the slowest at each time of some that are neighbours.
type HeatLine struct {
	VM   string `json:"vm"`
	Node string `json:"node"`
	VMs  int    `json:"vms"`
	Rate Values `json:"rate"`
}

// Series is a rate, a throughput and a mean latency over time.
type Series struct {
	Rate      Values `json:"rate"`
	BytesPerS Values `json:"bytes_per_s"`
	MeanMs    Values `json:"mean_ms"`
}

// GuestTimeline is the mean over one group's working VMs.
type GuestTimeline struct {
	Group           string `json:"group"`
	Seconds         Values `json:"seconds"`
	Busy            Values `json:"cpu_percent"`
	Steal           Values `json:"steal_percent"`
	IOWait          Values `json:"iowait_percent"`
	MemoryUsedBytes Values `json:"memory_used_bytes"`
	MemoryCached    Values `json:"memory_cache_bytes"`
}

// DeviceTimeline is what the kernel counted on one role's disks, summed over a group's VMs.
type DeviceTimeline struct {
	Group          string `json:"group"`
	Role           string `json:"role"`
	Seconds        Values `json:"seconds"`
	IOPS           Values `json:"iops"`
	ReadBytesPerS  Values `json:"read_bytes_per_s"`
	WriteBytesPerS Values `json:"write_bytes_per_s"`
	// Depth is the mean number of requests outstanding.
	Depth Values `json:"depth"`
}
