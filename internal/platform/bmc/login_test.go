package bmc

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/platform"
)

func TestALoginThatHasWorkedIsTriedAgainSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := newLoginGuard()
		must(t, guard.try(t.Context(), func() error { return nil }))
		attempts, back := 0, time.Now().Add(time.Minute)
		restarting := func() error {
			if attempts++; time.Now().Before(back) {
				return errRefused
			}
			return nil
		}
		for err := guard.try(t.Context(), restarting); err != nil; err = guard.try(t.Context(), restarting) {
			if fails(t, err, "worked before"); errors.Is(err, ErrLogin) || time.Since(back) > loginPause {
				t.Fatalf("it gave up: %v", err)
			}
			time.Sleep(time.Second)
		}
		if attempts != 3 {
			t.Errorf("%d attempts; want two in the minute, and one after it", attempts)
		}
	})
}

type hung struct{ platform.Switch }

func (hung) State(ctx context.Context) (platform.Power, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

func TestACallThatHangsEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := (&controller{address: "bmc", protocol: hung{}, guard: newLoginGuard()}).State(t.Context())
		fails(t, err, "the BMC at bmc: no answer in 30s")
	})
}
