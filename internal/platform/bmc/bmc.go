// Package bmc switches a node's power through its management controller.
package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"

	"hcilab/internal/platform"
)

// callLimit bounds one call to a controller, login included.
const callLimit = 30 * time.Second

// Open checks the settings, and contacts nothing. Keep one Switch for each BMC: it remembers a refused login.
func Open(c platform.BMC, book *platform.AddressBook) (platform.Switch, error) {
	l := login{os.Getenv(UsernameVariable), os.Getenv(PasswordVariable)}
	if l.username == "" || l.password == "" {
		return nil, fmt.Errorf("switching a node's power needs its BMC's login in %s and %s", UsernameVariable, PasswordVariable)
	}
	defaultPort, known := map[string]int{"ipmi": 623, "redfish": 443}[c.Protocol]
	if !known {
		return nil, fmt.Errorf("a BMC's protocol is ipmi or redfish, not %q", c.Protocol)
	}
	at, err := parseAddress(c.Address, defaultPort)
	if err != nil {
		return nil, err
	}
	if err := checkWord(c); err != nil {
		return nil, err
	}
	var protocol platform.Switch
	if c.Protocol == "redfish" {
		protocol = newRedfish(l, at, c.Insecure, book)
	} else if protocol, err = newIPMI(l, at, book); err != nil {
		return nil, err
	}
	return &controller{address: c.Address, protocol: protocol, guard: newLoginGuard()}, nil
}

// controller adds what both protocols need: a time limit, care for the account, and the BMC's name in errors.
type controller struct {
	address  string
	protocol platform.Switch
	guard    *loginGuard
}

func call[T any](ctx context.Context, c *controller, do func(context.Context) (T, error)) (result T, err error) {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err = c.guard.try(limited, func() (err error) {
		result, err = do(limited)
		return err
	})
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("no answer in %v; check its address, and the way to it from this machine: %w", callLimit, limited.Err())
	}
	return result, fmt.Errorf("the BMC at %s: %w", c.address, err)
}

func (c *controller) Identify(ctx context.Context) (platform.Identity, error) {
	return call(ctx, c, c.protocol.Identify)
}

func (c *controller) State(ctx context.Context) (platform.Power, error) {
	return call(ctx, c, c.protocol.State)
}

func (c *controller) Arm(ctx context.Context, to platform.Power) (platform.Trigger, error) {
	if to != platform.PowerOn && to != platform.PowerOff {
		return nil, errors.New("a node's power can only be switched on or off")
	}
	return call(ctx, c, func(ctx context.Context) (platform.Trigger, error) {
		armed, err := c.protocol.Arm(ctx, to)
		if err != nil {
			return nil, err
		}
		return trigger{armed, c}, nil
	})
}

type trigger struct {
	platform.Trigger
	of *controller
}

func (t trigger) Fire(ctx context.Context) error {
	_, err := call(ctx, t.of, func(ctx context.Context) (any, error) { return nil, t.Trigger.Fire(ctx) })
	return err
}

type address struct {
	host string
	port int
}

// parseAddress takes host or host:port. Its error does not quote what may be a URL with a password.
func parseAddress(text string, defaultPort int) (address, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return address{ip.String(), defaultPort}, nil
	}
	u, err := url.Parse("//" + text)
	if err != nil || u.Hostname() == "" || u.Host != text {
		return address{}, errors.New("a BMC's address is a host or host:port, with no scheme, user or path")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), strconv.Itoa(defaultPort)), 10, 16)
	if err != nil || port == 0 {
		return address{}, fmt.Errorf("the BMC address %s has no valid port", text)
	}
	return address{u.Hostname(), int(port)}, nil
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

// Host is a controller's name or address without its port, or empty if that is not valid.
func Host(c platform.BMC) string {
	at, _ := parseAddress(c.Address, 1)
	return at.host
}
