package platform

import "context"

// BMC is a node's management controller. Its user and password come from
// HCILAB_BMC_USERNAME and HCILAB_BMC_PASSWORD.
type BMC struct {
	Protocol string `json:"protocol"` // ipmi or redfish
	Address  string `json:"address"`  // host or host:port
	// Insecure accepts a Redfish certificate that cannot be verified.
	Insecure bool `json:"insecure,omitempty"`
	// Identity is the operator's word for the UUID or serial that this BMC reports, where the platform has none to compare.
	Identity string `json:"identity,omitempty"`
}

// Power is a node's power state.
type Power int

// The zero Power is neither state, as while the power is changing.
const (
	PowerOn Power = iota + 1
	PowerOff
)

// Switch is the way to one node's power. Its calls are safe for concurrent use, and each is bounded in time.
type Switch interface {
	// Identify asks the controller which machine it belongs to.
	Identify(ctx context.Context) (Identity, error)
	State(ctx context.Context) (Power, error)
	// Arm logs in and does all that can be done ahead of a request, and changes nothing.
	Arm(ctx context.Context, to Power) (Trigger, error)
}

// Trigger is a request that is ready to be sent. It stays good for at least a minute.
type Trigger interface {
	// Fire sends it, in one exchange where the controller allows, and does not wait for the power to
	// follow. The controller may act later, and may act even if Fire gives an error.
	Fire(ctx context.Context) error
	// Close must follow Arm, fired or not.
	Close()
}
