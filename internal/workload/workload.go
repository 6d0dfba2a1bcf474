// Package workload is the interface between the agent and a benchmark tool.
package workload

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// Tool is one benchmark program. An agent keeps one value of it for a whole
// run. If that value is an io.Closer, the agent closes it at the run's end and
// before it changes a layout; it must be usable again afterwards.
type Tool interface {
	// Prepare does all that must not be measured, such as loading a database,
	// and returns a job that can begin within milliseconds. ctx outlives the job.
	Prepare(ctx context.Context, spec Spec) (Job, error)
	// Parse reads the output that the tool left on one VM: a file or a folder.
	// It returns ErrForeign, wrapped, if that is not this tool's output at all.
	Parse(path string) ([]record.Total, error)
}

// Checker is a Tool that an image may lack. The agent asks before the first step.
type Checker interface {
	Check() error
}

// Validator is a Tool that can tell from a spec alone, on any machine, that
// Prepare would refuse it. The volumes of that spec do not exist.
type Validator interface {
	Validate(spec Spec) error
}

// Prober is a Tool that has further checks of such a spec in the guest, where its program is.
type Prober interface {
	Probe(ctx context.Context, spec Spec) error
}

// Prefiller is a Tool that can write every block of a spec's volumes, which are raw disks.
type Prefiller interface {
	Prefill(ctx context.Context, spec Spec, p plan.Prefill) (Job, error)
}

// ErrForeign says that a file is not the output of the tool that was asked.
var ErrForeign = errors.New("not this tool's output")

// Job is a prepared load.
type Job interface {
	// Run starts the load at once and returns when it has ended. Cancelling ctx
	// ends it early and cleanly, which is not an error. An error carries the
	// tool's own message, and comes with as much of the outcome as is known.
	Run(ctx context.Context, rec Recorder) (record.Outcome, error)
	// Close frees the job, whether or not it ran.
	Close() error
}

// Recorder takes a job's series. It is safe for concurrent use and never blocks on the store.
type Recorder interface {
	// Record stores a line, and fills in its entry's name.
	Record(line record.Line)
	// Ms converts a guest time to milliseconds from the step's start.
	Ms(t time.Time) int64
}

// Spec is one entry of one step on one VM.
type Spec struct {
	RunID string
	VM    plan.VM
	Entry plan.Entry
	// CPUs is how many the VM will have, in a spec that is only checked.
	CPUs int
	// Vars are the params and sweep values, and Files the blueprint's files.
	Vars  map[string]string
	Files map[string]string
	// Volumes is what a workload may use, by role name and then by index.
	Volumes []Volume
	// Duration is how long to run, warm-up included; 0 means until the work is done.
	Duration time.Duration
	// Warmup is the part of Duration that reports will leave out.
	Warmup time.Duration
	// Attempt counts this VM's boots within the step, from 1. In a later attempt
	// Duration is what is left of the step, and the disks are as they were left.
	Attempt int
	// Shelf is this VM's own folder in the run's part of the bucket, for what a
	// tool must find again when its disks cannot be trusted. Calls go straight
	// to the store and can fail.
	Shelf store.Store
	// Seed differs for each run, VM, step, attempt and entry.
	Seed uint64
	// RawDir is an empty folder on the boot disk. Its files are uploaded as the
	// tool's raw output. StateDir, the tool's own, lasts across steps, reboots
	// and the runs of a kept fleet.
	RawDir   string
	StateDir string
	// Exporters says that the operator turned the Prometheus exporters on.
	Exporters bool
}

// Volume is a raw disk, a RAID volume or a mounted filesystem.
type Volume struct {
	Role  string
	Index int
	// Path is a block device (a plain file in tests) or, if Mounted, a folder.
	Path      string
	Mounted   bool
	SizeBytes int64
}

// CPUCount is how many CPUs the VM has.
func (s Spec) CPUCount() int { return cmp.Or(s.CPUs, runtime.NumCPU()) }

// Role gives the volumes of one role.
func (s Spec) Role(role string) []Volume {
	return slices.DeleteFunc(slices.Clone(s.Volumes), func(v Volume) bool { return v.Role != role })
}
