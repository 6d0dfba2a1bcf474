package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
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
	// sleep aims a probe.
	sleep func(context.Context, time.Duration) error
	// syncing admits one sync at a time, and guards trip, which is the quickest since the last one began.
	syncing *semaphore.Weighted
	trip    time.Duration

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

// trip is how long the answer took that gave these bounds.
func (b bounds) trip() time.Duration { return b.high - b.low - time.Second }

// prober asks the store for its time, and gives what the answer proves.
type prober func(context.Context) (bounds, error)

func newClock() *clock {
	return &clock{base: time.Now(), sleep: SleepExactly, syncing: semaphore.NewWeighted(1)}
}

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
	if err := Sleep(ctx, time.Until(c.nextTick(limit))); err != nil {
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

// nextTick is when the store's time would reach a whole second, if the offset were this.
func (c *clock) nextTick(offset time.Duration) time.Time {
	now := time.Now()
	return now.Add(time.Second - time.Duration(c.local(now).Add(offset).Nanosecond()))
}

// sync makes a fresh estimate. One that contradicts the last stands only if it is the second to do so.
func (c *clock) sync(ctx context.Context, probe prober) error {
	if c.syncing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.syncing.Release(1)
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

// measure finds the moment at which the Date header ticks, to within a few round trips.
func (c *clock) measure(ctx context.Context, probe prober) (bounds, error) {
	const rounds = 4
	b, err := probe(ctx)
	if err != nil {
		return b, err
	}
	c.trip = b.trip()
	for range rounds {
		var sound bool
		if b, sound, err = c.narrow(ctx, probe, b); !sound || b.radius() <= c.trip {
			break
		}
	}
	return b, err
}

// sharpen narrows the estimate that a sync has just made, for a few more ticks. That is worth most
// where a fleet has synced at once, since all its probes then queue at the same ticks.
func (c *clock) sharpen(ctx context.Context, probe prober) error {
	const rounds = 5
	for range rounds {
		if done, err := c.sharpenOnce(ctx, probe); done || err != nil {
			return err
		}
	}
	return nil
}

func (c *clock) sharpenOnce(ctx context.Context, probe prober) (done bool, err error) {
	// fine is a radius that makes no difference to when a fleet starts.
	const fine = 200 * time.Microsecond
	if c.syncing.Acquire(ctx, 1) != nil {
		return true, context.Cause(ctx)
	}
	defer c.syncing.Release(1)
	b, _ := c.estimate()
	b, sound, err := c.narrow(ctx, probe, b)
	c.mu.Lock()
	defer c.mu.Unlock()
	if sound { // a check finds out what is wrong otherwise
		c.best = b
	}
	return !sound || b.radius() <= max(c.trip*2/3, fine), err
}

// narrow aims up to four probes at the next tick, until one has seen it, and so leaves a fifth of the range.
// The range is not sound if an answer contradicts it.
func (c *clock) narrow(ctx context.Context, probe prober, b bounds) (_ bounds, sound bool, err error) {
	const parts = 5
	part := (b.high - b.low) / parts
	guess := b.high - part
	for at := c.nextTick(guess + c.trip/2); guess > b.low+part/2; guess, at = guess-part, at.Add(part) {
		if err := c.sleep(ctx, time.Until(at)); err != nil {
			return b, false, err
		}
		seen, err := probe(ctx)
		if err != nil {
			return b, false, err
		}
		c.trip = min(c.trip, seen.trip())
		if !b.meets(seen) {
			// The store's servers disagree, or we were paused: own up to the gap.
			return bounds{min(b.low, seen.high), max(b.high, seen.low)}, false, nil
		}
		// An answer from before the tick puts the top of the range near its guess, and one from after it a second higher.
		if b = b.within(seen); seen.high > guess+time.Second/2 {
			break
		}
	}
	return b, true, nil
}
