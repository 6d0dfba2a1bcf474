package bmc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// The variables that hold every controller's login.
const (
	UsernameVariable = "HCILAB_BMC_USERNAME"
	PasswordVariable = "HCILAB_BMC_PASSWORD"
)

// ErrLogin is wrapped when a BMC refuses a login that has never worked. Its Switch then asks the BMC nothing more.
var ErrLogin = errors.New("check " + UsernameVariable + " and " + PasswordVariable)

// errRefused is how a protocol says that the BMC does not take the user or the password.
var errRefused = errors.New("it refuses the login")

// loginPause is the wait after the refusal of a login that has worked before.
const loginPause = 35 * time.Second

type login struct{ username, password string }

// loginGuard keeps a wrong password from locking the account. A login that has worked is tried
// again, slowly, since a restarting BMC refuses good ones and a node may be waiting for its power.
type loginGuard struct {
	// turn is held during each call while the login is in doubt.
	turn *semaphore.Weighted

	mu        sync.Mutex
	worked    bool
	refusal   error
	refusedAt time.Time
}

func newLoginGuard() *loginGuard { return &loginGuard{turn: semaphore.NewWeighted(1)} }

func (g *loginGuard) try(ctx context.Context, call func() error) error {
	if trusted, _ := g.standing(); !trusted {
		if err := g.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		release := sync.OnceFunc(func() { g.turn.Release(1) })
		defer release()
		if trusted, refusal := g.standing(); refusal != nil {
			return refusal
		} else if trusted {
			release()
		}
	}
	return g.note(call())
}

// standing says whether the login is known to be good, and gives the refusal that still stands, if any.
func (g *loginGuard) standing() (trusted bool, refusal error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusal != nil && (!g.worked || time.Since(g.refusedAt) < loginPause) {
		return false, g.refusal
	}
	return g.worked && g.refusal == nil, nil
}

func (g *loginGuard) note(err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err == nil:
		g.worked, g.refusal = true, nil
		return nil
	case !errors.Is(err, errRefused):
		return err
	case g.worked:
		g.refusal = fmt.Errorf("%w, which worked before; it may be restarting, or the account was changed or locked", err)
	default:
		g.refusal = fmt.Errorf("%w; %w", err, ErrLogin)
	}
	g.refusedAt = time.Now()
	return g.refusal
}
