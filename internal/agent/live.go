package agent

import (
	"sync"
	"time"

	"hcilab/internal/record"
)

// live is what the VM is doing now, for heartbeats and exporters.
type live struct {
	mu  sync.Mutex
	now record.Heartbeat
	// recent is each entry's work since the last heartbeat, and shown the work behind its present rate.
	recent, shown     map[string]*tally
	filled, fillTotal int64
}

type tally struct {
	startMs, endMs           int64
	ops, transactions, bytes uint64
	// until is when its rate stops standing for the present.
	until time.Time
}

func newLive(vm string) *live {
	return &live{now: record.Heartbeat{VM: vm, State: record.Preparing}, recent: map[string]*tally{}, shown: map[string]*tally{}}
}

func (l *live) current() record.Heartbeat {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.now
}

func (l *live) enter(step int, state string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.now = record.Heartbeat{VM: l.now.VM, Step: step, State: state}
	l.filled, l.fillTotal = 0, 0
	clear(l.recent)
	clear(l.shown)
}

func (l *live) state(state string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.now.State = state
}

// filling says how much a prefill will write.
func (l *live) filling(bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fillTotal = bytes
}

func (l *live) count(iv *record.Interval) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.recent[iv.Entry]
	if t == nil {
		t = &tally{startMs: iv.StartMs, endMs: iv.EndMs}
		l.recent[iv.Entry] = t
	}
	t.startMs, t.endMs = min(t.startMs, iv.StartMs), max(t.endMs, iv.EndMs)
	if iv.Direction == record.Transaction {
		t.transactions += iv.Ops
	} else {
		t.ops += iv.Ops
	}
	t.bytes += iv.Bytes
	l.filled += int64(iv.Bytes)
}

// beat turns the latest work into rates. A slow pgbench hands its log over in
// batches, so a rate stands for half as long again as the time that it covers.
func (l *live) beat(at time.Time) record.Heartbeat {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.now = record.Heartbeat{VM: l.now.VM, At: at.UTC(), Step: l.now.Step, State: l.now.State}
	for entry, t := range l.recent {
		t.until, l.shown[entry] = at.Add(time.Duration(t.endMs-t.startMs)*time.Millisecond*3/2), t
	}
	for _, t := range l.shown {
		if at.After(t.until) || l.now.State != record.Working {
			continue
		}
		seconds := float64(max(t.endMs-t.startMs, 1)) / 1000
		l.now.IOPS += float64(t.ops) / seconds
		l.now.TPS += float64(t.transactions) / seconds
		l.now.BytesPerS += float64(t.bytes) / seconds
	}
	if l.fillTotal > 0 {
		l.now.Progress = min(float64(l.filled)/float64(l.fillTotal), 1)
	}
	clear(l.recent)
	return l.now
}
