// Package workloadtest holds what the tests of tools and layouts share.
package workloadtest

import (
	"context"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails checks that there is an error, and that it says each of these.
func Fails(t testing.TB, err error, says ...string) {
	t.Helper()
	for _, words := range says {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got the error %v, want one that says %q", err, words)
		}
	}
}

// Near checks that got is within a share of want.
func Near(t testing.TB, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*math.Abs(want)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// Folder makes a temporary folder with these files, which every user can enter.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	Must(t, os.Chmod(folder, 0o755))
	Must(t, os.Chmod(filepath.Dir(folder), 0o755))
	for name, text := range files {
		Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o755))
	}
	return folder
}

// Read gives a file's text.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(data)
}

// Recorder keeps a job's series in memory.
type Recorder struct {
	Start time.Time
	// OnLine, if set, is called for each line as it arrives.
	OnLine func(record.Line)

	mu        sync.Mutex
	Intervals []record.Interval
	Events    []record.Event
	Metrics   []record.Metric
}

// Ms counts from Start.
func (r *Recorder) Ms(t time.Time) int64 { return t.Sub(r.Start).Milliseconds() }

// Record sorts a line by its kind.
func (r *Recorder) Record(line record.Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case line.Interval != nil:
		r.Intervals = append(r.Intervals, *line.Interval)
	case line.Event != nil:
		r.Events = append(r.Events, *line.Event)
	case line.Metric != nil:
		r.Metrics = append(r.Metrics, *line.Metric)
	}
	if r.OnLine != nil {
		r.OnLine(line)
	}
}

// Run prepares, runs and closes one job as the agent does, in new raw and state folders where spec has none.
func (r *Recorder) Run(ctx context.Context, t testing.TB, tool workload.Tool, spec workload.Spec) (record.Outcome, error) {
	t.Helper()
	for _, folder := range []*string{&spec.RawDir, &spec.StateDir} {
		if *folder == "" {
			*folder = t.TempDir()
		}
	}
	job, err := tool.Prepare(t.Context(), spec)
	if err != nil {
		return record.Outcome{}, err
	}
	defer func() { Must(t, job.Close()) }()
	r.Start = time.Now()
	return job.Run(ctx, r)
}

// Ops is the sum over the intervals.
func (r *Recorder) Ops() (ops uint64) {
	for _, i := range r.Intervals {
		ops += i.Ops
	}
	return ops
}

// Main runs a package's tests with more of them at once than there are CPUs, since they mostly wait.
func Main(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

// Slow marks a test that needs real programs and real seconds. It runs beside others, and not at all with -short.
func Slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs real programs and real seconds")
	}
	t.Parallel()
}
