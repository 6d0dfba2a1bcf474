package bmc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/redfish"
)

// redfishService uses basic authentication, which takes none of a controller's few sessions.
type redfishService struct {
	login
	address
	insecure bool
}

func (r redfishService) system(ctx context.Context) (*redfish.ComputerSystem, error) {
	c, err := gofish.ConnectContext(ctx, gofish.ClientConfig{
		Endpoint: "https://" + net.JoinHostPort(r.host, strconv.Itoa(r.port)),
		Username: r.username, Password: r.password, BasicAuth: true, Insecure: r.insecure,
	})
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w (trust its CA on this machine, or set insecure = true in bmcs)", err)
	} else if err != nil {
		return nil, err
	}
	systems, err := c.Service.Systems()
	if err != nil {
		return nil, err
	}
	// Guessing among several could cut the power of a node that nobody named.
	if len(systems) != 1 {
		return nil, fmt.Errorf("it manages %d systems, and hcilab needs the BMC of one node", len(systems))
	}
	return systems[0], nil
}

func (r redfishService) state(ctx context.Context) (on, off bool, err error) {
	system, err := r.system(ctx)
	if err != nil {
		return false, false, err
	}
	return system.PowerState == redfish.OnPowerState, system.PowerState == redfish.OffPowerState, nil
}

func (r redfishService) request(ctx context.Context, on bool) error {
	system, err := r.system(ctx)
	switch {
	case err != nil:
		return err
	case !on:
		return system.Reset(redfish.ForceOffResetType)
	case slices.Contains(system.SupportedResetTypes, redfish.ForceOnResetType) && !slices.Contains(system.SupportedResetTypes, redfish.OnResetType):
		return system.Reset(redfish.ForceOnResetType)
	}
	return system.Reset(redfish.OnResetType)
}
