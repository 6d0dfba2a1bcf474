// Package bmc switches a node's power through its management controller.
package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/store"
)

// The variables that hold every controller's login.
const (
	UsernameVariable = "HCILAB_BMC_USERNAME"
	PasswordVariable = "HCILAB_BMC_PASSWORD"
)

const (
	// callLimit bounds one exchange with a controller, login included.
	callLimit = 30 * time.Second
	// settleLimit is how long a controller gets to do what it has agreed to.
	settleLimit = 2 * time.Minute
)

// protocol logs in afresh for each call, since controllers drop idle sessions.
type protocol interface {
	// state is on, or off, or neither while the power is changing.
	state(ctx context.Context) (on, off bool, err error)
	request(ctx context.Context, on bool) error
}

type login struct{ username, password string }

// Controller is one node's BMC.
type Controller struct {
	address  string
	protocol protocol
}

// New checks the settings. It contacts nothing.
func New(c platform.BMC) (*Controller, error) {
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
	if c.Protocol == "ipmi" {
		return &Controller{c.Address, ipmi{l, at}}, nil
	}
	return &Controller{c.Address, redfishService{l, at, c.Insecure}}, nil
}

func (c *Controller) state(ctx context.Context) (on, off bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if on, off, err = c.protocol.state(ctx); err != nil {
		err = fmt.Errorf("the BMC at %s: %w; check its address, %s and %s", c.address, err, UsernameVariable, PasswordVariable)
	}
	return on, off, err
}

// IsOn reports whether the node has power.
func (c *Controller) IsOn(ctx context.Context) (bool, error) {
	on, _, err := c.state(ctx)
	return on, err
}

// Set cuts the power at once or restores it, and returns when the controller
// reports that it is so. It asks nothing of a node that is already as wanted.
func (c *Controller) Set(ctx context.Context, on bool) error {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	for asked := false; ; asked = true {
		isOn, isOff, err := c.state(ctx)
		switch {
		case err == nil && ((on && isOn) || (!on && isOff)):
			return nil
		case !asked && err != nil:
			return err
		case !asked:
			if err := c.protocol.request(ctx, on); err != nil {
				return fmt.Errorf("the BMC at %s did not switch the power: %w; its user needs the operator role", c.address, err)
			}
		default:
			if stop := store.Sleep(ctx, 500*time.Millisecond); stop != nil {
				return fmt.Errorf("the BMC at %s took the request, but does not report the new power state: %w", c.address, cmp.Or(err, stop))
			}
		}
	}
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
	if err != nil {
		return address{}, fmt.Errorf("the BMC address %s has no valid port", text)
	}
	return address{u.Hostname(), int(port)}, nil
}
