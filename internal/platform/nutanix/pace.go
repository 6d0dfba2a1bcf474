package nutanix

import (
	"context"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// overallLimit is what the smallest Prism Central takes in a second, from all its clients together.
const overallLimit = 30

// pacer keeps requests within Prism's limits: one for each operation, of 1 to 20 a second, and one for
// all together. Every answer states both.
type pacer struct {
	overall *allowance

	mu         sync.Mutex
	operations map[string]*allowance
}

func newPacer() *pacer {
	return &pacer{overall: newAllowance(share(overallLimit)), operations: map[string]*allowance{}}
}

// share leaves some of the overall limit to Prism's other clients.
func share(limit int) int { return max(1, limit*4/5) }

var entityID = regexp.MustCompile(`[^/]*[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}[^/]*`)

// of gives the allowance of a request's operation. A new one has room for one request, whose answer tells the rest.
func (p *pacer) of(r *http.Request) *allowance {
	operation := r.Method + " " + entityID.ReplaceAllString(r.URL.Path, "*")
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.operations[operation] == nil {
		p.operations[operation] = newAllowance(1)
	}
	return p.operations[operation]
}

// wait returns when the request may be sent.
func (p *pacer) wait(r *http.Request) error {
	return p.of(r).take(r.Context(), func() error { return p.overall.take(r.Context(), func() error { return nil }) })
}

// learn takes in the limits that an answer states.
func (p *pacer) learn(r *http.Request, answer *http.Response) {
	number := func(name string) int {
		n, _ := strconv.Atoi(answer.Header.Get(name)) // an absent one is 0
		return n
	}
	if limit := number("X-Ratelimit-Limit"); limit > 0 {
		p.overall.set(share(limit), time.Second)
	}
	operation := p.of(r)
	if limit := number("X-Api-Ratelimit-Limit"); limit > 0 {
		operation.set(limit, time.Duration(max(1, number("X-Api-Ratelimit-Refresh-Period-Seconds")))*time.Second)
	} else if answer.StatusCode < http.StatusMultipleChoices { // the older APIs have only the overall limit
		operation.set(math.MaxInt, time.Second)
	}
	if answer.StatusCode == http.StatusTooManyRequests { // somebody else has used it up
		operation.rest()
	}
}

// allowance lets so many requests go in any one period, in the order in which they came. A rate.Limiter
// would let twice as many into one of Prism's periods, and does not hasten its waiters when the limit rises.
type allowance struct {
	turn    *semaphore.Weighted // held by the first in line
	changed chan struct{}

	mu      sync.Mutex
	limit   int
	period  time.Duration
	sent    []time.Time // oldest first
	resting time.Time   // until
}

func newAllowance(limit int) *allowance {
	return &allowance{turn: semaphore.NewWeighted(1), changed: make(chan struct{}, 1), limit: limit, period: time.Second}
}

func (a *allowance) set(limit int, period time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.limit, a.period = limit, period
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *allowance) rest() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.resting = time.Now().Add(a.period)
}

// delay is the time until there is room.
func (a *allowance) delay() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	span := a.period + a.period/10 // requests do not all take equally long to arrive
	for len(a.sent) > 0 && time.Since(a.sent[0]) >= span {
		a.sent = a.sent[1:]
	}
	delay := time.Until(a.resting)
	if len(a.sent) >= a.limit {
		delay = max(delay, span-time.Since(a.sent[len(a.sent)-a.limit]))
	}
	return delay
}

// take waits for room, then for also, and counts a request as sent.
func (a *allowance) take(ctx context.Context, also func() error) error {
	if err := a.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.turn.Release(1)
	for delay := a.delay(); delay > 0; delay = a.delay() {
		select {
		case <-time.After(delay):
		case <-a.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := also(); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent = append(a.sent, time.Now())
	return nil
}
