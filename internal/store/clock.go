package store

import (
	"context"
	"sync"
	"time"
)

// clock tracks the store's time from the Date header of its answers. It is
// tied to the monotonic clock, so a step in this machine's time cannot move it.
type clock struct {
	mu    sync.Mutex
	base  time.Time // the monotonic origin; its wall reading is only a label
	known bool
	best  bounds
}

// bounds holds the offset: the store's time minus base's wall time and the time since base.
type bounds struct{ low, high time.Duration }

func (b bounds) middle() time.Duration { return b.low + (b.high-b.low)/2 }

func newClock() *clock { return &clock{base: time.Now()} }

func (c *clock) local(t time.Time) time.Time { return c.base.Round(0).Add(t.Sub(c.base)) }

func (c *clock) estimate() (b bounds, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.best, c.known
}

func (c *clock) set(b bounds) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.best, c.known = b, true
}

func (c *clock) now() time.Time {
	b, _ := c.estimate()
	return c.local(time.Now()).Add(b.middle())
}

// boundsOf is what one answer proves: its Date, in whole seconds, was read
// somewhere between sending and receiving.
func (c *clock) boundsOf(sent, received, date time.Time) bounds {
	return bounds{date.Sub(c.local(received)), date.Add(time.Second).Sub(c.local(sent))}
}

// observe takes an answer's word only when the estimate is missing or far out,
// as after a pause. The slack allows for stores whose Date is cached or rounded.
func (c *clock) observe(seen bounds) {
	const slack = 2 * time.Second
	if b, known := c.estimate(); !known || b.high < seen.low-slack || b.low > seen.high+slack {
		c.set(seen)
	}
}

// sync finds the moment at which the Date header ticks. Each round aims up to
// four probes at the next tick and leaves a fifth of the range.
func (c *clock) sync(ctx context.Context, probe func(context.Context) (bounds, error)) error {
	const rounds, parts = 4, 5
	b, err := probe(ctx)
	if err != nil {
		return err
	}
	trip := b.high - b.low - time.Second
	for range rounds {
		round := b
		for k := time.Duration(1); k < parts; k++ {
			guess := round.high - k*(round.high-round.low)/parts
			if guess <= b.low || guess >= b.high {
				continue
			}
			arrival := c.local(time.Now()).Add(guess + trip/2)
			if err := Sleep(ctx, time.Second-time.Duration(arrival.Nanosecond())); err != nil {
				return err
			}
			seen, err := probe(ctx)
			if err != nil {
				return err
			}
			trip = min(trip, seen.high-seen.low-time.Second)
			b = bounds{max(b.low, seen.low), min(b.high, seen.high)}
			if b.low > b.high {
				// The store's servers disagree, or we were paused: own up to the gap.
				c.set(bounds{b.high, b.low})
				return nil
			}
		}
		if b.high-b.low <= 2*trip {
			break
		}
	}
	c.set(b)
	return nil
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
