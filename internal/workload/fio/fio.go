// Package fio runs fio job files and reads fio's output.
package fio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// The files that a run leaves, beside any logs that the job asks for.
const (
	jobName     = "job.fio"
	outputName  = "fio.json" // the final dump, untouched
	noticesName = "messages.txt"
)

// Tool is fio.
type Tool struct{}

// New returns the tool.
func New() workload.Tool { return Tool{} }

// Check says whether fio is installed.
func (Tool) Check() error {
	if _, err := exec.LookPath("fio"); err != nil {
		return errors.New("fio is not installed; use an image from scripts/build-image")
	}
	return nil
}

// Prepare starts fio, lets it lay out files and set up its workers, and holds
// each worker just before its first I/O.
func (Tool) Prepare(ctx context.Context, spec workload.Spec) (workload.Job, error) {
	b, err := build(spec)
	if err != nil {
		return nil, err
	}
	if err := b.makeFolders(); err != nil {
		return nil, err
	}
	r := &run{builder: b, ctx: ctx, dumps: make(chan *dump, 16)}
	// startdelay counts from fio's launch, and wait_for starts workers later, so
	// such a file cannot be launched early.
	if slices.ContainsFunc(b.jobs, (*job).waits) {
		b.note("fio was launched at the start and not before it, because of startdelay or wait_for")
		if err = b.layOut(ctx); err == nil {
			err = r.write()
		}
	} else {
		err = r.launchHeld()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// run is one fio process.
type run struct {
	*builder
	ctx  context.Context
	text string // the job file

	cmd     *exec.Cmd
	release *os.File // a line for each held worker lets it go
	held    int
	// restoreStatus undoes idleStatus.
	restoreStatus func()
	// dumps has nil for a torn one. It is closed, with exit and the last dump's text set, when fio has ended.
	dumps chan *dump
	last  []byte
	exit  error
	said  process.Tail
}

func (r *run) write() error {
	r.text = render(r.jobs)
	return os.WriteFile(filepath.Join(r.spec.RawDir, jobName), []byte(r.text), 0o644)
}

// hold is run by each worker: it reports on descriptor 3 and waits on 4. If the
// agent has gone, the read fails and the worker ends without any I/O.
const hold = "echo >&3 && read go <&4"

// prerunFailed is said for a user's own exec_prerun, since fio ends that worker in silence.
const prerunFailed = "exec_prerun failed"

func (r *run) launchHeld() error {
	for _, j := range r.jobs {
		if j.stage > 0 {
			continue
		}
		command := hold
		if own, ok := j.lookup("exec_prerun"); ok {
			command = "(" + own + ") >&2 || ! echo " + prerunFailed + " >&2 && " + hold
		}
		j.options = j.with("exec_prerun", command)
		r.held += j.workers()
	}
	ready, theirReady, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = ready.Close() }()
	theirRelease, release, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirReady.Close())
	}
	r.release = release
	if err = r.write(); err == nil {
		err = r.launch(theirReady, theirRelease)
	}
	if err := errors.Join(err, theirReady.Close(), theirRelease.Close()); err != nil {
		return err
	}
	arrived := make(chan error, 1)
	go func() {
		_, err := io.ReadFull(ready, make([]byte, r.held))
		arrived <- err
	}()
	// A worker that fails to set up never arrives, while the others wait on.
	for check := time.Tick(time.Second); ; {
		select {
		case err := <-arrived:
			if err == nil {
				r.restoreStatus = idleStatus(r.cmd.Process.Pid)
				return nil
			}
		case <-r.dumps:
			continue
		case <-check:
			if !r.setUpFailed() {
				continue
			}
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
		_ = r.Close() // so that all it has to say is there
		return r.said.Explain("fio", errors.New("the job could not start"))
	}
}

// setUpFailed looks for the line with which fio reports a worker's end.
func (r *run) setUpFailed() bool {
	said := r.said.String()
	return strings.Contains(said, "fio: pid=") || strings.Contains(said, "failed to start") || strings.Contains(said, prerunFailed)
}

func (r *run) launch(extra ...*os.File) error {
	cmd := process.Command(r.ctx, "fio", "--output-format=json+", "--status-interval=1", "--eta=never", jobName)
	cmd.Dir, cmd.ExtraFiles, cmd.Stderr = r.spec.RawDir, extra, &r.said
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.cmd = cmd
	go func() {
		defer close(r.dumps)
		r.exit = errors.Join(r.split(stdout), cmd.Wait())
	}()
	return nil
}

// split parts fio's standard output into dumps and notices.
func (r *run) split(stdout io.Reader) error {
	in := bufio.NewReaderSize(stdout, 64<<10)
	var s scanner
	var document []byte
	for {
		line, err := in.ReadBytes('\n')
		if string(line) == "{\n" {
			if document, err = readDump(in, append(document[:0], line...)); err == nil {
				r.dumps <- s.status(document)
				r.last, document = document, r.last
			}
		} else if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 && !bytes.Contains(line, []byte(".prerun.txt")) {
			fmt.Fprintf(&r.said, "%s\n", line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readDump adds the rest of a dump to its beginning. It goes from brace to brace, since a dump has a line for each bin.
func readDump(in *bufio.Reader, document []byte) ([]byte, error) {
	for !bytes.HasSuffix(document, []byte("\n}")) {
		piece, err := in.ReadSlice('}')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		document = append(document, piece...)
	}
	return append(document, '\n'), nil
}

// Run releases the workers and records until fio ends.
func (r *run) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	released := time.Now()
	var err error
	if r.cmd == nil {
		err = r.launch()
	} else {
		err = r.letGo()
	}
	out := record.Outcome{AsRun: map[string]string{r.spec.Entry.Workload.File: r.text}, Notes: r.notes, Loads: r.loads(), Paces: r.paces(), Ramp: r.ramp + r.firstDelay()}
	if err != nil {
		return out, r.said.Explain("fio", err)
	}
	defer context.AfterFunc(ctx, r.interrupt)()

	series := newReducer(rec, r.steadyJobs(), released.Add(out.Ramp))
	turns := turns{}
	r.follow(ctx, series, turns, released.Add(r.spec.Duration))
	final := decode(r.last)
	if final != nil {
		r.settle(turns, final, series.began)
		series.add(final, turns.of(r.jobs).to)
	}
	out.Began, out.Ended = series.began, series.since
	if final != nil {
		r.addTotals(&out, final)
		series.ops += r.addSearches(&out, rec, final, turns, released)
		r.addTurns(&out, rec, turns)
	}
	if err := r.keep(); err != nil {
		return out, err
	}
	switch {
	case ctx.Err() != nil:
		return out, nil
	case r.exit != nil:
		return out, r.said.Explain("fio", r.exit)
	case final == nil:
		return out, r.said.Explain("fio", errors.New("its final output is missing or damaged"))
	case series.ops == 0:
		return out, r.said.Explain("fio", errors.New("it completed no I/O"))
	}
	return out, r.checkVerified(final)
}

// addTotals also gives the depth for each worker at which latency_target ended, as the mean over the jobs that have one.
func (r *run) addTotals(out *record.Outcome, final *dump) {
	out.Version = final.Version
	var depth, n float64
	for _, stats := range final.Jobs {
		if j := r.job(stats.Name); j != nil && !j.diskless() {
			out.Totals = append(out.Totals, stats.totals(j.role())...)
			if j.on("latency_target") {
				depth, n = depth+stats.Depth, n+1
			}
		}
	}
	if n > 0 {
		out.Values = map[string]float64{"latency_depth": depth / n}
	}
}

// exitWithin is how long fio takes to end after its last dump, with much to spare on all but the slowest guests.
const exitWithin = 500 * time.Millisecond

// follow records each dump but the last, until fio has ended. A dump waits for the next, since only then is it known not
// to be the last. One from well before the load's due end waits only briefly, so that a stall cannot hold the record back.
func (r *run) follow(ctx context.Context, series *reducer, turns turns, due time.Time) {
	var waiting *dump
	var timeout <-chan time.Time
	for {
		var next *dump
		select {
		case d, running := <-r.dumps:
			if next = d; !running {
				return
			}
		case <-timeout:
			if ctx.Err() != nil {
				continue // fio has been told to end
			}
		}
		if waiting != nil {
			series.add(waiting, time.UnixMilli(waiting.TimestampMs))
		}
		// A dump that a notice has torn loses nothing: the next one is cumulative.
		if waiting, timeout = next, nil; next != nil {
			series.begin(next)
			turns.observe(next)
			if due.Sub(time.UnixMilli(next.TimestampMs)) > 2*exitWithin {
				timeout = time.After(exitWithin)
			}
		}
	}
}

// keep stores the final dump and fio's notices as the raw output.
func (r *run) keep() error {
	var errs []error
	for name, data := range map[string][]byte{outputName: r.last, noticesName: []byte(r.said.String())} {
		if len(data) > 0 {
			errs = append(errs, os.WriteFile(filepath.Join(r.spec.RawDir, name), data, 0o644))
		}
	}
	for _, j := range r.jobs {
		path := filepath.Join(r.spec.RawDir, j.name+".prerun.txt")
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			errs = append(errs, os.Remove(path))
		}
	}
	return errors.Join(errs...)
}

// interrupt asks fio to stop and write its totals, and kills it if it will not.
func (r *run) interrupt() {
	_ = r.cmd.Process.Signal(syscall.SIGINT)
	time.AfterFunc(process.Grace, func() { _ = r.cmd.Process.Kill() })
}

// Close makes sure that fio is gone. Workers that are still held do no I/O.
func (r *run) Close() error {
	if r.release != nil {
		_ = r.release.Close()
	}
	if r.cmd != nil {
		_ = r.cmd.Process.Kill()
		for range r.dumps {
		}
	}
	return nil
}
