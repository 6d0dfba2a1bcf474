package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// slack lets a script that keeps its own time finish before it is told to.
const slack = 5 * time.Second

type job struct {
	spec    workload.Spec
	folder  string
	argv    []string
	env     []string
	outcome record.Outcome
}

func (j *job) Close() error { return os.RemoveAll(j.folder) }

// Run runs the script until it exits, or is told to by SIGTERM.
func (j *job) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	name, timed := j.spec.Entry.Workload.File, ctx
	if j.spec.Duration > 0 {
		var cancel func()
		timed, cancel = context.WithTimeout(ctx, j.spec.Duration+slack)
		defer cancel()
	}
	cmd := process.Command(timed, j.argv[0], j.argv[1:]...)
	// A shell's background jobs ignore SIGINT.
	cmd.Cancel = func() error { return process.Signal(cmd, syscall.SIGTERM) }
	cmd.Dir, cmd.Env = j.folder, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.spec.StateDir, "LANG=C.UTF-8"}, j.env...)

	reports := newReader(rec)
	var said process.Tail
	stdout, err := newStream(filepath.Join(j.spec.RawDir, "stdout.txt"), func(line []byte) {
		if !reports.take(line) {
			_, _ = said.Write(line)
		}
	})
	if err != nil {
		return j.outcome, err
	}
	stderr, err := newStream(filepath.Join(j.spec.RawDir, "stderr.txt"), func(line []byte) { _, _ = said.Write(line) })
	if err != nil {
		return j.outcome, errors.Join(err, stdout.finish())
	}
	cmd.Stdout, cmd.Stderr = stdout.input, stderr.input
	if err = cmd.Start(); err == nil {
		err = cmd.Wait()
		_ = process.Signal(cmd, syscall.SIGKILL) // whatever it left in the background
	}
	expired := timed.Err() != nil
	streamErr := errors.Join(stdout.finish(), stderr.finish())
	j.outcome.Totals = reports.totals.list()
	switch prepare := j.spec.Entry.Workload.Prepare; {
	case ctx.Err() != nil || (expired && !prepare):
		err = nil
	case expired:
		err = fmt.Errorf("%s had not finished after %s; lengthen the step's duration, or leave it out", name, j.spec.Duration)
	case err != nil:
		err = said.Explain(name, err)
	}
	if reports.err != nil {
		err = errors.Join(err, fmt.Errorf("%s: %w", name, reports.err))
	}
	return j.outcome, errors.Join(err, streamErr, reports.save(filepath.Join(j.spec.RawDir, workName)))
}
