package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/retry"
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

// offers reports whether the platform itself can do an action.
func (s *site) offers(do string) bool { return s.driver != nil && s.driver.Actions()[do] != nil }

// do has the platform do an action to one VM or node, once.
func (s *site) do(ctx context.Context, do, target, with string) error {
	if !s.offers(do) {
		return backoff.Permanent(cmp.Or(s.broken, fmt.Errorf("the platform cannot do %s", do)))
	}
	return s.driver.Actions()[do](ctx, target, with)
}

// doAll is do for many, in parallel.
func (s *site) doAll(ctx context.Context, do string, targets []string, with string) error {
	return all(ctx, targets, func(ctx context.Context, target string) error { return s.do(ctx, do, target, with) })
}

// The ways of putting something back keep trying, since the platform may itself be coming back.

// exitMaintenance takes a node out of maintenance. With unsure, a request to enter
// may still be on its way, so the node must stay out for as long as that can take.
func (s *site) exitMaintenance(ctx context.Context, node string, unsure bool) error {
	safe := time.Now()
	if unsure {
		safe = safe.Add(lateLimit)
	}
	return persistent.Do(ctx, func() error {
		early := time.Now().Before(safe)
		err := s.do(ctx, action.NodeExitMaintenance, node, "")
		if err == nil && early {
			return errors.New("a request to enter maintenance may still take effect")
		}
		return err
	})
}

// moveTo keeps trying for as long as patience, and cuts no migration short.
func (s *site) moveTo(ctx context.Context, vm, node string, patience time.Duration) error {
	return persistent.For(patience).Do(ctx, func() error { return s.do(ctx, action.VMMigrate, vm, node) })
}

func (s *site) vmOn(ctx context.Context, vm string) error {
	return persistent.Do(ctx, func() error { return s.do(ctx, action.VMPowerOn, vm, "") })
}

// persistent is how the platform and the BMCs are asked.
var persistent = retry.Every(lookEvery)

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

// all is each for a caller that needs only the error.
func all(ctx context.Context, names []string, do func(context.Context, string) error) error {
	_, err := each(ctx, names, do)
	return err
}
