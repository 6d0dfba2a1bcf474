package findings

import "hcilab/internal/record"

// Result is the evidence on one row.
type Result struct {
	Name, Tool string
	// Unit is that of the rates: IOPS, TPS or ops/s.
	Unit       string
	FromS, ToS float64
	// Rates is the fleet's rate in each second in which the load was constant
	// and measured. It is nil for jobs that run one after another.
	Rates []float64
	// Missing names the VMs that the figures do not cover, and Cut those whose record ends early.
	Missing, Cut []string
	// Late names the VMs that began too late for the figures to be whole, and LostS is the most measured time that one lost.
	Late  []string
	LostS float64
	// Empty says that it is over, and has no figure of any work.
	Empty bool
	VMs   []VM
	// Disturbed says that an action began during it, so that a shortfall is the experiment's subject.
	Disturbed bool
	// Mismatched counts the blocks that verify found changed, and Mismatches describes the first.
	Mismatched uint64
	Mismatches []string
	// NodeBytesPerS is each node's throughput, by direction.
	NodeBytesPerS map[string]map[string]float64
}

// VM is one VM's part in a Result, over the time in which it ran and was measured.
type VM struct {
	Name, Node      string
	Seconds         float64
	Rate, BytesPerS float64
	// MeanMs is 0 if the tool gives no latency.
	MeanMs float64
	// RateCap is the blueprint's `rate`.
	RateCap float64
	// Errors counts those in warm-up too.
	Errors uint64
	// LateMs is how long after its due time it began.
	LateMs, ClockUncertaintyMs float64
	Stall                      Stall
	MemoryBytes                uint64
	// Contents is record.Result.Contents.
	Contents map[string]string
	Loads    []Load
	// Kernel is nil if the guest's samples cover too little of the time.
	Kernel *Kernel
}

// Stall is the longest time in which a VM, or one role of its disks, completed nothing.
type Stall struct {
	AtS, Seconds float64
	Role         string
	// Paused says that the guest's clock jumped by this long.
	Paused bool
}

// Load is what a job asked for, and what it got.
type Load struct {
	record.Load
	OpsPerS, ReadBytesPerS, WriteBytesPerS float64
	// Outstanding is the mean number of operations under way, by Little's law; 0 if not known.
	Outstanding float64
	// Passes is how often it had read its working set by the end, warm-up included.
	Passes float64
	// Written says that an earlier job had written all that it reads.
	Written bool
}

// Kernel is the mean of what a guest's kernel counted.
type Kernel struct {
	Seconds, BusyPercent, StealPercent float64
	Devices                            map[string]Device // by role
}

// Device is the disks of one role.
type Device struct{ ReadBytesPerS, WriteBytesPerS, Depth float64 }
