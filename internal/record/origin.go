package record

import "time"

// Origin is what a tool's output says around a Total. It serves output that
// comes without a series, and a run does not store it.
type Origin struct {
	// Path is where it was read, and Host the server, in output that covers several.
	Path, Host string
	// Turn tells apart totals of one name that a VM ran one after another.
	Turn string
	// Began is when the work did, or zero. Only times of the same Clock can be compared.
	Began time.Time
	Clock string
	// Percentiles are the tool's own, in nanoseconds by percent.
	Percentiles map[float64]float64
	// MayHaveWaited says that the latencies are service times, of a paced load that may have fallen behind.
	MayHaveWaited bool
	// FromDue says that they are response times, which include any such wait.
	FromDue bool
	// Flushes is the job's calls of fsync and its kin.
	Flushes *Total
	// Together has the histogram of all its name's directions, from a tool that does not divide it. One of them carries it.
	Together *Total
	// Notes says what a reader must know of the figures.
	Notes []string
}

// Values of Origin.Clock, beside the name of a time zone.
const (
	UnixClock = "unix"
	TimeOfDay = "time of day"
)
