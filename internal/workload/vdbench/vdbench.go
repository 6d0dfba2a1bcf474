// Package vdbench runs the user's own copy of vdbench, and reads its output.
package vdbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// Tool runs the vdbench at Program.
type Tool struct{ Program string }

// New gives the tool for the image's vdbench.
func New() workload.Tool { return Tool{Program: "/opt/vdbench/vdbench"} }

// Check says whether vdbench is installed.
func (t Tool) Check() error {
	if _, err := exec.LookPath(t.Program); err != nil {
		return errors.New("this image has no vdbench, which hcilab may not ship; download its zip from Oracle and build an image with `scripts/build-image --vdbench ZIP --vdbench-checksum SUM`")
	}
	return nil
}

// Validate refuses a parameter file that Prepare would.
func (Tool) Validate(spec workload.Spec) error {
	_, err := newRewrite(spec)
	return err
}

// Files in the work folder.
const (
	parmName    = "job.vdb"
	monitorName = "monitor"
	readyName   = "ready"
	gateName    = "gate"
)

// gateScript is vdbench's startcmd, which it runs once its JVMs are up and
// waits for before its first run. It ends when the agent closes the pipe.
const gateScript = "exec <" + gateName + "\n: >" + readyName + "\nread -r go\nexit 0\n"

const poll = 100 * time.Millisecond

// Prepare lays out any files, starts vdbench, and returns when that waits at the gate.
func (t Tool) Prepare(ctx context.Context, spec workload.Spec) (workload.Job, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	r, err := newRewrite(spec)
	if err != nil {
		return nil, err
	}
	j := &job{tool: t, rewrite: r}
	// Not the state folder: vdbench's parameters cannot hold every path.
	if j.folder, err = os.MkdirTemp("", "hcilab-vdbench-"); err != nil {
		return nil, err
	}
	if err := j.prepare(ctx); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func (j *job) prepare(ctx context.Context) (err error) {
	format, load := j.format, j.statements
	if format != nil {
		j.note("The files were formatted before the step.")
		if err := j.start(format, filepath.Join(j.folder, "format")); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-j.child.Done:
		}
		if j.child.Exit != nil {
			return j.said.Explain("vdbench", j.child.Exit)
		}
	}
	gate := filepath.Join(j.folder, gateName)
	if err := errors.Join(syscall.Mkfifo(gate, 0o600), os.WriteFile(gate+".sh", []byte(gateScript), 0o600)); err != nil {
		return err
	}
	if j.gate, err = os.OpenFile(gate, os.O_RDWR, 0); err != nil {
		return err
	}
	j.outcome = record.Outcome{AsRun: map[string]string{j.spec.Entry.Workload.File: render(load)}, Notes: j.notes, Ramp: j.ramp}
	// The agent's two parameters go last among the general ones, so that its monitor wins.
	general := slices.IndexFunc(load, func(s statement) bool { return opens[s.kind()] != nil })
	control := []statement{{{"monitor", monitorName}}, {{"startcmd", `"sh ` + gateName + `.sh"`}}}
	if err := j.start(slices.Concat(load[:general], control, load[general:]), j.spec.RawDir); err != nil {
		return err
	}
	for !exists(filepath.Join(j.folder, readyName)) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-j.child.Done:
			return j.said.Explain("vdbench", errors.Join(errors.New("it ended before its first run"), j.child.Exit))
		case <-time.After(poll):
		}
	}
	j.outcome.Version = version(j.spec.RawDir)
	return nil
}

func (j *job) start(statements []statement, output string) error {
	if err := os.WriteFile(filepath.Join(j.folder, parmName), []byte(render(statements)), 0o600); err != nil {
		return err
	}
	output, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	args := []string{"-f", parmName, "-o", output}
	if j.jvms != "" {
		args = append(args, "-m", j.jvms)
	}
	cmd := process.Command(context.Background(), j.tool.Program, args...)
	// In UTC, the time of day on each row says when it was written.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.folder, append(os.Environ(), "TZ=UTC", "LC_ALL=C"), &j.said, &j.said
	if j.child, err = process.Start(cmd); err != nil {
		return fmt.Errorf("vdbench: %w", err)
	}
	return nil
}

var versionLine = regexp.MustCompile(`Vdbench distribution: (\S+)`)

func version(output string) string {
	log, _ := os.ReadFile(filepath.Join(output, "logfile.html"))
	if m := versionLine.FindSubmatch(log); m != nil {
		return string(m[1])
	}
	return ""
}
