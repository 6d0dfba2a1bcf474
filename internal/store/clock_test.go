package store

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// dated is a store whose time is ahead by an offset, which drifts.
type dated struct {
	*clock
	offset   time.Duration
	driftPPM time.Duration
	trip     func() time.Duration
	// also is added to the next answers, one each.
	also []time.Duration
}

func newDated(t *testing.T) *dated {
	d := &dated{clock: newClock(), offset: time.Hour + 337*time.Millisecond, trip: func() time.Duration { return time.Millisecond }}
	d.sleep = Sleep
	d.must(t, d.sync)
	return d
}

func (d *dated) truth() time.Time {
	return time.Now().Add(d.offset + time.Since(d.base)*d.driftPPM/1e6)
}

func (d *dated) probe(context.Context) (bounds, error) {
	sent := time.Now()
	time.Sleep(d.trip() / 2)
	date := d.truth()
	if len(d.also) > 0 {
		date, d.also = date.Add(d.also[0]), d.also[1:]
	}
	time.Sleep(d.trip() / 2)
	return d.boundsOf(sent, time.Now(), date.Truncate(time.Second)), nil
}

func (d *dated) must(t *testing.T, do func(context.Context, prober) error) {
	t.Helper()
	if err := do(t.Context(), d.probe); err != nil {
		t.Fatal(err)
	}
}

// keep does for some minutes what an agent does.
func (d *dated) keep(t *testing.T, minutes int) {
	for range minutes {
		for range 19 {
			time.Sleep(2500 * time.Millisecond)
			d.must(t, d.check)
		}
		d.must(t, d.sync)
		d.must(t, d.sharpen)
	}
}

func TestAPauseIsMeasuredAndPlaced(t *testing.T) {
	for _, pause := range []time.Duration{40 * time.Millisecond, 300 * time.Millisecond, time.Second, 45 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			d := newDated(t)
			d.keep(t, 1)
			time.Sleep(30 * time.Second)
			d.must(t, d.check)
			time.Sleep(time.Second)
			at := time.Now()
			d.offset += pause
			d.keep(t, 2)
			jumps := d.jumped()
			if len(jumps) != 1 {
				t.Fatalf("a pause of %s gave %+v", pause, jumps)
			}
			if j := jumps[0]; (j.By-pause).Abs() > min(j.Uncertainty, 5*time.Millisecond) || at.Before(j.From) || at.After(j.To) || j.To.Sub(j.From) > 5*time.Second {
				t.Errorf("a pause of %s at %s gave %+v", pause, at, j)
			}
		})
	}
}

func TestDriftAndSlowAnswersAreNoPause(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			d := newDated(t)
			d.driftPPM = time.Duration(random.IntN(380) - 190)
			d.trip = func() time.Duration {
				return time.Duration(random.ExpFloat64() * float64(seed*seed+1) * float64(time.Millisecond))
			}
			d.keep(t, 30)
			d.must(t, d.sync)
			b, _ := d.estimate()
			if off := d.now().Sub(d.truth()).Abs(); len(d.jumped()) > 0 || off > b.radius()+leastJump {
				t.Errorf("seed %d: it is %s off, claims %s, and saw %+v", seed, off, b.radius(), d.jumped())
			}
		})
	}
}

func TestOneWrongDateMovesNothing(t *testing.T) {
	for _, wrong := range []time.Duration{5 * time.Minute, -5 * time.Minute, 200 * time.Millisecond} {
		for at := range 30 {
			synctest.Test(t, func(t *testing.T) {
				d := newDated(t)
				d.also = append(make([]time.Duration, at), wrong)
				d.must(t, d.sync)
				d.keep(t, 2)
				if off := d.now().Sub(d.truth()).Abs(); len(d.jumped()) > 0 || off > 5*time.Millisecond {
					t.Errorf("answer %d was %s out: the clock is %s off, and saw %+v", at, wrong, off, d.jumped())
				}
			})
		}
	}
}

func TestServersThatDisagreeAreNotPauseAfterPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDated(t)
		for range 5 {
			for _, by := range []time.Duration{-80 * time.Millisecond, 80 * time.Millisecond} {
				d.offset += by
				d.keep(t, 2)
			}
		}
		if jumps := d.jumped(); len(jumps) != 1 || jumps[0].By > 0 {
			t.Errorf("%+v", jumps)
		}
	})
}

func TestSharpeningMakesUpForACrowdedSync(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			d := &dated{clock: newClock(), offset: time.Duration(random.Int64N(int64(time.Hour)))}
			d.sleep, d.trip = Sleep, func() time.Duration { return 8 * time.Millisecond }
			d.must(t, d.sync)
			crowded, _ := d.estimate()
			d.trip = func() time.Duration { return 400 * time.Microsecond }
			began := time.Now()
			d.must(t, d.sharpen)
			b, _ := d.estimate()
			if off := d.now().Sub(d.truth()).Abs(); off > b.radius() || b.radius() > 400*time.Microsecond || time.Since(began) > 6*time.Second {
				t.Errorf("seed %d: after %s it is %s off, and claims %s in place of %s", seed, time.Since(began), off, b.radius(), crowded.radius())
			}
		})
	}
}
