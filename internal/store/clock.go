package store

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// driftShare is how far two sound clocks may drift apart: one part in so many.
	driftShare = 5000
	// leastJump is the least disagreement between two estimates that counts as a Jump.
	leastJump = 10 * time.Millisecond
)

// Jump is a step of the store's time against this machine's. A forward one is
// time that this machine has missed, as a guest does while it is migrated.
type Jump struct {
	By, Uncertainty time.Duration
	// It came between From and To, on this machine's monotonic clock.
	From, To time.Time
}

// clock tracks the store's time from the Date header of its answers. It is
// tied to the monotonic clock, so a step in this machine's time cannot move it.
type clock struct {
	base time.Time // the monotonic origin; its wall reading is only a label
	// syncing admits one sync at a time.
	syncing chan struct{}

	mu    sync.Mutex
	known bool
	best  bounds
	// measured is when a sync last gave best; zero while that rests on one answer.
	measured time.Time
	// steady is when best was last seen to hold, and doubted when it has since been seen not to.
	steady, doubted time.Time
	// spread is the most by which the store's time has gone back, as it does between servers that disagree.
	spread time.Duration
	jumps  []Jump
}

// bounds holds the offset: the store's time minus base's wall time and the time since base.
type bounds struct{ low, high time.Duration }

func (b bounds) middle() time.Duration          { return b.low + b.radius() }
func (b bounds) radius() time.Duration          { return (b.high - b.low) / 2 }
func (b bounds) widened(d time.Duration) bounds { return bounds{b.low - d, b.high + d} }
func (b bounds) within(o bounds) bounds         { return bounds{max(b.low, o.low), min(b.high, o.high)} }
func (b bounds) meets(o bounds) bool            { return b.low <= o.high && o.low <= b.high }

// prober asks the store for its time, and gives what the answer proves.
type prober func(context.Context) (bounds, error)

func newClock() *clock { return &clock{base: time.Now(), syncing: make(chan struct{}, 1)} }

func (c *clock) local(t time.Time) time.Time { return c.base.Round(0).Add(t.Sub(c.base)) }

func (c *clock) estimate() (b bounds, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.best, c.known
}

func (c *clock) now() time.Time {
	b, _ := c.estimate()
	return c.local(time.Now()).Add(b.middle())
}

func (c *clock) jumped() []Jump {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.jumps)
}

// boundsOf is what one answer proves: its Date, in whole seconds, was read
// somewhere between sending and receiving.
func (c *clock) boundsOf(sent, received, date time.Time) bounds {
	return bounds{date.Sub(c.local(received)), date.Add(time.Second).Sub(c.local(sent))}
}

// begin takes one answer's word, if there is no other yet.
func (c *clock) begin(seen bounds) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known {
		c.best, c.known = seen, true
	}
}

// drifted is where the offset can be by now without a jump. The caller holds mu.
func (c *clock) drifted() bounds {
	if c.measured.IsZero() {
		return c.best
	}
	return c.best.widened(time.Since(c.measured) / driftShare)
}

// doubts reports whether an answer is further out than slack, and so calls for a sync. It moves nothing.
func (c *clock) doubts(seen bounds, slack time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := !seen.meets(c.drifted().widened(slack))
	if out && c.doubted.IsZero() {
		c.doubted = time.Now()
	}
	return out
}

// check looks for missed time with one probe, sent just before the Date header
// should tick. If that has ticked already, it syncs.
func (c *clock) check(ctx context.Context, probe prober) error {
	c.mu.Lock()
	// The radius is about a round trip, for which the probe needs room.
	limit := c.drifted().high + leastJump + c.spread + min(2*c.best.radius(), time.Second/10) + leastJump/2
	c.mu.Unlock()
	if err := c.awaitTick(ctx, limit); err != nil {
		return err
	}
	sent := time.Now()
	seen, err := probe(ctx)
	if err != nil {
		return err
	}
	if seen.high > limit+leastJump {
		if c.doubts(seen, leastJump) {
			return c.sync(ctx, probe)
		}
		return nil // a slow answer proves nothing
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.doubted.IsZero() {
		c.steady = sent
	}
	return nil
}

// awaitTick waits until the store's time would reach a whole second, if the offset were this.
func (c *clock) awaitTick(ctx context.Context, offset time.Duration) error {
	return Sleep(ctx, time.Second-time.Duration(c.local(time.Now()).Add(offset).Nanosecond()))
}

// sync makes a fresh estimate. One that contradicts the last stands only if it is the second to do so.
func (c *clock) sync(ctx context.Context, probe prober) error {
	select {
	case c.syncing <- struct{}{}:
		defer func() { <-c.syncing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		began := time.Now()
		fresh, err := c.measure(ctx, probe)
		if err != nil || c.adopt(fresh, began) {
			return err
		}
	}
}

// adopt takes in an estimate that was begun at some time, unless it needs a second one.
func (c *clock) adopt(fresh bounds, began time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, by, steady := c.drifted(), fresh.middle()-c.best.middle(), began
	switch {
	case c.measured.IsZero():
	case fresh.meets(old):
		// A vague estimate must not blur a sharp one, or a jump could hide in it.
		if fresh.high > old.high+leastJump {
			steady = c.steady
		}
		fresh = fresh.within(old)
	case fresh.meets(old.widened(leastJump + c.spread)):
	case c.doubted.IsZero() || c.doubted.After(began):
		if c.doubted.IsZero() {
			c.doubted = time.Now()
		}
		return false
	default:
		c.jumps = append(c.jumps, Jump{By: by, Uncertainty: old.radius() + fresh.radius(), From: c.steady, To: c.doubted})
		if -by < time.Second {
			c.spread = max(c.spread, -by)
		}
	}
	c.best, c.known, c.measured, c.steady, c.doubted = fresh, true, time.Now(), steady, time.Time{}
	return true
}

// measure finds the moment at which the Date header ticks. Each round aims up to
// four probes at the next tick and leaves a fifth of the range.
func (c *clock) measure(ctx context.Context, probe prober) (bounds, error) {
	const rounds, parts = 4, 5
	b, err := probe(ctx)
	if err != nil {
		return b, err
	}
	trip := b.high - b.low - time.Second
	for range rounds {
		round := b
		for k := time.Duration(1); k < parts; k++ {
			guess := round.high - k*(round.high-round.low)/parts
			if guess <= b.low || guess >= b.high {
				continue
			}
			if err := c.awaitTick(ctx, guess+trip/2); err != nil {
				return b, err
			}
			seen, err := probe(ctx)
			if err != nil {
				return b, err
			}
			trip = min(trip, seen.high-seen.low-time.Second)
			if !b.meets(seen) {
				// The store's servers disagree, or we were paused: own up to the gap.
				return bounds{min(b.low, seen.high), max(b.high, seen.low)}, nil
			}
			b = b.within(seen)
		}
		if b.high-b.low <= 2*trip {
			break
		}
	}
	return b, nil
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
