package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"hcilab/internal/store"
)

// outages is a store that remembers when it last failed a call, or was slow over one.
// What this VM has met, the rest of the fleet probably has too.
type outages struct {
	store.Store
	slow time.Duration

	mu           sync.Mutex
	since, until time.Time
}

// note takes in the outcome of a call, which can defer it.
func (o *outages) note(began time.Time, err *error) {
	if (*err == nil || errors.Is(*err, store.ErrNotFound)) && time.Since(began) < o.slow {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if began.Sub(o.until) > 2*longestPause || began.Before(o.since) {
		o.since = began
	}
	o.until = time.Now()
}

// noneFor reports whether the store has been well for so long.
func (o *outages) noneFor(d time.Duration) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return time.Since(o.until) > d
}

// aftermath is how much longer another VM may be in a call that hangs, or waiting to try again.
func (o *outages) aftermath() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.until.IsZero() {
		return 0
	}
	return max(min(2*o.until.Sub(o.since), store.StallLimit+2*longestPause)-time.Since(o.until), 0)
}

func (o *outages) Put(ctx context.Context, key string, data []byte) (err error) {
	defer o.note(time.Now(), &err)
	return o.Store.Put(ctx, key, data)
}

func (o *outages) Get(ctx context.Context, key string) (data []byte, err error) {
	defer o.note(time.Now(), &err)
	return o.Store.Get(ctx, key)
}

func (o *outages) List(ctx context.Context, folder string) (objects []store.Object, err error) {
	defer o.note(time.Now(), &err)
	return o.Store.List(ctx, folder)
}

// mayJudge reports whether others can be blamed for being late. After an outage they need time to be heard.
func (a *agent) mayJudge() bool { return a.outages.noneFor(a.pace.silence) }
