package figure

// Source is a set of things that a tool reports, and that figures are made from.
type Source uint

// The sources.
const (
	IO           Source = 1 << iota // reads, writes and their bytes
	Transactions                    // of a database
	OtherOps                        // operations that are neither
	Percentiles                     // a histogram of latencies
	Flushes                         // the times of fsync and its kin
	Depth                           // the concurrency asked for
	WorkingSet                      // the span that random reads cover
	Checks                          // what was found on reading back
	Metrics                         // figures under names of its own
)

// Gives reports whether a tool that reports these can have the figure.
func (s Source) Gives(f Figure) bool { return s&f.Needs == f.Needs }
