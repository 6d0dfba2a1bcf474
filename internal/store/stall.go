package store

import (
	"context"
	"fmt"
	"io"
	"time"
)

// StallLimit is how long a call may move no byte before it fails, so that a
// store that hangs reads as one that is down.
const StallLimit = 30 * time.Second

// callLimit bounds a call that does keep moving.
const callLimit = 5 * time.Minute

type progressKey struct{}

// call runs do, and ends it when it stalls. minio-go would try a request that timed out three more times.
func (t *transport) call(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, fmt.Errorf("the store had not finished its answer after %s", callLimit))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	timer := time.AfterFunc(StallLimit, func() {
		// The other open connections are likely to be as dead.
		t.requests.CloseIdleConnections()
		t.probes.CloseIdleConnections()
		fail(fmt.Errorf("the store sent nothing for %s", StallLimit))
	})
	defer timer.Stop()
	err := do(context.WithValue(ctx, progressKey{}, func() {
		if ctx.Err() == nil {
			timer.Reset(StallLimit)
		}
	}))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watched makes each read of a body count as progress of the call that ctx belongs to.
func watched(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	if progress, ok := ctx.Value(progressKey{}).(func()); ok {
		return watchedBody{body, progress}
	}
	return body
}

type watchedBody struct {
	io.ReadCloser
	progress func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.progress()
	}
	return n, err
}
