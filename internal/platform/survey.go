package platform

import (
	"context"
	"net/netip"
	"slices"
)

// Surveyor is a Driver that can say what a power cut would hit.
type Surveyor interface {
	Survey(ctx context.Context) (Survey, error)
}

// Survey is which machines the nodes are, and what else runs on the cluster.
type Survey struct {
	// Manager is the host name or address by which this machine reaches vCenter or Prism Central.
	Manager string
	// Hosts has each of the run's nodes.
	Hosts map[string]Identity
	// Guests are the running VMs on all of the cluster's hosts, but for this run's and the storage controllers.
	Guests []Guest
}

// Guest is somebody else's VM.
type Guest struct {
	Name, Node string
	Addresses  []netip.Addr
	// Manager says that the platform itself knows the VM for a vCenter or a Prism Central.
	Manager bool
}

// Identity tells one machine from another. Any part may be absent.
type Identity struct {
	// UUID is the SMBIOS system UUID.
	UUID string `json:"uuid,omitempty"`
	// Serials are serial numbers and service tags of this machine alone, never of a chassis that it shares.
	Serials []string `json:"serials,omitempty"`
	// BMCs are the addresses that a platform has for the host's own BMC, or the one at which a BMC answered.
	BMCs []netip.Addr `json:"bmcs,omitempty"`
}

// ParseAddresses gives the distinct addresses among what a platform reports.
func ParseAddresses(texts ...string) (parsed []netip.Addr) {
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil && !address.IsUnspecified() && !slices.Contains(parsed, address.Unmap()) {
			parsed = append(parsed, address.Unmap())
		}
	}
	return parsed
}
