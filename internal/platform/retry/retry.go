// Package retry calls the backoff library as a platform needs it: with no jitter, with
// no limit but the caller's, and keeping the last error, which says more than that time is up.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says when to try again.
type Policy struct {
	first, longest time.Duration
	limit          time.Duration // 0 is none
	tries          uint          // 0 is any number
}

// Every pauses for the same time after each try.
func Every(pause time.Duration) Policy { return Slowing(pause, pause) }

// Slowing lengthens the pause by half each time.
func Slowing(first, longest time.Duration) Policy { return Policy{first: first, longest: longest} }

// For gives up at the first failure after patience has passed, and cuts no try short.
func (p Policy) For(patience time.Duration) Policy {
	// The library counts the coming pause as spent, and goes on at exactly its limit.
	p.limit = max(patience, 0) + p.longest - time.Nanosecond
	return p
}

// Times gives up after so many tries.
func (p Policy) Times(tries uint) Policy {
	p.tries = tries
	return p
}

// Do tries until it works, the error is backoff.Permanent, or ctx ends. It gives the last error that
// was not just the end of ctx, without the mark of permanence: a caller with more patience may try again.
func (p Policy) Do(ctx context.Context, try func() error) (last error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: p.first, MaxInterval: p.longest, Multiplier: 1.5}
	_, _ = backoff.Retry(ctx, func() (any, error) {
		err := try()
		if permanent, ok := errors.AsType[*backoff.PermanentError](err); ok {
			last = permanent.Err
		} else if err == nil || last == nil || ctx.Err() == nil {
			last = err
		}
		return nil, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(p.limit), backoff.WithMaxTries(p.tries))
	return last
}

// ErrNotYet is what Until gives when its policy gives up.
var ErrNotYet = errors.New("not yet")

// Until looks until it is done or meets any error. If ctx ends first, it gives the cause.
func (p Policy) Until(ctx context.Context, look func() (done bool, err error)) error {
	err := p.Do(ctx, func() error {
		if done, err := look(); done || err != nil {
			return backoff.Permanent(err)
		}
		return ErrNotYet
	})
	if errors.Is(err, ErrNotYet) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
