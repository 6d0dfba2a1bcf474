package nutanix

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	common "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/common/v1/config"

	"hcilab/internal/platform"
)

// centralDescription is what a Prism Central's VMs are deployed with.
const centralDescription = "NutanixPrismCentral"

// Survey finds no controller VM among the guests, since the v4 API lists none.
func (d *Driver) Survey(ctx context.Context) (platform.Survey, error) {
	hosts, err := d.hosts(ctx)
	if err != nil {
		return platform.Survey{}, err
	}
	central, err := d.api.ownAddresses(ctx)
	if err != nil {
		return platform.Survey{}, err
	}
	vms, err := List[guest](ctx, d.api, vmsPath, Where("cluster/extId", d.cluster))
	if err != nil {
		return platform.Survey{}, err
	}
	survey := platform.Survey{Manager: strings.Trim(d.api.config.Endpoint, "[]"), Hosts: map[string]platform.Identity{}}
	for _, node := range d.nodes() {
		survey.Hosts[node] = identityOf(hosts[d.hostIDs[node]])
	}
	ours := map[string]bool{}
	for _, id := range d.VMs {
		ours[id] = true
	}
	for _, vm := range vms {
		if host, ok := hosts[vm.Host.ExtID]; ok && !ours[vm.ExtID] && vm.PowerState != "OFF" {
			addresses := vm.addresses()
			survey.Guests = append(survey.Guests, platform.Guest{
				Name: vm.Name, Node: d.nameOf(host), Addresses: addresses,
				Manager: vm.Description == centralDescription || slices.ContainsFunc(addresses, func(a netip.Addr) bool { return slices.Contains(central, a) }),
			})
		}
	}
	return survey, nil
}

// identityOf has no UUID, since nothing says that a host's id is its SMBIOS UUID, and not the block's serial,
// which up to four hosts share.
func identityOf(h cluster.Host) platform.Identity {
	identity := platform.Identity{BMCs: addressesOf(value(h.Ipmi).Ip)}
	if serial := strings.TrimSpace(value(h.NodeSerial)); serial != "" {
		identity.Serials = []string{serial}
	}
	return identity
}

// ownAddresses gives those of Prism Central's VMs, which it lists as a cluster.
func (c *Client) ownAddresses(ctx context.Context) ([]netip.Addr, error) {
	clusters, err := List[cluster.Cluster](ctx, c, clustersPath, nil)
	var addresses []netip.Addr
	for _, found := range clusters {
		if slices.Contains(value(found.Config).ClusterFunction, cluster.CLUSTERFUNCTIONREF_PRISM_CENTRAL) {
			addresses = append(addresses, addressesOf(value(found.Network).ExternalAddress)...)
			for _, node := range value(found.Nodes).NodeList {
				addresses = append(addresses, addressesOf(node.ControllerVmIp)...)
			}
		}
	}
	return addresses, err
}

func addressesOf(ip *common.IPAddress) []netip.Addr {
	return platform.ParseAddresses(value(value(value(ip).Ipv4).Value), value(value(value(ip).Ipv6).Value))
}

type address struct{ Value string }

// guest is the part of anybody's VM that a survey needs. The SDK fails a whole list for one device that it does not know.
type guest struct {
	ExtID, Name, Description, PowerState string
	MemorySizeBytes                      int64
	Host                                 struct{ ExtID string }
	Disks                                []struct{ BackingInfo struct{ DiskSizeBytes int64 } }
	Nics                                 []struct{ NicNetworkInfo, NetworkInfo network } // the second is the older name
}

type network struct {
	Subnet     struct{ ExtID string }
	IPv4Config struct {
		IPAddress              address
		SecondaryIPAddressList []address
	}
	IPv4Info struct{ LearnedIPAddresses []address }
	IPv6Info struct{ LearnedIPv6Addresses []address }
}

// addresses gives those that Prism assigned, and those that it saw in use.
func (g guest) addresses() []netip.Addr {
	var texts []string
	for _, nic := range g.Nics {
		for _, n := range []network{nic.NicNetworkInfo, nic.NetworkInfo} {
			for _, a := range slices.Concat([]address{n.IPv4Config.IPAddress}, n.IPv4Config.SecondaryIPAddressList, n.IPv4Info.LearnedIPAddresses, n.IPv6Info.LearnedIPv6Addresses) {
				texts = append(texts, a.Value)
			}
		}
	}
	return platform.ParseAddresses(texts...)
}
