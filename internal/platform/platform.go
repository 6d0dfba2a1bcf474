// Package platform is the interface between hcilab and a hypervisor. Agents never link it.
package platform

import (
	"context"
	"strings"
	"time"

	"hcilab/internal/record"
)

// Config is what Terraform tells hcilab of the fleet, as JSON in the file that HCILAB_PLATFORM names.
// It never comes from the bucket, which guests can write. Credentials are not
// in it: they come from the variables that the platform's provider reads.
type Config struct {
	Kind string `json:"kind"` // local, nutanix or vsphere
	// VMs gives the platform's id of each VM, by its name in the plan.
	VMs map[string]string `json:"vms"`
	// Settings are the driver's own, such as the cluster's and hosts' ids.
	Settings map[string]string `json:"settings,omitempty"`
	// Storage names the containers or datastores in use.
	Storage []string `json:"storage,omitempty"`
	// MustPlace says that some VMs were made on any host, so the run cannot start unless hcilab can put them on their nodes.
	MustPlace bool `json:"must_place,omitempty"`

	AllowNodeActions bool `json:"allow_node_actions,omitempty"`
	// BMCs gives each node's controller, for node power.
	BMCs map[string]BMC `json:"bmcs,omitempty"`
	// AllowOutageOf lists the services that a power cut may take with it: manager, dns or store.
	AllowOutageOf []string `json:"allow_outage_of,omitempty"`
	// Hooks maps a blueprint's hook names to commands.
	Hooks map[string][]string `json:"hooks,omitempty"`

	// Book is how a driver must dial its manager. hcilab sets it, and it may be nil.
	Book *AddressBook `json:"-"`
}

// Prefixed gives the settings whose keys begin with a prefix, by the rest of their keys.
func (c Config) Prefixed(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range c.Settings {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

// Driver acts on one run's VMs, by their names in the plan, and on its nodes.
// Making one contacts nothing; each call logs in as needed, also after the
// platform has been down. Calls are safe for concurrent use, return when the
// platform's task has ended, and succeed if things are already as asked.
type Driver interface {
	Actions() Actions
	// Health gives an error only if the platform cannot be asked.
	Health(ctx context.Context) (Health, error)
	// Locate gives the node that each VM is on.
	Locate(ctx context.Context) (map[string]string, error)
	Close() error
}

// Observer is a Driver that can describe the storage side.
type Observer interface {
	Facts(ctx context.Context) (record.PlatformFacts, error)
	// Samples gives those that end after from and not after to, with all times
	// by this machine's clock. It returns what it could get, also with an error.
	Samples(ctx context.Context, from, to time.Time) ([]record.PlatformSample, error)
}
