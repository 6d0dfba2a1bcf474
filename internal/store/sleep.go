package store

import (
	"context"
	"syscall"
	"time"
)

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// SleepExactly is Sleep without the millisecond by which Go's timers are late. The kernel times the last of it.
func SleepExactly(ctx context.Context, d time.Duration) error {
	const last = 3 * time.Millisecond
	end := time.Now().Add(d)
	if d > last {
		if err := Sleep(ctx, d-last); err != nil {
			return err
		}
	}
	if left := time.Until(end); left > 0 {
		_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(left))), nil) // a signal can end it early
	}
	if left := time.Until(end); left > 0 {
		return Sleep(ctx, left)
	}
	return context.Cause(ctx)
}
