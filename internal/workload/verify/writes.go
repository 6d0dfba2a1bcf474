package verify

import (
	"context"
	"sync/atomic"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
)

// runWrites checks what an earlier attempt left, writes until the step ends, and checks again.
func (j *job) runWrites(ctx context.Context, rec workload.Recorder) error {
	end := time.Now().Add(j.spec.Duration)
	next := make([]atomic.Uint64, len(j.disks))
	for i, n := range j.ledger.Acknowledged {
		next[i].Store(n)
	}
	if j.resumed {
		j.verified.AfterReboot = true
		// After a mismatch nothing more is written, which keeps the evidence.
		if err := j.check(ctx, next, true); err != nil || j.verified.Mismatched > 0 || time.Until(end) < time.Millisecond {
			return err
		}
	}
	mark := func(ctx context.Context) {
		j.ledger.AtMs = rec.Ms(time.Now())
		for i := range next {
			j.ledger.Acknowledged[i] = next[i].Load()
		}
		j.trySave(ctx)
	}
	stopMarking := everySecond(mark)
	m := startMeter(rec, j.spec.Entry.Workload.Disks, record.Write)
	writing, stop := context.WithDeadline(ctx, end)
	defer stop()
	err := j.eachDisk(func(i int, d *disk) error {
		defer stop() // one disk's error ends the others
		return j.write(writing, d, &next[i], m)
	})
	m.finish(&j.outcome)
	stopMarking()
	if mark(ctx); err != nil {
		return err
	}
	return j.check(ctx, next, false)
}

// write keeps one write outstanding, so that a write that is found vouches for all before it.
func (j *job) write(ctx context.Context, d *disk, next *atomic.Uint64, m *meter) error {
	var gap time.Duration
	if rate := j.spec.Entry.Rate; rate > 0 {
		gap = time.Duration(float64(len(j.disks)) / rate * float64(time.Second))
	}
	// The first write is always made: it replaces one that a crash may have torn.
	for due, first := time.Now(), true; first || ctx.Err() == nil; first = false {
		number := next.Load()
		s := d.stamp(d.place(number))
		s.number, s.ms = number, uint64(m.rec.Ms(time.Now()))
		s.fill(d.buffer[:blockBytes])
		if err := d.transfer(record.Write, d.buffer[:blockBytes], d.place(number), m); err != nil {
			return err
		}
		next.Add(1)
		// What came due in a stall is sent after it, as an application's would be.
		due = due.Add(gap)
		if wait := time.Until(due); wait > 0 {
			_ = store.Sleep(ctx, wait)
		}
	}
	return nil
}

// check wants each block to hold the last acknowledged write to it. After a
// crash, next is only the watermark: check moves it past the last write found.
func (j *job) check(ctx context.Context, next []atomic.Uint64, crashed bool) error {
	return j.eachDisk(func(i int, d *disk) error {
		blocks, watermark := d.regionBlocks(), next[i].Load()
		numbers, kinds := make([]uint64, blocks), make([]string, blocks)
		acknowledged, lastMs := watermark, j.ledger.AtMs
		if err := d.sweep(ctx, record.Read, blocks, nil, func(block uint64, data []byte) {
			s, kind := inspect(data, d.stamp(block))
			if numbers[block], kinds[block] = s.number, kind; crashed && kind == "" && s.number >= acknowledged {
				acknowledged, lastMs = s.number+1, int64(s.ms)
			}
		}); err != nil {
			return err
		}
		for number := acknowledged - min(acknowledged, blocks); number < acknowledged; number++ {
			block := d.place(number)
			switch kind := kinds[block]; {
			case crashed && kind == corrupt && block == d.place(acknowledged):
				// The write that was under way may be torn. It was never acknowledged.
			case kind == "" && numbers[block] != number:
				j.judge(d, block, lost)
			default:
				j.judge(d, block, kind)
			}
		}
		next[i].Store(acknowledged)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.verified.UncheckedWrites += acknowledged - watermark
		j.verified.UncheckedMs = max(j.verified.UncheckedMs, lastMs-j.ledger.AtMs)
		return nil
	})
}
