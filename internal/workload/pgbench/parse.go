package pgbench

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Parse reads a summary, a transaction log, or a folder that holds either or
// both for one run. The rate is the summary's, and percentiles need the logs.
func (*Tool) Parse(path string) ([]record.Total, error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(path, entry.Name())); err == nil && info.Mode().IsRegular() {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	var total record.Total
	var summary string
	unusable := workload.Foreign(path)
	logged := newLogs(path)
	for _, file := range files {
		err := logged.read(file)
		if errors.Is(err, workload.ErrForeign) {
			var found record.Total
			if found, err = readSummary(file); err == nil && summary != "" {
				return nil, fmt.Errorf("%s and %s are two pgbench runs; name each as a path of its own if they ran together", summary, file)
			} else if err == nil {
				total, summary = found, file
			}
		}
		if errors.Is(err, errAggregated) {
			unusable = err
		} else if err != nil && !errors.Is(err, workload.ErrForeign) {
			return nil, err
		}
	}
	switch {
	case len(logged.clients) == 0 && summary == "":
		return nil, unusable
	case len(logged.clients) == 0:
		return []record.Total{total}, nil
	case logged.Ops == 0:
		return nil, fmt.Errorf("%s: pgbench completed no transaction", path)
	case summary == "":
		return []record.Total{logged.alone()}, nil
	case logged.Ops != total.Ops:
		return nil, errUnmatched(summary, total.Ops, logged.Ops)
	}
	return []record.Total{logged.complete(total)}, nil
}

func errUnmatched(summary string, counted, logged uint64) error {
	return fmt.Errorf("%s counts %d transactions and the logs beside it hold %d: a log is missing, cut short or from another run; name the summary alone to do without percentiles", summary, counted, logged)
}

// alone gives the total of logs that have no summary.
func (l *logs) alone() record.Total {
	seconds := float64(max(l.lastUs-l.firstUs, 1)) / 1e6
	return l.complete(record.Total{Name: "pgbench", Direction: record.Transaction, Seconds: seconds,
		Ops: l.Ops, OpsPerS: float64(l.Ops) / seconds, Errors: l.Errors, Origin: record.Origin{Notes: skippedNote(l.skipped)}})
}

// complete adds what only the logs know to a total.
func (l *logs) complete(total record.Total) record.Total {
	total.MeanNs, total.MaxNs, total.Latency = l.sumNs/float64(l.Ops), float64(l.maxUs)*1000, &l.latency
	total.Origin.Began, total.Origin.Clock = time.UnixMicro(l.firstUs), record.UnixClock
	total.Origin.FromDue = total.Origin.FromDue || l.lagUs > 0
	return total
}

var (
	// A line of --aggregate-interval starts with a Unix time.
	aggregateLine = regexp.MustCompile(`^\d{10}( \d+){5,}$`)
	errAggregated = errors.New("this pgbench log was written with --aggregate-interval and holds no single transactions; name pgbench's summary, or log without that option")
)

// logs is the transaction logs of one run.
type logs struct {
	tally
	// first is their first file, or their folder.
	first   string
	clients map[int64]*client
}

func newLogs(first string) *logs { return &logs{first: first, clients: map[int64]*client{}} }

type client struct {
	file   string
	number int64
}

func (l *logs) read(file string) error {
	lines := 0
	err := workload.Lines(file, func(line []byte) error {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			return nil
		}
		t, ok := parseTransaction(line)
		switch {
		case lines == 0 && aggregateLine.Match(line):
			return errAggregated
		case lines == 0 && (!ok || t.endUs < 1e15): // six numbers, but no Unix time
			return workload.ErrForeign
		case !ok:
			return fmt.Errorf("pgbench's log is cut short or damaged at %q; remove that line to read the rest", line)
		}
		lines++
		c := l.clients[t.client]
		if c == nil {
			c = &client{file: file}
			l.clients[t.client] = c
		}
		if c.file != file || t.number <= c.number {
			return fmt.Errorf("client %d was already logged in %s, so these are two pgbench runs; name each as a path of its own if they ran together", t.client, c.file)
		}
		if c.number++; t.number != c.number {
			return fmt.Errorf("transaction %d of client %d is missing; a log that is sampled or has lost lines gives a wrong rate, so name pgbench's summary alone", c.number, t.client)
		}
		l.add(t)
		return nil
	})
	if err == nil && lines == 0 {
		return workload.ErrForeign
	}
	return err
}
