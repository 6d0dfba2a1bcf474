package workload

import (
	"fmt"

	"hcilab/internal/record"
)

// MaxJobs is the most jobs or runs that are read from one output.
const MaxJobs = 20_000

// ErrTooManyJobs refuses more.
var ErrTooManyJobs = fmt.Errorf("it is past the limit of %d jobs or runs in one output", MaxJobs)

// Gatherer is a Tool that leaves several files of one run, which a shell's * names one by one.
type Gatherer interface {
	// Gather reads each run that has files among those given, by the first of them. It maps its others to nil.
	Gather(files []string) (map[string][]record.Total, error)
}
