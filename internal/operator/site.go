package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"hcilab/internal/bmc"
	"hcilab/internal/platform"
	"hcilab/internal/store"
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
)

// site is the means of acting on one fleet's platform.
type site struct {
	config platform.Config
	// driver is nil if it could not be made, and broken then says why. BMCs work without it.
	driver platform.Driver
	broken error
}

func newSite(config platform.Config, newDriver NewDriver) *site {
	driver, err := newDriver(config)
	if err != nil {
		return &site{config: config, broken: err}
	}
	return &site{config: config, driver: driver}
}

func (s *site) close() {
	if s.driver != nil {
		_ = s.driver.Close() // a session that is not closed expires
	}
}

// nodeSwitch gives the way to switch a node: its BMC, or else the platform's own.
func (s *site) nodeSwitch(node string) (func(ctx context.Context, on bool) error, error) {
	if config, ok := s.config.BMCs[node]; ok {
		controller, err := bmc.New(config)
		if err != nil {
			return nil, err
		}
		return controller.Set, nil
	}
	if own, ok := s.driver.(platform.NodePower); ok {
		return func(ctx context.Context, on bool) error { return own.SetNodePower(ctx, node, on) }, nil
	}
	return nil, errors.Join(s.broken, fmt.Errorf("nothing can switch the power of %s; add it to bmcs", node))
}

func (s *site) nodeOff(ctx context.Context, node string) error {
	set, err := s.nodeSwitch(node)
	if err != nil {
		return err
	}
	return set(ctx, false)
}

// The ways of putting something back keep trying, since the platform may itself be coming back.

func (s *site) nodeOn(ctx context.Context, node string) error {
	set, err := s.nodeSwitch(node)
	if err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error { return set(ctx, true) })
}

func (s *site) exitMaintenance(ctx context.Context, node string) error {
	if s.driver == nil {
		return s.broken
	}
	return persist(ctx, func(ctx context.Context) error { return s.driver.ExitMaintenance(ctx, node) })
}

func (s *site) vmOn(ctx context.Context, vm string) error {
	if s.driver == nil {
		return s.broken
	}
	return persist(ctx, func(ctx context.Context) error { return s.driver.PowerOn(ctx, vm) })
}

func (s *site) awaitReady(ctx context.Context) error {
	return persist(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, lookLimit)
		defer cancel()
		return s.driver.Ready(ctx)
	})
}

// persist tries until ctx ends, and then gives the last error that was not just that.
func persist(ctx context.Context, try func(context.Context) error) error {
	var last error
	for {
		err := try(ctx)
		if err == nil || errors.Is(err, platform.ErrUnsupported) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if store.Sleep(ctx, lookEvery) != nil {
			return last
		}
	}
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
