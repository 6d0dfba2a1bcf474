package host

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Persist tries at even steps until it succeeds, ctx ends or a limit is reached. It gives the last try's error.
func Persist(ctx context.Context, every time.Duration, limit backoff.RetryOption, try func() error) (last error) {
	_, _ = backoff.Retry(ctx, func() (any, error) {
		last = try()
		return nil, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(every)), backoff.WithMaxElapsedTime(0), limit)
	return last
}
