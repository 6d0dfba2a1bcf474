package vsphere

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform"
)

// How vCenter knows its own VM, and any other vCenter's.
const (
	managerTag     = "SYSTEM/COM.VMWARE.VIM.VC"
	managerProduct = "vCenter Server"
)

// guestProperties are those that strangers needs.
var guestProperties = []string{"name", "runtime.host", "summary.config"}

// Survey tells which machines the nodes are, and who else runs on the cluster.
func (d *Driver) Survey(ctx context.Context) (survey platform.Survey, err error) {
	err = d.do(ctx, func(s *session) error {
		c, err := d.readCluster(ctx, s, "hardware.systemInfo", "config.ipmi")
		if err != nil {
			return err
		}
		survey = platform.Survey{Manager: serverHost(), Hosts: map[string]platform.Identity{}}
		identities := identify(c.hosts)
		for node := range d.hosts {
			survey.Hosts[node] = identities[node]
		}
		survey.Guests, err = d.guests(ctx, s, c)
		return err
	})
	return survey, err
}

// identify leaves out what two hosts have in common, as the serial of their chassis or a maker's filler.
func identify(hosts map[string]mo.HostSystem) map[string]platform.Identity {
	identities, holders := map[string]platform.Identity{}, map[string]int{}
	for name, host := range hosts {
		var id platform.Identity
		if host.Hardware != nil {
			id.UUID, id.Serials = strings.ToLower(host.Hardware.SystemInfo.Uuid), serials(host.Hardware.SystemInfo)
		}
		// vCenter has it only where somebody has entered it, for DPM.
		if host.Config != nil && host.Config.Ipmi != nil {
			id.BMCs = platform.ParseAddresses(strings.TrimRight(host.Config.Ipmi.BmcIpAddress, "\x00"))
		}
		identities[name] = id
		holders["uuid "+id.UUID]++
		for _, serial := range id.Serials {
			holders[serial]++
		}
	}
	for name, id := range identities {
		if holders["uuid "+id.UUID] > 1 {
			id.UUID = ""
		}
		id.Serials = slices.DeleteFunc(id.Serials, func(serial string) bool { return holders[serial] > 1 })
		identities[name] = id
	}
	return identities
}

// fillers are what firmware says in place of a serial.
var fillers = []string{"", "unknown", "none", "n/a", "not specified", "default string", "to be filled by o.e.m.", "system serial number", "0123456789", "1234567890"}

// serials gives a machine's own. A blade lists its enclosure's among its service tags too.
func serials(info types.HostSystemInfo) []string {
	tags := map[types.HostSystemIdentificationInfoIdentifier][]string{}
	for _, other := range info.OtherIdentifyingInfo {
		if other.IdentifierType != nil {
			kind := types.HostSystemIdentificationInfoIdentifier(other.IdentifierType.GetElementDescription().Key)
			tags[kind] = append(tags[kind], strings.TrimSpace(other.IdentifierValue))
		}
	}
	own := append(tags[types.HostSystemIdentificationInfoIdentifierSerialNumberTag], strings.TrimSpace(info.SerialNumber))
	service := slices.DeleteFunc(tags[types.HostSystemIdentificationInfoIdentifierServiceTag], func(tag string) bool {
		return slices.Contains(tags[types.HostSystemIdentificationInfoIdentifierEnclosureSerialNumberTag], tag)
	})
	if service = distinct(service); len(service) == 1 {
		own = append(own, service...)
	}
	return distinct(slices.DeleteFunc(own, func(serial string) bool { return slices.Contains(fillers, strings.ToLower(serial)) }))
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func (d *Driver) guests(ctx context.Context, s *session, c cluster) ([]platform.Guest, error) {
	vms, err := d.readClusterVMs(ctx, s, slices.Concat(guestProperties, []string{"runtime.powerState", "guest.ipAddress", "guest.net", "tag"})...)
	if err != nil {
		return nil, err
	}
	nodes := map[ref]string{}
	for name, host := range c.hosts {
		nodes[host.Self] = name
	}
	var guests []platform.Guest
	for _, vm := range d.strangers(vms) {
		if node := nodes[*vm.Runtime.Host]; node != "" && vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
			guests = append(guests, platform.Guest{Name: vm.Name, Node: node, Addresses: guestAddresses(vm.Guest), Manager: isManager(vm)})
		}
	}
	slices.SortFunc(guests, func(a, b platform.Guest) int { return strings.Compare(a.Name, b.Name) })
	return guests, nil
}

// strangers leaves out the run's VMs, templates, and the vCLS VMs that vCenter keeps in every cluster and replaces by itself.
func (d *Driver) strangers(vms []mo.VirtualMachine) []mo.VirtualMachine {
	ours := map[string]bool{}
	for _, uuid := range d.uuids {
		ours[uuid] = true
	}
	return slices.DeleteFunc(vms, func(vm mo.VirtualMachine) bool {
		config := vm.Summary.Config
		return vm.Runtime.Host == nil || ours[config.Uuid] || config.Template || config.ManagedBy != nil && strings.HasPrefix(vm.Name, "vCLS")
	})
}

// guestAddresses are those that VMware Tools reports.
func guestAddresses(guest *types.GuestInfo) []netip.Addr {
	if guest == nil {
		return nil
	}
	texts := []string{guest.IpAddress}
	for _, nic := range guest.Net {
		texts = append(texts, nic.IpAddress...)
		if nic.IpConfig != nil {
			for _, ip := range nic.IpConfig.IpAddress {
				texts = append(texts, ip.IpAddress)
			}
		}
	}
	return slices.SortedFunc(slices.Values(platform.ParseAddresses(texts...)), netip.Addr.Compare)
}

func isManager(vm mo.VirtualMachine) bool {
	product := vm.Summary.Config.Product
	return product != nil && strings.Contains(product.Name, managerProduct) ||
		slices.ContainsFunc(vm.Tag, func(tag types.Tag) bool { return tag.Key == managerTag })
}
