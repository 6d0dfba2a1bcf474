package bmc

import (
	"context"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"
)

// ipmi speaks IPMI 2.0 over the LAN (RMCP+).
type ipmi struct {
	login
	address
}

func (i ipmi) session(ctx context.Context, use func(*client.Client) error) error {
	c, err := client.NewClient(i.host, i.port, i.username, i.password)
	if err != nil {
		return err
	}
	c.WithInterface(client.InterfaceLanplus).WithTimeout(3 * time.Second).WithRetry(2).WithMaxPrivilegeLevel(types.PrivilegeLevelOperator)
	// These two encrypt and authenticate. Naming them also spares a query that some controllers never answer.
	c.WithCipherSuiteID(types.CipherSuiteID17, types.CipherSuiteID3)
	if err := c.Connect(ctx); err != nil {
		return err
	}
	defer c.Close(ctx) //nolint:errcheck // a session that is not closed expires
	return use(c)
}

func (i ipmi) state(ctx context.Context) (on, off bool, err error) {
	err = i.session(ctx, func(c *client.Client) error {
		status, err := c.GetChassisStatus(ctx)
		if err == nil {
			on, off = status.PowerIsOn, !status.PowerIsOn
		}
		return err
	})
	return on, off, err
}

func (i ipmi) request(ctx context.Context, on bool) error {
	control := chassis.ChassisControlPowerDown
	if on {
		control = chassis.ChassisControlPowerUp
	}
	return i.session(ctx, func(c *client.Client) error {
		_, err := c.ChassisControl(ctx, control)
		return err
	})
}
