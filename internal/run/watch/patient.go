package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/store"
)

const (
	// unproven bounds the patience with a store that has never answered, and with a refused
	// write by a key that has never written: a wrong endpoint, or a key that may only read, is then the likelier cause.
	unproven = 3 * time.Minute
	// firstDoubt is how long a refusal is doubted of a key that has never worked.
	firstDoubt = time.Second / 2
)

// patient is a store whose calls ride out an outage.
type patient struct {
	store.Store
	limit time.Duration
	say   func(string)

	mu       sync.Mutex
	answered bool
	written  bool
	down     bool
}

// Patient makes each call to s try again for up to limit, and says when the
// store goes and comes back. A wrong key, bucket or CA fails within a second,
// but once the key has worked a refusal is an outage like any other.
func Patient(s store.Store, limit time.Duration, say func(string)) store.Store {
	return &patient{Store: s, limit: limit, say: say}
}

// limits gives how long to bear with an outage, and with a refusal.
func (p *patient) limits(write bool) (outage, refusal time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.answered:
		return min(p.limit, unproven), firstDoubt
	case write && !p.written:
		return p.limit, unproven
	}
	return p.limit, p.limit
}

func (p *patient) observe(err error, limit time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err != nil && !p.down:
		p.say(fmt.Sprintf("The store does not answer; trying for up to %s: %v", limit, err))
	case err == nil && p.down:
		p.say("The store answers again.")
	}
	p.down, p.answered = err != nil, p.answered || err == nil
}

func retry[T any](ctx context.Context, p *patient, write bool, call func(context.Context) (T, error)) (T, error) {
	outage, refusal := p.limits(write)
	limited, cancel := context.WithTimeout(ctx, outage)
	defer cancel()
	began := time.Now()
	var cause error // of the outage; nil once a call has had its last word
	pauses := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second}
	v, err := backoff.Retry(limited, func() (T, error) {
		v, err := call(limited)
		answered := err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrTooLarge)
		refused := errors.Is(err, store.ErrRefused)
		if answered {
			p.observe(nil, outage)
		}
		if answered || ctx.Err() != nil || (refused && time.Since(began) >= refusal) {
			cause = nil
			return v, backoff.Permanent(err)
		}
		if cause == nil || limited.Err() == nil { // our own deadline says less than the error before it
			cause = err
		}
		if limited.Err() == nil && (refusal != firstDoubt || !refused) {
			p.observe(err, outage)
		}
		return v, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if cause != nil {
		err = fmt.Errorf("the store did not answer for %s: %w; check the endpoint and the network", outage, cause)
	}
	return v, err
}

func (p *patient) Put(ctx context.Context, key string, data []byte) error {
	_, err := retry(ctx, p, true, func(ctx context.Context) (any, error) { return nil, p.Store.Put(ctx, key, data) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written = p.written || err == nil
	return err
}

func (p *patient) Get(ctx context.Context, key string) ([]byte, error) {
	return retry(ctx, p, false, func(ctx context.Context) ([]byte, error) { return p.Store.Get(ctx, key) })
}

func (p *patient) List(ctx context.Context, folder string) ([]store.Object, error) {
	return retry(ctx, p, false, func(ctx context.Context) ([]store.Object, error) { return p.Store.List(ctx, folder) })
}

func (p *patient) Folders(ctx context.Context, folder string) ([]string, error) {
	return retry(ctx, p, false, func(ctx context.Context) ([]string, error) { return p.Store.Folders(ctx, folder) })
}
