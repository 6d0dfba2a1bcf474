package vdbench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// job is a vdbench that waits at its gate.
type job struct {
	*rewrite
	tool    Tool
	folder  string
	gate    *os.File
	outcome record.Outcome

	child *process.Child
	said  process.Tail
}

// Run opens the gate, and follows flatfile.html as vdbench writes it.
func (j *job) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	file, err := os.Open(filepath.Join(j.spec.RawDir, flatName))
	if err != nil {
		return j.outcome, err
	}
	defer func() { _ = file.Close() }()
	_ = j.gate.Close()
	s := series{rec: rec, role: j.role(), lines: bufio.NewReader(file), seen: map[string]int{}}
	// Asked in this way, vdbench closes the run at its next interval, with its average and histogram.
	ask := func() { _ = os.WriteFile(filepath.Join(j.folder, monitorName), []byte("end_vdbench\n"), 0o600) }
	go func() { _ = j.child.Await(ctx, ask) }()
	for running := true; running; {
		select {
		case <-j.child.Done:
			running = false
		case <-time.After(5 * poll):
		}
		if err := s.follow(); err != nil {
			return j.outcome, fmt.Errorf("%s: %w", flatName, err)
		}
		j.outcome.Began, j.outcome.Ended = s.began, s.ended
	}
	j.outcome.Loads = s.loads
	j.outcome.Totals, err = j.tool.Parse(j.spec.RawDir)
	for i := range j.outcome.Totals {
		j.outcome.Totals[i].Role = s.role
	}
	switch {
	case ctx.Err() != nil:
		err = nil
	case j.child.Exit != nil:
		err = j.said.Explain("vdbench", j.child.Exit)
	}
	return j.outcome, err
}

// Close ends vdbench and its JVMs, if they are still there.
func (j *job) Close() error {
	j.child.Kill()
	_ = j.gate.Close()
	return os.RemoveAll(j.folder)
}

// series turns the rows of a growing flatfile into intervals.
type series struct {
	rec     workload.Recorder
	role    string
	lines   *bufio.Reader
	partial string
	flat    flatReader

	// job is the current run's name, numbered from the second run of one definition.
	job                    string
	seen                   map[string]int
	runStart, began, ended time.Time
	loads                  []record.Load
}

func (s *series) follow() error {
	for {
		more, err := s.lines.ReadString('\n')
		if s.partial += more; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r, err := s.flat.read(s.partial)
		if s.partial = ""; err != nil {
			return err
		}
		switch {
		case r == nil || preparing(r.run):
		case r.average:
			s.describe(r)
		default:
			s.record(r)
		}
	}
}

// describe says what a run asked for, from its closing average.
func (s *series) describe(r *row) {
	l := record.Load{Job: s.job, Role: s.role, Stage: len(s.loads), Paced: r.pace() > 0, RateOps: r.pace()}
	for _, f := range r.flows {
		l.Reads, l.Writes = l.Reads || f.direction == record.Read, l.Writes || f.direction == record.Write
	}
	s.loads = append(s.loads, l)
}

func (s *series) record(r *row) {
	if r.first == 1 {
		s.job = r.run
		if s.seen[r.run]++; s.seen[r.run] > 1 {
			s.job += fmt.Sprintf("#%d", s.seen[r.run])
		}
		// Intervals end on the clock's whole seconds, and the row follows within the next.
		now := time.Now()
		age := (now.Sub(now.Truncate(day)) - r.clock.Truncate(time.Second) + day) % day
		if s.runStart = now.Add(-age - time.Second); s.runStart.Before(s.ended) {
			s.runStart = s.ended
		}
		if s.began.IsZero() {
			s.began = s.runStart
		}
	}
	s.ended = s.runStart.Add(time.Duration(r.first) * time.Second)
	for _, f := range r.flows {
		ops := math.Round(f.ops)
		interval := &record.Interval{Job: s.job, Role: s.role, Direction: f.direction, StartMs: s.rec.Ms(s.ended) - 1000, EndMs: s.rec.Ms(s.ended),
			Ops: uint64(ops), Bytes: uint64(math.Round(f.bytes)), LatencySumNs: f.meanMs * 1e6 * ops}
		if len(r.flows) == 1 {
			interval.LatencyMaxNs = uint64(r.maxMs * 1e6)
		} else {
			interval.TickMaxNs = uint64(r.maxMs * 1e6)
		}
		s.rec.Record(record.Line{Interval: interval})
	}
}
