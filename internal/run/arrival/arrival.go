// Package arrival tells early that VMs cannot reach the store, and the likely cause.
package arrival

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
)

// Limit is how long running VMs get to reach the store: 5 minutes by default,
// and a quarter of timeouts.arrival for a site that has raised it.
func Limit(p *plan.Plan) time.Duration {
	arrival := plan.Seconds(p.Timeouts.ArrivalS)
	return max(min(arrival, 5*time.Minute), arrival/4)
}

// Clock counts the time since a VM last arrived.
type Clock struct {
	joined int
	last   time.Time
	waited time.Duration
}

// longestLook leaves out the time of a look that met an outage, in which no VM could have been heard.
const longestLook = time.Minute

// Waited takes one look's count of the VMs that have arrived.
func (c *Clock) Waited(now time.Time, joined int) time.Duration {
	if since := now.Sub(c.last); joined != c.joined {
		c.waited = 0
	} else if since <= longestLook {
		c.waited += since
	}
	c.joined, c.last = joined, now
	return c.waited
}

// Site is what is known of the way from the VMs to the store.
type Site struct {
	Plan  *plan.Plan
	Store *url.URL
	// Guests gives the cluster's running VMs, the fleet's among them.
	Guests func(context.Context) ([]platform.Guest, error)
}

// Explain says which VMs have not arrived, and the likely cause. others is whether any VM has.
func (s Site) Explain(ctx context.Context, absent []plan.VM, others bool) string {
	var names, nodes []string
	for _, vm := range absent {
		names, nodes = append(names, vm.Name), append(nodes, vm.Node)
	}
	words := fmt.Sprintf("%s did not reach the store at %s://%s within %s. ", unit.Names(names), s.Store.Scheme, s.Store.Host, Limit(s.Plan))
	if others {
		slices.Sort(nodes)
		words += fmt.Sprintf("Other VMs did, so see that the network's VLAN reaches %s, and that it has addresses left. ", unit.Names(slices.Compact(nodes)))
	}
	return words + s.cause(ctx, names)
}

func (s Site) cause(ctx context.Context, absent []string) string {
	guests, err := s.Guests(ctx)
	if err != nil {
		return "Likely causes are a network with no DHCP, where `addresses` must be set, and a firewall or a missing route before the store. A VM's console has the agent's error."
	}
	running := map[string]platform.Guest{}
	for _, guest := range guests {
		if _, vm, ours := strings.Cut(guest.Name, "-"+s.Plan.FleetID+"-"); ours {
			running[vm] = guest
		}
	}
	var off []string
	for _, vm := range absent {
		guest, on := running[vm]
		if !on {
			off = append(off, vm)
		} else if i := slices.IndexFunc(guest.Addresses, netip.Addr.IsGlobalUnicast); i >= 0 {
			return s.blocked(vm, guest.Addresses[i])
		}
	}
	if len(off) == len(absent) {
		return "The platform has none of them running: see its events for why."
	}
	return "The platform knows no address of theirs, so the network probably has no DHCP: set `addresses`, or name another `network`. If a VM's console shows no login prompt, the image did not boot."
}

func (s Site) blocked(vm string, address netip.Addr) string {
	causes := "a firewall on the store's machine or before it, or a missing route"
	if _, err := netip.ParseAddr(s.Store.Hostname()); err != nil {
		causes += ", or a DNS server that does not know " + s.Store.Hostname()
	}
	return fmt.Sprintf("%s has the address %s, so the likely cause is %s. Let that address connect to %s. The VM's console has the agent's error.", vm, address, causes, s.Store.Host)
}
