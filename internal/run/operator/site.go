package operator

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
)

// NewDriver makes a platform's driver.
type NewDriver func(platform.Config) (platform.Driver, error)

const (
	// together is how many VMs or nodes are acted on at once.
	together = 64
	// lookLimit bounds a question to the platform, which may be going down.
	lookLimit = 30 * time.Second
	// lookEvery is the pause between two tries at a platform that is not ready.
	lookEvery = 2 * time.Second
	// lateLimit is how long after its request a BMC or a manager may still act on it.
	lateLimit = 2 * time.Minute
	// movePatience is how long a node may refuse VMs after its maintenance.
	movePatience = 5 * time.Minute
)

// site is the means of acting on one fleet's platform.
type site struct {
	config platform.Config
	net    network
	// driver is nil if it could not be made, and broken then says why. BMCs work without it.
	driver platform.Driver
	broken error

	mu   sync.Mutex
	bmcs map[string]platform.Switch
}

// newSite makes one that reaches each name in known at those addresses, and not through DNS.
func newSite(config platform.Config, known map[string][]netip.Addr, newDriver NewDriver, net network) *site {
	if net == nil {
		net = machine{}
	}
	config.Book = &platform.AddressBook{Resolve: net.resolve}
	config.Book.Add(known)
	s := &site{config: config, net: net, bmcs: map[string]platform.Switch{}}
	if s.driver, s.broken = newDriver(config); s.broken != nil {
		s.driver = nil
	}
	return s
}

func (s *site) close() {
	if s.driver != nil {
		_ = s.driver.Close() // a session that is not closed expires
	}
}

// The ways of putting something back keep trying, since the platform may itself be coming back.

// exitMaintenance takes a node out of maintenance. With unsure, a request to enter
// may still be on its way, so the node must stay out for as long as that can take.
func (s *site) exitMaintenance(ctx context.Context, node string, unsure bool) error {
	if s.driver == nil {
		return s.broken
	}
	safe := time.Now()
	if unsure {
		safe = safe.Add(lateLimit)
	}
	return persist(ctx, func(ctx context.Context) error {
		early := time.Now().Before(safe)
		err := s.driver.ExitMaintenance(ctx, node)
		if err == nil && early {
			return errors.New("a request to enter maintenance may still take effect")
		}
		return err
	})
}

// moveTo keeps trying for as long as patience, and cuts no migration short.
func (s *site) moveTo(ctx context.Context, vm, node string, patience time.Duration) error {
	if s.driver == nil {
		return s.broken
	}
	return persistFor(ctx, patience, func(ctx context.Context) error { return s.driver.Migrate(ctx, vm, node) })
}

func (s *site) vmOn(ctx context.Context, vm string) error {
	if s.driver == nil {
		return s.broken
	}
	return persist(ctx, func(ctx context.Context) error { return s.driver.PowerOn(ctx, vm) })
}

// persist tries until ctx ends or an error is permanent, and then gives the last error that was not just the end of ctx.
func persist(ctx context.Context, try func(context.Context) error, limits ...backoff.RetryOption) (last error) {
	options := append([]backoff.RetryOption{backoff.WithBackOff(backoff.NewConstantBackOff(lookEvery)), backoff.WithMaxElapsedTime(0)}, limits...)
	_, _ = backoff.Retry(ctx, func() (_ any, err error) {
		if err = try(ctx); errors.Is(err, platform.ErrUnsupported) || errors.Is(err, bmc.ErrLogin) {
			err = backoff.Permanent(err)
		}
		if err == nil || last == nil || ctx.Err() == nil || errors.As(err, new(*backoff.PermanentError)) {
			last = err
		}
		return nil, err
	}, options...)
	return last
}

// persistFor is persist that gives up at the first failure after patience has passed, and cuts no try short.
func persistFor(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	// The library counts the coming pause as spent, and goes on at exactly its limit.
	return persist(ctx, try, backoff.WithMaxElapsedTime(max(patience, 0)+lookEvery-time.Nanosecond))
}

// each does something to all the names in parallel, whatever becomes of the
// others, and gives those for which it worked.
func each(ctx context.Context, names []string, do func(context.Context, string) error) (done []string, err error) {
	errs := make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(together)
	for i, name := range names {
		group.Go(func() error {
			errs[i] = do(ctx, name)
			return nil
		})
	}
	_ = group.Wait() // errs has them all
	for i, name := range names {
		if errs[i] == nil {
			done = append(done, name)
		} else if err == nil {
			err = fmt.Errorf("%s: %w", name, errs[i])
		}
	}
	if others := len(names) - len(done) - 1; others > 0 {
		err = fmt.Errorf("%w (and %d more)", err, others)
	}
	return done, err
}
