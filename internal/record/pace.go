package record

// Pace is the schedule that one job keeps on one role of a VM's disks.
type Pace struct {
	Job  string `json:"job,omitempty"`
	Role string `json:"role,omitempty"`
	// Copies are the parts that keep the schedule apart, such as one for each disk, in the order of Interval.Copies.
	Copies []Copy `json:"copies"`
	// Random says that the number of operations due in a second is left to chance.
	Random bool `json:"random,omitempty"`
	// Loose says that it may fall behind by design: it thinks, waits for another job, or runs out of work.
	Loose bool `json:"loose,omitempty"`
	// Pooled says that a worker goes on past a slow operation, until all of its depth is taken.
	Pooled bool `json:"pooled,omitempty"`
	// HoldsTicks says that the tool does not tick while a worker is stalled.
	HoldsTicks bool `json:"holds_ticks,omitempty"`
	// FromDue says that the tool's own latencies already run from when each operation was due.
	FromDue bool `json:"from_due,omitempty"`
}

// Copy is some workers, each with an even share of the rates.
type Copy struct {
	Workers int `json:"workers"`
	// Depth is how many operations each can have outstanding.
	Depth int    `json:"depth"`
	Rates []Rate `json:"rates"`
}

// Rate is a target for each second, in operations or else in bytes. With no direction it covers them all.
type Rate struct {
	Direction string  `json:"dir,omitempty"`
	Ops       float64 `json:"ops,omitempty"`
	Bytes     float64 `json:"bytes,omitempty"`
}
