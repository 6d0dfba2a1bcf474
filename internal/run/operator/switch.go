package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/platform/retry"
	"hcilab/internal/store"
)

const (
	// watchEvery is the pause between two looks at a node's power.
	watchEvery = 500 * time.Millisecond
	// askAgainAfter is when a node that is still off is asked again. Some BMCs drop a request that closely follows a cut.
	askAgainAfter = 20 * time.Second
	// A node may be waiting for its power, and a restarting BMC refuses good logins. More tries might lock the account.
	loginTries = 3
	loginPause = 90 * time.Second
)

// armer is as much of a Switch as a platform's own power has too.
type armer interface {
	Arm(ctx context.Context, to platform.Power) (platform.Trigger, error)
}

// nodeSwitch gives the way to switch a node: its BMC, or else the platform's own.
func (s *site) nodeSwitch(node string) (armer, error) {
	if s.hasBMC(node) {
		return s.bmc(node)
	}
	if s.offers(action.NodePowerOff) && s.offers(action.NodePowerOn) {
		return ownSwitch{site: s, node: node}, nil
	}
	return nil, errors.Join(s.broken, fmt.Errorf("nothing can switch the power of %s; add it to bmcs", node))
}

// bmc keeps one Switch for each node, since that remembers a refused login.
func (s *site) bmc(node string) (platform.Switch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bmcs[node] == nil {
		opened, err := s.net.openBMC(s.config.BMCs[node], s.config.Book)
		if err != nil {
			return nil, err
		}
		s.bmcs[node] = opened
	}
	return s.bmcs[node], nil
}

func (s *site) forgetBMC(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.bmcs, node)
}

func (s *site) hasBMC(node string) bool {
	_, has := s.config.BMCs[node]
	return has
}

// ownSwitch is a platform's own power. Its Fire returns when the power has changed.
type ownSwitch struct {
	site     *site
	node, do string
}

func (w ownSwitch) Arm(_ context.Context, to platform.Power) (platform.Trigger, error) {
	w.do = map[platform.Power]string{platform.PowerOn: action.NodePowerOn, platform.PowerOff: action.NodePowerOff}[to]
	return w, nil
}

func (w ownSwitch) Fire(ctx context.Context) error { return w.site.do(ctx, w.do, w.node, "") }

func (ownSwitch) Close() {}

// awaitOff gives when the question was put to which the node's BMC answered that the power is off.
func (s *site) awaitOff(ctx context.Context, node string) (seen time.Time, err error) {
	if !s.hasBMC(node) {
		return time.Now(), nil
	}
	power, err := s.bmc(node)
	if err != nil {
		return seen, err
	}
	ctx, cancel := context.WithTimeout(ctx, lateLimit)
	defer cancel()
	var unread error
	if err := retry.Every(watchEvery).Until(ctx, func() (bool, error) {
		var state platform.Power
		seen = time.Now()
		state, unread = power.State(ctx)
		return unread == nil && state == platform.PowerOff, nil
	}); err != nil {
		return time.Time{}, fmt.Errorf("its BMC took the request, but does not report the power off: %w", cmp.Or(unread, err))
	}
	return seen, nil
}

// powerOn keeps at it until a node is on, or ctx ends. requested says that it has just been asked.
// With unsure, a cut may still be on its way: power that is on then proves nothing, until it
// has been seen off, or the cut can no longer come.
func (s *site) powerOn(ctx context.Context, node string, unsure, requested bool) (seen time.Time, err error) {
	if !s.hasBMC(node) {
		own, err := s.nodeSwitch(node)
		if err == nil && !requested {
			err = persistent.Do(ctx, func() error { return request(ctx, own) })
		}
		return time.Now(), err
	}
	err = retry.Every(loginPause).Times(loginTries).Do(ctx, func() error {
		if errors.Is(err, bmc.ErrLogin) {
			s.forgetBMC(node)
		}
		var power platform.Switch
		if power, err = s.bmc(node); err == nil {
			seen, err = switchOn(ctx, power, unsure, requested)
		}
		if errors.Is(err, bmc.ErrLogin) {
			return err
		}
		return backoff.Permanent(err)
	})
	return seen, err
}

// nodeOn is powerOn for a node that has not been asked.
func (s *site) nodeOn(ctx context.Context, node string, unsure bool) error {
	_, err := s.powerOn(ctx, node, unsure, false)
	return err
}

func switchOn(ctx context.Context, power platform.Switch, unsure, requested bool) (seen time.Time, err error) {
	safe, again := time.Now(), time.Now()
	if unsure {
		safe = safe.Add(lateLimit)
	}
	if requested {
		again = again.Add(askAgainAfter)
	}
	why := errors.New("its BMC does not report the power on")
	for {
		asked, pause := time.Now(), watchEvery
		state, err := power.State(ctx)
		switch {
		case errors.Is(err, bmc.ErrLogin):
			return seen, err
		case err != nil:
			pause = lookEvery
		case state == platform.PowerOn && !asked.Before(safe):
			return asked, nil
		case state == platform.PowerOn:
			pause, why = lookEvery, errors.New("the cut may still take effect")
		case state == platform.PowerOff:
			if safe = asked; !asked.Before(again) {
				if err = request(ctx, power); err == nil {
					again = time.Now().Add(askAgainAfter)
				} else {
					pause = lookEvery
				}
			}
		}
		if err != nil && ctx.Err() == nil {
			why = err
		}
		if store.Sleep(ctx, pause) != nil {
			return seen, why
		}
	}
}

func request(ctx context.Context, power armer) error {
	trigger, err := power.Arm(ctx, platform.PowerOn)
	if err != nil {
		return err
	}
	defer trigger.Close()
	return trigger.Fire(ctx)
}
