package bmc

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/store"
)

// Controller is one node's BMC.
type Controller struct{ power platform.Switch }

// New checks the settings. It contacts nothing.
func New(c platform.BMC) (*Controller, error) {
	power, err := Open(c, nil)
	return &Controller{power}, err
}

// IsOn reports whether the node has power.
func (c *Controller) IsOn(ctx context.Context) (bool, error) {
	state, err := c.power.State(ctx)
	return state == platform.PowerOn, err
}

// Set cuts the power at once or restores it, and returns when the controller reports that it is so.
func (c *Controller) Set(ctx context.Context, on bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	to := map[bool]platform.Power{true: platform.PowerOn, false: platform.PowerOff}[on]
	if state, err := c.power.State(ctx); err != nil || state == to {
		return err
	}
	armed, err := c.power.Arm(ctx, to)
	if err != nil {
		return err
	}
	defer armed.Close()
	if err := armed.Fire(ctx); err != nil {
		return err
	}
	for {
		state, err := c.power.State(ctx)
		if state == to {
			return nil
		}
		if stop := store.Sleep(ctx, 500*time.Millisecond); stop != nil {
			return fmt.Errorf("the BMC took the request, but does not report the new power state: %w", cmp.Or(err, stop))
		}
	}
}
