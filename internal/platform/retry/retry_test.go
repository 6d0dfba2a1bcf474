package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/platform/retry"
)

var errDown = errors.New("down")

func TestWhenItTries(t *testing.T) {
	every := retry.Every(2 * time.Second)
	for name, c := range map[string]struct {
		policy retry.Policy
		want   []float64
	}{
		"patience that ends at a try":   {every.For(4 * time.Second), []float64{0, 2, 4}},
		"patience that ends in between": {every.For(3 * time.Second), []float64{0, 2, 4}},
		"no patience":                   {every.For(0), []float64{0}},
		"patience that is spent":        {every.For(-time.Minute), []float64{0}},
		"beyond the library's limit":    {retry.Every(time.Hour).Times(3), []float64{0, 3600, 7200}},
		"slowing":                       {retry.Slowing(2*time.Second, 4*time.Second).Times(5), []float64{0, 2, 5, 9, 13}},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var got []float64
			err := c.policy.Do(t.Context(), func() error {
				got = append(got, time.Since(began).Seconds())
				return errDown
			})
			if !errors.Is(err, errDown) || !slices.Equal(got, c.want) {
				t.Errorf("%s: tried at %v, and gave %v", name, got, err)
			}
		})
	}
}

func TestTheCauseOutlivesTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		tries := 0
		err := retry.Every(time.Second).Do(ctx, func() error {
			if tries++; tries == 1 {
				return errDown
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, errDown) {
			t.Errorf("Do gave %v", err)
		}
		if err := retry.Every(time.Second).Until(ctx, func() (bool, error) { return false, nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Until gave %v", err)
		}
	})
}

// A driver that gives up must not make the operator give up putting something back.
func TestPermanenceEndsWithItsLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		every := retry.Every(time.Second)
		for _, inner := range []retry.Policy{every, every.Times(1)} {
			tries := 0
			err := every.Times(3).Do(t.Context(), func() error {
				return inner.Do(t.Context(), func() error {
					tries++
					return backoff.Permanent(errDown)
				})
			})
			if tries != 3 || !errors.Is(err, errDown) {
				t.Errorf("%d tries gave %v", tries, err)
			}
		}
	})
}
