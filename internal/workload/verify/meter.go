package verify

import (
	"context"
	"sync"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/record/hist"
	"hcilab/internal/workload"
)

// meter turns the disks' operations into one interval for each second.
type meter struct {
	rec   workload.Recorder
	began time.Time
	stop  func()

	mu      sync.Mutex
	current record.Interval
	total   record.Total
}

func startMeter(rec workload.Recorder, role, direction string) *meter {
	m := &meter{rec: rec, began: time.Now(), total: record.Total{Name: "verify", Role: role, Direction: direction}}
	m.current = record.Interval{Role: role, Direction: direction, StartMs: rec.Ms(m.began), Latency: &hist.Histogram{}}
	m.stop = everySecond(func(context.Context) { m.flush() })
	return m
}

// everySecond calls do until stop is called, which cancels a call that is under way and waits for it.
func everySecond(do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				do(ctx)
			}
		}
	})
	return func() { cancel(); done.Wait() }
}

func (m *meter) add(bytes int, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := &m.current
	i.Ops, i.Bytes, i.LatencySumNs, i.LatencyMaxNs = i.Ops+1, i.Bytes+uint64(bytes), i.LatencySumNs+float64(took), max(i.LatencyMaxNs, uint64(took))
	i.Latency.Add(uint64(took), 1)
}

func (m *meter) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	done, t := m.current, &m.total
	done.EndMs = max(m.rec.Ms(time.Now()), done.StartMs+1)
	m.current = record.Interval{Role: done.Role, Direction: done.Direction, StartMs: done.EndMs, Latency: &hist.Histogram{}}
	if done.Ops > 0 {
		// Until finish, the rate and the mean hold sums.
		t.Ops, t.BytesPerS, t.MeanNs, t.MaxNs = t.Ops+done.Ops, t.BytesPerS+float64(done.Bytes), t.MeanNs+done.LatencySumNs, max(t.MaxNs, float64(done.LatencyMaxNs))
		m.rec.Record(record.Line{Interval: &done})
	}
}

// finish puts the span and the totals in an outcome.
func (m *meter) finish(outcome *record.Outcome) {
	m.stop()
	m.flush()
	outcome.Began, outcome.Ended = m.began, time.Now()
	if t := m.total; t.Ops > 0 {
		t.Seconds = outcome.Ended.Sub(m.began).Seconds()
		t.OpsPerS, t.BytesPerS, t.MeanNs = float64(t.Ops)/t.Seconds, t.BytesPerS/t.Seconds, t.MeanNs/float64(t.Ops)
		outcome.Totals = []record.Total{t}
	}
}
