// Package here is what a local lab uses of this machine: processes, ports and files.
// The processes outlive the command that starts them, so each is recorded in a
// file, and is found again only if it is provably the same process.
package here

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"hcilab/internal/platform/retry"
)

// Polling is how anything on this machine is waited for.
var Polling = retry.Every(50 * time.Millisecond)

// Process identifies one process for ever. A pid alone is reused, after a reboot above all.
type Process struct {
	PID     int    `json:"pid"`
	Started uint64 `json:"started"` // clock ticks since boot
	Boot    string `json:"boot"`
}

// identify describes the process that has a pid now, and says whether it still runs.
func identify(pid int) (p Process, running bool, err error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return p, false, err
	}
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return p, false, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return p, false, err
	}
	// The main thread turns zombie first, while the others still hold files and ports.
	running = stat.State != "Z" || stat.NumThreads > 1
	return Process{PID: pid, Started: stat.Starttime, Boot: strings.TrimSpace(string(boot))}, running, nil
}

func (p Process) Alive() bool {
	now, running, err := identify(p.PID)
	return err == nil && running && now == p
}

// Stat is the kernel's account of the process, if it is alive.
func (p Process) Stat() (stat procfs.ProcStat, alive bool) {
	proc, err := procfs.NewProc(p.PID)
	if err == nil {
		stat, err = proc.Stat()
	}
	return stat, err == nil && p.Alive()
}

// Launch starts cmd in a session of its own, with its output in a log, and records it.
func Launch(cmd *exec.Cmd, logPath, recordPath string) (Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return Process{}, err
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return Process{}, err
	}
	p, _, err := identify(cmd.Process.Pid)
	if err == nil {
		err = WriteJSON(recordPath, p)
	}
	if err != nil {
		err = errors.Join(err, cmd.Process.Kill())
	}
	go func() { _ = cmd.Wait() }() // reaps it, should the caller live that long
	return p, err
}

// Recorded reads a record. Without one it gives a process that is not alive.
func Recorded(path string) (Process, error) { return ReadJSONOr(path, Process{}) }

// Terminate ends a recorded process, by force after the grace, and removes the
// record. With no grace the process gets no chance to tidy up.
func Terminate(ctx context.Context, recordPath string, grace time.Duration) error {
	p, err := Recorded(recordPath)
	if err != nil || p.PID == 0 {
		return err
	}
	// The handle is a pidfd. Taken before the check, it cannot pass to a successor.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	for _, step := range []struct {
		signal syscall.Signal
		wait   time.Duration
	}{{syscall.SIGTERM, grace}, {syscall.SIGKILL, 2 * time.Minute}} {
		if !p.Alive() {
			break
		}
		if step.wait == 0 {
			continue
		}
		if err := handle.Signal(step.signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("stopping process %d: %w", p.PID, err)
		}
		if Polling.For(step.wait).Until(ctx, func() (bool, error) { return !p.Alive(), nil }) != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if p.Alive() {
		return fmt.Errorf("process %d survived SIGKILL; it may be stuck on a disk", p.PID)
	}
	return os.Remove(recordPath)
}

// Freeze stops a recorded process where it stands. Its sockets stay open, so its peers hear nothing.
func Freeze(recordPath string) error {
	p, err := Recorded(recordPath)
	if err != nil || p.PID == 0 {
		return err
	}
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !p.Alive() {
		return nil
	}
	return handle.Signal(syscall.SIGSTOP)
}

// PlainEnv is the environment without the variables that carry a store's key, or would lead Ceph's programs to another cluster.
func PlainEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return slices.ContainsFunc([]string{"HCILAB_", "TF_VAR_", "AWS_", "CEPH_"}, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
	})
}
