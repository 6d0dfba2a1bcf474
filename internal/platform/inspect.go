package platform

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"hcilab/internal/checkup"
	"hcilab/internal/plan"
)

// Order is what a fleet will ask of its site, as each platform module's preflight.tf describes it.
type Order struct {
	// Config has no VMs yet.
	Config     Config `json:"config"`
	NamePrefix string `json:"name_prefix"`
	Network    Named  `json:"network"`
	// Storage has the classes in use.
	Storage map[string]Storage `json:"storage"`
	Image   Image              `json:"image"`
	// FirstAddress begins the VMs' static addresses. It is not valid with DHCP.
	FirstAddress  netip.Addr `json:"first_address"`
	ReserveMemory bool       `json:"reserve_memory"`
	// ControllerBytes is the memory of each host's controller VM, where the platform lists none.
	ControllerBytes float64 `json:"controller_bytes"`
	// Pinned has the nodes to which Nutanix's policies will tie VMs, and Apart says that others will keep VMs apart.
	Pinned []string `json:"pinned"`
	Apart  bool     `json:"apart"`
	// Untagged has those of them that apply must first tag.
	Untagged []string `json:"untagged"`
	// NeedsLogin says that hcilab has a part in making the fleet, beside the provider's.
	NeedsLogin bool `json:"needs_login"`
	// DRSRules is vSphere's input, and Folder the id of the VM folder that takes the fleet's own, if it is not the datacenter's.
	DRSRules bool   `json:"drs_rules"`
	Folder   string `json:"folder"`

	Plan *plan.Plan `json:"-"`
	// FleetID is that of the root's own fleet, if it has one. Stays says that apply does not replace it.
	FleetID string `json:"-"`
	Stays   bool   `json:"-"`
}

// Named is something on the platform.
type Named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Storage is a container, datastore or folder.
type Storage struct {
	Named
	Policy Named `json:"policy"`
	// Bytes is what the fleet's full disks take there with their copies, whichever class they are of.
	Bytes float64 `json:"bytes"`
}

// Image is one that the platform has, or else the Source from which it gets one.
type Image struct {
	Named
	// Source is a file or a URL, which may hold a secret.
	Source string `json:"source"`
	// Insecure says that the URL's certificate is not checked.
	Insecure bool `json:"insecure"`
	// Item is the id of what an earlier apply made of Source, if that stays.
	Item string `json:"-"`
}

// Owns reports whether a name is that of a part of the root's own fleet.
func (o Order) Owns(name string) bool {
	return o.FleetID != "" && strings.Contains(name+"-", "-"+o.FleetID+"-")
}

// Does reports whether the plan has one of these actions.
func (o Order) Does(kinds ...string) bool {
	return slices.ContainsFunc(o.Plan.Steps, func(s plan.Step) bool {
		return slices.ContainsFunc(s.Actions, func(a plan.Action) bool { return slices.Contains(kinds, a.Do) })
	})
}

// Unpinned reports whether a group's VMs are left free to move.
func (o Order) Unpinned() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.Plan.Groups)), func(g plan.Group) bool { return g.Unpinned })
}

// Classes gives, for each node on which VMs start, the storage classes that they use.
func (o Order) Classes() map[string][]string {
	classes := map[string][]string{}
	for _, vm := range o.Plan.VMs() {
		used := append(classes[vm.Node], "default")
		for _, disk := range o.Plan.Groups[vm.Group].Disks {
			used = append(used, cmp.Or(disk.Storage, "default"))
		}
		slices.Sort(used)
		classes[vm.Node] = slices.Compact(used)
	}
	return classes
}

// Memory gives the bytes that the VMs need on each node that has any.
func (o Order) Memory() map[string]int64 {
	need := map[string]int64{}
	for _, vm := range o.Plan.VMs() {
		need[vm.Node] += int64(o.Plan.Groups[vm.Group].MemoryMiB) << 20
	}
	return need
}

// Stores gives each container or datastore once, by name.
func (o Order) Stores() []Storage {
	all := slices.SortedFunc(maps.Values(o.Storage), func(a, b Storage) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b Storage) bool { return a.Name == b.Name })
}

// Inspector is a Driver with checks that only its platform needs.
type Inspector interface {
	Probes(Order) []checkup.Probe
}

// Manager is a Driver of a cluster that others use too.
type Manager interface {
	// Greet logs in, with one attempt. The greeting has its names also with an error.
	Greet(ctx context.Context) (Greeting, error)
	Census(ctx context.Context, o Order) (Census, error)
	// FreeSpace is that of a container or datastore before replication, with what the root's own fleet holds.
	FreeSpace(ctx context.Context, o Order, of Storage) (bytes float64, err error)
}

// Greeting is how hcilab reaches the cluster's manager.
type Greeting struct {
	Product, Host string
	// Unverified names the variable that has turned the check of its certificate off, if any has.
	Unverified string
	// Ahead is by how much its clock is ahead of this machine's.
	Ahead time.Duration
}

// Census is what a cluster holds.
type Census struct {
	// Memory is what each of the run's nodes has for VMs, in bytes.
	Memory    map[string]int64
	Residents []Resident
	// Rules are the names of what ties VMs to hosts.
	Rules []string
}

// Resident is anybody's VM.
type Resident struct {
	Name string
	// Node is empty while it is off.
	Node      string
	Memory    int64
	Addresses []netip.Addr
	// OnNetwork says that it has a card on the fleet's network.
	OnNetwork bool
}
