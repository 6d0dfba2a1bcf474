package pgbench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// fifo is a named pipe where pgbench expects one thread's log, so that the log reaches no disk.
type fifo struct {
	reader *os.File
	// keeper is a second writer: without it, reading would end before pgbench had opened the pipe.
	keeper *os.File
}

func newFIFO(path string) (*fifo, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	keeper, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	// A larger pipe keeps a pause in the agent from holding pgbench up. The usual size also works.
	_, _ = unix.FcntlInt(keeper.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	reader, err := os.Open(path)
	if err != nil {
		_ = keeper.Close()
		return nil, err
	}
	return &fifo{reader: reader, keeper: keeper}, nil
}

func (f *fifo) close() { _, _ = f.keeper.Close(), f.reader.Close() }

// series merges the threads' logs into one interval for each second. A thread
// writes its log in blocks of about 130 lines, so a second is recorded only
// when every thread has been seen to pass it.
type series struct {
	rec     workload.Recorder
	start   time.Time
	logs    []*fifo
	readers sync.WaitGroup

	mu      sync.Mutex
	seconds map[int64]*tally
	reached []int64 // by thread
	total   tally
	err     error
}

func fold(logs []*fifo, rec workload.Recorder, start time.Time) *series {
	s := &series{rec: rec, start: start, logs: logs, seconds: map[int64]*tally{}, reached: make([]int64, len(logs))}
	for thread, log := range logs {
		s.readers.Go(func() { s.read(thread, log.reader) })
	}
	return s
}

func (s *series) read(thread int, log io.Reader) {
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, 64<<10), 64<<10)
	lines.Split(wholeLines)
	var second int64
	var current tally
	var err error
	for start := s.start.UnixMicro(); lines.Scan(); {
		t, ok := parseTransaction(lines.Bytes())
		if !ok {
			err = fmt.Errorf("pgbench logged a line that is not a transaction: %q", lines.Text())
			break
		}
		if now := (t.endUs - start) / 1e6; now > second {
			s.pass(thread, second, &current, now, nil)
			second, current = now, tally{}
		}
		current.add(t)
	}
	s.pass(thread, second, &current, math.MaxInt64, errors.Join(err, lines.Err()))
	_, _ = io.Copy(io.Discard, log) // after an error, pgbench must not be left blocked
}

// wholeLines drops the half line that a killed pgbench leaves.
func wholeLines(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) }

// pass takes a thread's tally of one second, and records the seconds that are now complete.
func (s *series) pass(thread int, second int64, t *tally, next int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seconds[second] == nil {
		s.seconds[second] = &tally{}
	}
	s.seconds[second].merge(t)
	s.total.merge(t)
	s.reached[thread], s.err = next, errors.Join(s.err, err)
	slowest := slices.Min(s.reached)
	for _, second := range slices.Sorted(maps.Keys(s.seconds)) {
		if second >= slowest {
			break
		}
		s.record(second, s.seconds[second])
		delete(s.seconds, second)
	}
}

func (s *series) record(second int64, t *tally) {
	if t.Ops+t.Errors == 0 {
		return
	}
	// Connecting shortens the first second, and the end of the load the last.
	tick := s.rec.Ms(s.start.Add(time.Duration(second) * time.Second))
	from := max(tick, s.rec.Ms(s.began()))
	s.rec.Record(record.Line{Interval: &record.Interval{
		Direction: record.Transaction, StartMs: from, EndMs: max(min(tick+1000, s.rec.Ms(time.Now())), from+1),
		Ops: t.Ops, Errors: t.Errors, LatencySumNs: t.sumNs, LatencyMaxNs: uint64(t.maxUs) * 1000, Latency: &t.latency,
	}})
}

// began is when the first transaction started or, with a rate, was due.
func (s *series) began() time.Time {
	return s.start.Add(time.Duration(max(s.total.firstUs-s.start.UnixMicro(), 0)) * time.Microsecond)
}

// finish reads to the end once pgbench has exited, and gives the totals and the summed schedule lag.
func (s *series) finish() (*tally, time.Duration, error) {
	for _, log := range s.logs {
		_ = log.keeper.Close()
	}
	s.readers.Wait()
	return &s.total, time.Duration(s.total.lagUs) * time.Microsecond, s.err
}
