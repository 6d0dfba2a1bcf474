package agent

import (
	"testing"
	"time"

	"hcilab/internal/record"
)

func TestLiveRateBridgesBatchesButShowsAStall(t *testing.T) {
	l, start := newLive("vm-0"), time.Now()
	l.enter(0, record.Working)
	for second := range int64(8) {
		l.count(&record.Interval{Entry: "db", Direction: record.Transaction, StartMs: second * 1000, EndMs: (second + 1) * 1000, Ops: 25})
	}
	for _, c := range []struct {
		after time.Duration
		tps   float64
	}{{0, 25}, {9 * time.Second, 25}, {15 * time.Second, 0}} {
		if got := l.beat(start.Add(c.after)).TPS; got != c.tps {
			t.Errorf("after %s: %v TPS, want %v", c.after, got, c.tps)
		}
	}
}
