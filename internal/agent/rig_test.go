package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hcilab/internal/agent"
	"hcilab/internal/agent/guest"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
)

// rig is a fleet and its store in memory. On synctest's clock it plays minutes of trouble at once, with the default timeouts.
type rig struct {
	*testing.T
	run   *record.Run
	began time.Time
	dir   string
	// trouble may delay or fail a VM's call, and prepare may do so to its tool.
	trouble func(ctx context.Context, vm string, write bool) error
	prepare func(ctx context.Context, spec workload.Spec) error

	agents sync.WaitGroup
	mu     sync.Mutex
	data   map[string][]byte
	stored map[string]time.Time
	errs   map[string]error
	// paused is what each VM's clock has missed, and found is what it has learnt of that.
	paused, found map[string][]store.Jump
}

func step(seconds float64, actions ...plan.Action) plan.Step {
	return plan.Step{Phase: "p", DurationS: seconds, Actions: actions, Run: []plan.Entry{{Name: "load", Group: "vm", Active: 3, Workload: plan.Workload{Tool: "steady"}}}}
}

func newRig(t *testing.T, steps ...plan.Step) *rig {
	r := &rig{
		T: t, began: time.Now(), dir: t.TempDir(), data: map[string][]byte{}, stored: map[string]time.Time{}, errs: map[string]error{},
		paused: map[string][]store.Jump{}, found: map[string][]store.Jump{},
		trouble: func(context.Context, string, bool) error { return nil },
		prepare: func(context.Context, workload.Spec) error { return nil },
	}
	r.run = &record.Run{Store: store.Sub(link{r, ""}, record.RunFolder("r")), Plan: &plan.Plan{
		Format: plan.Format, RunID: "r", FleetID: "f", Steps: steps, Nodes: []string{"n"}, Timeouts: plan.Timeouts{ArrivalS: 1200, SilenceS: 180},
		Groups: map[string]plan.Group{"vm": {Count: 3, Nodes: []int{0}, Disks: []plan.Disk{{Role: "data", Target: 1, SizeBytes: 1}}}},
	}}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start() {
	p := r.run.Plan
	text, err := json.Marshal(p)
	r.must(err)
	for _, vm := range p.VMs() {
		dir := filepath.Join(r.dir, vm.Name)
		r.must(store.Dir(dir).Put(r.Context(), "0-1", []byte{0}))
		r.agents.Go(func() {
			err := agent.Run(r.Context(), agent.Options{
				Plan: p, PlanJSON: text, VM: vm, Store: link{r, vm.Name}, Machine: guest.Machine{DiskDir: dir}, StateDir: dir,
				Tools: map[string]workload.Tool{"steady": steady{r: r}}, Log: log.New(io.Discard, "", 0),
				Publish: func(context.Context, *record.Run, *record.Status) error { return nil },
			})
			r.mu.Lock()
			defer r.mu.Unlock()
			r.errs[vm.Name] = err
		})
	}
}

// wait gives the run's status once the agents have ended, which they must within so long of the rig's making.
func (r *rig) wait(within time.Duration) *record.Status {
	r.Helper()
	ended := make(chan struct{})
	go func() { r.agents.Wait(); close(ended) }()
	select {
	case <-ended:
	case <-time.After(within - time.Since(r.began)):
		r.Fatalf("the agents had not ended after %s", within)
	}
	status, err := r.run.Status(r.Context())
	r.must(err)
	return status
}

// touch stands for a request that a VM's disk has completed.
func (r *rig) touch(vm string) error {
	return os.Chtimes(filepath.Join(r.dir, vm, "0-1"), time.Now(), time.Now())
}

func (r *rig) lines(step int, vm string) (all []record.Line) {
	attempts, err := r.run.Attempts(r.Context(), step, vm)
	r.must(err)
	for _, a := range attempts {
		r.must(r.run.Lines(r.Context(), a, func(line record.Line) { all = append(all, line) }))
	}
	return all
}

// link is one VM's way to the store, or with no VM the test's own.
type link struct {
	*rig
	vm string
}

func (l link) call(ctx context.Context, write bool, do func() error) error {
	if l.vm != "" {
		if err := l.trouble(ctx, l.vm, write); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return do()
}

func (l link) Put(ctx context.Context, key string, data []byte) error {
	return l.call(ctx, true, func() error {
		l.data[key], l.stored[key] = data, time.Now()
		return nil
	})
}

func (l link) Get(ctx context.Context, key string) (data []byte, err error) {
	err = l.call(ctx, false, func() error {
		if data = l.data[key]; data == nil {
			return fmt.Errorf("%s: %w", key, store.ErrNotFound)
		}
		return nil
	})
	return data, err
}

func (l link) List(ctx context.Context, folder string) (objects []store.Object, err error) {
	err = l.call(ctx, false, func() error {
		for _, key := range slices.Sorted(maps.Keys(l.data)) {
			if strings.HasPrefix(key, folder) {
				objects = append(objects, store.Object{Key: key, Modified: l.stored[key]})
			}
		}
		return nil
	})
	return objects, err
}

func (link) Folders(context.Context, string) ([]string, error) { return nil, os.ErrInvalid }
func (link) Uncertainty() time.Duration                        { return time.Millisecond }
func (link) Sync(context.Context) error                        { return nil }
func (link) Sharpen(context.Context) error                     { return nil }

func (l link) Check(ctx context.Context) error {
	return l.call(ctx, false, func() error {
		l.found[l.vm] = l.paused[l.vm]
		return nil
	})
}

func (l link) Jumps() []store.Jump {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.found[l.vm]
}

func (l link) Now() time.Time {
	now := time.Now()
	for _, jump := range l.Jumps() {
		now = now.Add(jump.By)
	}
	return now
}

// steady is a tool that completes one operation a second.
type steady struct {
	r    *rig
	spec workload.Spec
}

func (s steady) Prepare(ctx context.Context, spec workload.Spec) (workload.Job, error) {
	return steady{s.r, spec}, s.r.prepare(ctx, spec)
}

func (steady) Parse(string) ([]record.Total, error) { return nil, workload.ErrForeign }
func (steady) Close() error                         { return nil }

func (s steady) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	for range s.spec.Duration / time.Second {
		from := rec.Ms(time.Now())
		if store.Sleep(ctx, time.Second) == nil {
			rec.Record(record.Line{Interval: &record.Interval{Direction: record.Read, StartMs: from, EndMs: rec.Ms(time.Now()), Ops: 1}})
		}
	}
	return record.Outcome{}, nil
}
