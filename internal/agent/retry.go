package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

// longestPause is the most time between two tries of the store.
const longestPause = 10 * time.Second

// retried calls try until it passes, or the store has been away too long. A refusal
// is an outage like any other, but one of a key that has never worked gets less time.
func retried[T any](ctx context.Context, a *agent, try func() (T, error)) (T, error) {
	began, warned := time.Now(), false
	pauses := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: longestPause}
	return backoff.Retry(ctx, func() (T, error) {
		v, err := try()
		switch unproven := errors.Is(err, store.ErrRefused) && !a.admitted; {
		case err == nil || ctx.Err() != nil:
		case unproven && time.Since(began) > a.pace.silence:
			err = backoff.Permanent(err)
		case time.Since(began) > a.pace.patience:
			err = backoff.Permanent(fmt.Errorf("the store could not be used for %s; check its endpoint and this VM's network: %w", a.pace.patience, err))
		case !unproven:
			a.Log.Printf("trying the store again: %v", err)
		case !warned:
			warned = true
			a.Log.Printf("waiting %s to see whether this passes: %v", a.pace.silence, err)
		}
		return v, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
}

// retry is retried for what gives no value.
func (a *agent) retry(ctx context.Context, try func() error) error {
	_, err := retried(ctx, a, func() (struct{}, error) { return struct{}{}, try() })
	return err
}

// fetch reads an object of the run through any outage, and gives nil if it is not there.
func fetch[T any](ctx context.Context, a *agent, key string) (*T, error) {
	return retried(ctx, a, func() (*T, error) { return record.Optional[T](ctx, a.run, key) })
}

// poll asks the store, through any outage, until the answer is yes.
func (a *agent) poll(ctx context.Context, pause func() time.Duration, ask func() (done bool, err error)) error {
	for {
		if done, err := retried(ctx, a, ask); err != nil || done {
			return err
		}
		if err := store.Sleep(ctx, pause()); err != nil {
			return err
		}
	}
}
