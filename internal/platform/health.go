package platform

import (
	"errors"
	"fmt"
	"slices"
)

// Health is the state of the whole cluster now, whichever of its hosts the run uses.
type Health struct {
	Hosts []HostHealth
	// Unavailable says why the cluster cannot serve the run's VMs, as when it is read-only or data cannot be reached.
	Unavailable string
	// Degraded says why data lacks some of its redundancy, or is being rebuilt.
	Degraded string
	// Unknown says why the platform cannot tell whether that is so.
	Unknown string
	// Tolerates is how many nodes the cluster is built to do without at once.
	Tolerates int
}

// HostHealth is one host's state. The run's nodes have their names in the plan.
type HostHealth struct {
	Name string
	// Trouble says what is wrong with it, as "is disconnected". Entering or leaving maintenance is trouble.
	Trouble string
	// InMaintenance says that it has finished entering maintenance.
	InMaintenance bool
}

// These kinds of Trouble leave a host unable to run any VM.
const (
	Disconnected  = "is disconnected"
	NotResponding = "is not responding"
	InStandby     = "is in standby"
)

// Down reports whether no VM can start on the host.
func (h HostHealth) Down() bool {
	return h.InMaintenance || slices.Contains([]string{Disconnected, NotResponding, InStandby}, h.Trouble)
}

// Ready is nil if the cluster is whole, and otherwise says why not. away lists the nodes that are
// off or in maintenance on purpose, which excuses them and the redundancy that they held.
func (h Health) Ready(away ...string) error {
	for _, host := range h.Hosts {
		switch {
		case slices.Contains(away, host.Name):
		case host.Trouble != "":
			return fmt.Errorf("%s %s", host.Name, host.Trouble)
		case host.InMaintenance:
			return fmt.Errorf("%s is in maintenance", host.Name)
		}
	}
	if h.Unavailable != "" {
		return errors.New(h.Unavailable)
	}
	if h.Degraded != "" && len(away) == 0 {
		return errors.New(h.Degraded)
	}
	return nil
}
