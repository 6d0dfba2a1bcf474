package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload/process"
)

// patience bounds every wait. It is far beyond what a test needs, even on a busy machine.
const patience = 8 * time.Minute

// agentProgram builds hcilab-agent into Go's build cache.
var agentProgram = sync.OnceValues(func() (string, error) {
	_, file, _, _ := runtime.Caller(0)
	cmd := exec.Command("go", "tool", "-n", "hcilab-agent")
	cmd.Dir = filepath.Dir(file)
	out, err := process.OutputOf(cmd)
	if err != nil {
		return "", fmt.Errorf("building the agent: %w", err)
	}
	return strings.TrimSpace(out), nil
})

// Agent is the path of that program.
func Agent(t testing.TB) string {
	t.Helper()
	program, err := agentProgram()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// Lab is a fleet of agents that run as processes, with files for disks.
type Lab struct {
	// Config is what agents started from now on are given.
	Config store.Config
	// Run reads the run, always straight from the store.
	Run *record.Run
	// Env adds to the environment of agents started from now on.
	Env []string

	t      testing.TB
	dir    string
	root   store.Store
	first  *plan.Plan // as in user-data
	agents map[string]*process.Child
}

// Run runs a whole plan, and fails the test unless the run is complete.
func Run(t testing.TB, p *plan.Plan) (*Lab, *record.Status) {
	t.Helper()
	lab := NewLab(t, p)
	lab.Start()
	status := lab.Wait()
	if status.State != record.Complete {
		t.Fatalf("the run is %s: %+v", status.State, status.Failures)
	}
	return lab, status
}

// NewLab makes the disks of a fleet, and starts nothing but the store.
func NewLab(t testing.TB, p *plan.Plan) *Lab {
	t.Helper()
	return NewLabOn(t, p, Store(t))
}

// NewLabOn is NewLab with a store of the caller's.
func NewLabOn(t testing.TB, p *plan.Plan, config store.Config) *Lab {
	t.Helper()
	l := &Lab{t: t, Config: config, dir: t.TempDir(), agents: map[string]*process.Child{}}
	// PostgreSQL does not run as root, and must reach its folders.
	l.check(os.Chmod(filepath.Dir(l.dir), 0o755))
	s3, err := store.NewS3(l.Config)
	l.check(err)
	l.root, l.first = s3, p
	l.Run = &record.Run{Store: store.Sub(s3, record.RunFolder(p.RunID)), Plan: p}
	for _, vm := range p.VMs() {
		l.check(os.MkdirAll(filepath.Join(l.dir, vm.Name, "disks"), 0o755))
		for _, d := range p.Groups[vm.Group].Disks {
			l.check(os.WriteFile(l.Disk(vm.Name, d), nil, 0o644))
			l.check(os.Truncate(l.Disk(vm.Name, d), d.SizeBytes))
		}
	}
	t.Cleanup(func() {
		for vm := range l.agents {
			l.Kill(vm)
			if t.Failed() {
				t.Logf("%s said:\n%s", vm, l.Log(vm))
			}
		}
	})
	return l
}

func (l *Lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// Disk is the file of one of a VM's disks. Before Start, a test may put a link to a loop device there.
func (l *Lab) Disk(vm string, d plan.Disk) string {
	return filepath.Join(l.dir, vm, "disks", fmt.Sprintf("%d-%d", d.Bus, d.Target))
}

// StateDir is what stands for a VM's boot disk.
func (l *Lab) StateDir(vm string) string { return filepath.Join(l.dir, vm, "state") }

// Start starts the named VMs' agents, or all of them.
func (l *Lab) Start(vms ...string) {
	l.t.Helper()
	program := Agent(l.t)
	if len(vms) == 0 {
		for _, vm := range l.Run.Plan.VMs() {
			vms = append(vms, vm.Name)
		}
	}
	for _, vm := range vms {
		dir := filepath.Join(l.dir, vm)
		for name, v := range map[string]any{"plan.json": l.first, "store.json": l.Config} {
			data, err := json.Marshal(v)
			l.check(err)
			l.check(os.WriteFile(filepath.Join(dir, name), data, 0o600))
		}
		console, err := os.OpenFile(filepath.Join(dir, "console"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		l.check(err)
		cmd := exec.Command(program, "--plan", "plan.json", "--store", "store.json", "--name", vm, "--state", "state", "--disk-dir", "disks")
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = dir, console, console, append(os.Environ(), l.Env...)
		agent, err := process.Start(cmd)
		l.check(errors.Join(err, console.Close()))
		l.agents[vm] = agent
	}
}

// Hold gives every VM the file that makes the fleet call for hcilab before its first step.
func (l *Lab) Hold() {
	l.t.Helper()
	for _, vm := range l.first.VMs() {
		l.check(os.WriteFile(filepath.Join(l.dir, vm.Name, "hold"), nil, 0o644))
	}
}

// Answer plays hcilab: it waits for the fleet's call before a step, and lets the step start.
func (l *Lab) Answer(step int) {
	l.t.Helper()
	l.Await(record.CallKey(step))
	l.check(store.PutJSON(l.t.Context(), l.Run.Store, record.AnswerKey(step), struct{}{}))
}

// PID is the process id of a VM's agent.
func (l *Lab) PID(vm string) int { return l.agents[vm].Process.Pid }

// HandOver gives a kept fleet its next run, which the lab reads from then on.
func (l *Lab) HandOver(p *plan.Plan) {
	l.t.Helper()
	l.Run = &record.Run{Store: store.Sub(l.root, record.RunFolder(p.RunID)), Plan: p}
	l.check(store.PutJSON(l.t.Context(), l.Run.Store, record.PlanKey, p))
	l.check(store.PutJSON(l.t.Context(), l.root, record.NextRunKey(p.FleetID), record.NextRun{RunID: p.RunID}))
}

// Signal sends a signal to a VM's agent.
func (l *Lab) Signal(vm string, sig syscall.Signal) { _ = l.agents[vm].Process.Signal(sig) }

// Kill ends a VM's agent as a power cut would.
func (l *Lab) Kill(vm string) {
	l.Signal(vm, syscall.SIGKILL)
	<-l.agents[vm].Done
}

// Log is what a VM's agent has written to its console.
func (l *Lab) Log(vm string) string {
	data, _ := os.ReadFile(filepath.Join(l.dir, vm, "console"))
	return string(data)
}

// ExitCode waits for a VM's agent to end.
func (l *Lab) ExitCode(vm string) int {
	l.t.Helper()
	select {
	case <-l.agents[vm].Done:
	case <-time.After(patience):
		l.t.Fatalf("%s did not end", vm)
	}
	return l.agents[vm].ProcessState.ExitCode()
}

// Wait waits for every started agent to end, and gives the run's status.
func (l *Lab) Wait() *record.Status {
	l.t.Helper()
	for vm := range l.agents {
		l.ExitCode(vm)
	}
	status, err := l.Run.Status(l.t.Context())
	l.check(err)
	return status
}

// Await waits until the run has a key, or anything under a folder.
func (l *Lab) Await(key string) {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	defer cancel()
	for {
		objects, _ := l.Run.Store.List(ctx, key[:strings.LastIndex(key, "/")+1])
		if slices.ContainsFunc(objects, func(o store.Object) bool { return strings.HasPrefix(o.Key, key) }) {
			return
		}
		if store.Sleep(ctx, 200*time.Millisecond) != nil {
			l.t.Fatalf("nothing arrived at %s", key)
		}
	}
}

// Step reads what a VM stored in a step: its result, if it has one, and its series.
func (l *Lab) Step(step int, vm string) (result *record.Result, lines []record.Line) {
	l.t.Helper()
	attempts, err := l.Run.Attempts(l.t.Context(), step, vm)
	l.check(err)
	for _, a := range attempts {
		result = a.Result
		l.check(l.Run.Lines(l.t.Context(), a, func(line record.Line) { lines = append(lines, line) }))
	}
	return result, lines
}
