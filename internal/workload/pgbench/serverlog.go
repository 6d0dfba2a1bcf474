package pgbench

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// logLimit bounds the copy of the server's log, which has a line for each failed transaction.
const logLimit = 4 << 20

// serverLog takes the server's standard error, and hands its lines to the jobs that are running.
type serverLog struct {
	tail     process.Tail
	mu       sync.Mutex
	partial  []byte
	watchers map[*watcher]bool
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, p...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	for line := range bytes.Lines(l.partial[:end]) {
		for w := range l.watchers {
			w.see(string(line))
		}
	}
	l.partial = append(l.partial[:0], l.partial[end:]...)
	return l.tail.Write(p)
}

// watch copies the log to a file and records checkpoints, until stop is called.
func (l *serverLog) watch(file io.Writer, rec workload.Recorder) (stop func() (checkpoints int)) {
	w := &watcher{file: file, rec: rec}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers[w] = true
	return func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.watchers, w)
		w.finish("still running when the load ended")
		return w.checkpoints
	}
}

type watcher struct {
	file        io.Writer
	written     int
	rec         workload.Recorder
	current     *record.Event
	checkpoints int
}

func (w *watcher) see(line string) {
	if w.written < logLimit {
		n, _ := io.WriteString(w.file, line)
		w.written += n
	}
	if _, cause, ok := strings.Cut(line, "LOG:  checkpoint starting: "); ok {
		w.current = &record.Event{Kind: record.Checkpoint, StartMs: w.rec.Ms(time.Now()), Text: strings.TrimSpace(cause)}
	} else if _, account, ok := strings.Cut(line, "LOG:  checkpoint complete: "); ok {
		wrote, _, _ := strings.Cut(account, ";")
		w.finish(strings.TrimSpace(wrote))
	}
}

func (w *watcher) finish(how string) {
	if event := w.current; event != nil {
		event.EndMs, event.Text = w.rec.Ms(time.Now()), event.Text+": "+how
		w.rec.Record(record.Line{Event: event})
		w.current = nil
		w.checkpoints++
	}
}
