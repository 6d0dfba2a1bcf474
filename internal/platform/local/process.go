// Package local runs a lab on this machine: a SeaweedFS store and QEMU guests.
// The processes outlive the command that starts them, so each is recorded in a
// file, and is found again only if it is provably the same process.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"hcilab/internal/durable"
)

const poll = 50 * time.Millisecond

// process identifies one process for ever. A pid alone is reused, after a reboot above all.
type process struct {
	PID     int    `json:"pid"`
	Started uint64 `json:"started"` // clock ticks since boot
	Boot    string `json:"boot"`
}

// identify describes the process that has a pid now, and says whether it still runs.
func identify(pid int) (p process, running bool, err error) {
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
	return process{PID: pid, Started: stat.Starttime, Boot: strings.TrimSpace(string(boot))}, running, nil
}

func (p process) alive() bool {
	now, running, err := identify(p.PID)
	return err == nil && running && now == p
}

// launch starts cmd in a session of its own, with its output in a log, and records it.
func launch(cmd *exec.Cmd, logPath, recordPath string) (process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return process{}, err
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return process{}, err
	}
	p, _, err := identify(cmd.Process.Pid)
	if err == nil {
		err = writeJSON(recordPath, p)
	}
	if err != nil {
		err = errors.Join(err, cmd.Process.Kill())
	}
	go func() { _ = cmd.Wait() }() // reaps it, should the caller live that long
	return p, err
}

// recorded reads a record. Without one it gives a process that is not alive.
func recorded(path string) (process, error) {
	p, err := readJSON[process](path)
	if errors.Is(err, fs.ErrNotExist) {
		return process{}, nil
	}
	return p, err
}

// terminate ends a recorded process, by force after the grace, and removes the
// record. With no grace the process gets no chance to tidy up.
func terminate(ctx context.Context, recordPath string, grace time.Duration) error {
	p, err := recorded(recordPath)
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
		if !p.alive() {
			break
		}
		if step.wait == 0 {
			continue
		}
		if err := handle.Signal(step.signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("stopping process %d: %w", p.PID, err)
		}
		for end := time.Now().Add(step.wait); p.alive() && time.Now().Before(end); {
			if err := sleep(ctx, poll); err != nil {
				return err
			}
		}
	}
	if p.alive() {
		return fmt.Errorf("process %d survived SIGKILL; it may be stuck on a disk", p.PID)
	}
	return os.Remove(recordPath)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

func readJSON[T any](path string) (T, error) {
	var v T
	data, err := os.ReadFile(path)
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return v, nil
}

// writeJSON writes a file that only its owner can read. A power cut leaves it whole or absent.
func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(path, append(data, '\n'))
}

// tail gives the last lines of a log, indented for an error message.
func tail(path string, lines int) string {
	data, err := os.ReadFile(path)
	text := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(string(data), "\r", ""), "?"))
	if err != nil || text == "" {
		return "  (empty)"
	}
	all := strings.Split(text, "\n")
	return "  " + strings.Join(all[max(0, len(all)-lines):], "\n  ")
}
