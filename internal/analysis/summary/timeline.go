package summary

// Timeline is a load over its step, warm-up included. Every series has one
// value for each element of Seconds: NaN where it is not known, and 0 in a stall.
type Timeline struct {
	// Seconds holds the middle of each bin, and BinS their width.
	Seconds []float64
	BinS    float64
	Series
	// Floor is the rate of each bin's worst second.
	Floor       []float64
	P99Ms       []float64
	ByDirection map[string]Series
	ByRole      map[string]Series
	// Passes is how often a uniform random read has covered its working set; nil for other loads.
	Passes []float64
	// PassesBefore of them were made in the steps just before.
	PassesBefore float64
}

// Series is a rate, a throughput and a mean latency over time.
type Series struct {
	Rate, BytesPerS, MeanMs []float64
}

// GuestTimeline is the mean over one group's working VMs.
type GuestTimeline struct {
	Group                         string
	Seconds                       []float64
	Busy, Steal, IOWait           []float64 // percent
	MemoryUsedBytes, MemoryCached []float64
}

// DeviceTimeline is what the kernel counted on one role's disks, summed over a group's VMs.
type DeviceTimeline struct {
	Group, Role                   string
	Seconds                       []float64
	IOPS                          []float64
	ReadBytesPerS, WriteBytesPerS []float64
	// Depth is the mean number of requests outstanding.
	Depth []float64
}
