package fakeprism

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	netconfig "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/models/networking/v4/config"
	vmmcommon "github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/common/v1/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/policies"

	"hcilab/internal/platform"
)

// CentralVM is the name of the VM that HostCentral makes.
const CentralVM = "prism-central-vm"

func (s *Server) addVM(name string, h *host, address string) *vm {
	v := &vm{Vm: *config.NewVm()}
	v.ExtId, v.Name, v.NumSockets, v.MemorySizeBytes = new(uuid.NewString()), &name, new(1), new(int64(1<<30))
	v.Cluster = config.NewClusterReference()
	v.Cluster.ExtId = h.Cluster.Uuid
	if address != "" {
		learned, info, nic := vmmcommon.NewIPv4Address(), config.NewVirtualEthernetNicNetworkInfo(), config.NewNic()
		learned.Value, info.Ipv4Info = &address, config.NewIpv4Info()
		info.Ipv4Info.LearnedIpAddresses = []vmmcommon.IPv4Address{*learned}
		if at := slices.IndexFunc(s.subnets, func(n *netconfig.Subnet) bool { return *n.ClusterReference == *h.Cluster.Uuid }); at >= 0 {
			info.Subnet = config.NewSubnetReference()
			info.Subnet.ExtId = s.subnets[at].ExtId
		}
		setNetworkInfo(nic, *info)
		v.Nics = []config.Nic{*nic}
	}
	v.runOn(h)
	s.vms = append(s.vms, v)
	return v
}

// AddGuest runs somebody else's VM on a host, with any address on the cluster's first subnet.
func (s *Server) AddGuest(name, hostName, address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addVM(name, s.hostNamed(hostName), address)
}

// HostCentral makes Prism Central a VM on a host, which only its address gives away. It answers nothing while that VM is off.
func (s *Server) HostCentral(hostName, address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addVM(CentralVM, s.hostNamed(hostName), address)
	node := clusterconfig.NewNodeListItemReference()
	node.NodeUuid, node.ControllerVmIp = new(uuid.NewString()), ipAddress(address)
	s.clusters[0].Nodes.NodeList = []clusterconfig.NodeListItemReference{*node}
}

func (s *Server) centralIsDown() bool {
	return slices.ContainsFunc(s.vms, func(v *vm) bool { return *v.Name == CentralVM && v.on == nil })
}

// SetPower cuts a host's power, which stops its VMs, or restores it, which starts only Prism Central's.
func (s *Server) SetPower(hostName string, on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.hostNamed(hostName)
	h.Hypervisor.AcropolisConnectionState = clusterconfig.ACROPOLISCONNECTIONSTATE_DISCONNECTED.Ref()
	if on {
		h.Hypervisor.AcropolisConnectionState = clusterconfig.ACROPOLISCONNECTIONSTATE_CONNECTED.Ref()
	}
	for _, v := range s.vms {
		switch {
		case !on && v.on == h:
			v.stop()
		case on && v.on == nil && *v.Name == CentralVM:
			v.runOn(h)
		}
	}
}

// AddFleet makes what modules/nutanix would, without Terraform: a policy for each of a cluster's hosts,
// and VMs, by their names in the plan, that run pinned to these hosts. It gives what the module tells hcilab.
func (s *Server) AddFleet(c *clusterconfig.Cluster, vms map[string]string) platform.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := "hcilab-" + uuid.NewString()[:8]
	fleet := platform.Config{Kind: "nutanix", VMs: map[string]string{}, Settings: map[string]string{"cluster": *c.ExtId, "fleet": name}, AllowNodeActions: true}
	category := func(key, value string) []policies.CategoryReference {
		reference := policies.NewCategoryReference()
		reference.ExtId = s.addCategory(key, value).ExtId
		return []policies.CategoryReference{*reference}
	}
	for i, h := range s.hosts {
		if *h.Cluster.Uuid != *c.ExtId {
			continue
		}
		p := policies.NewVmHostAffinityPolicy()
		p.ExtId, p.Name = new(uuid.NewString()), new(fmt.Sprintf("%s-node-%d", name, i))
		p.HostCategories, p.VmCategories = category(name, *h.ExtId), category("hcilab-pin", *p.Name)
		h.categories, s.pins = append(h.categories, *p.HostCategories[0].ExtId), append(s.pins, p)
		fleet.Settings["host."+*h.HostName], fleet.Settings["pin."+*h.HostName] = *h.ExtId, *p.VmCategories[0].ExtId
	}
	for key, node := range vms {
		v, pin := s.addVM(name+"-"+key, s.hostNamed(node), ""), config.NewCategoryReference()
		pin.ExtId = new(fleet.Settings["pin."+node])
		v.Categories, fleet.VMs[key] = []config.CategoryReference{*pin}, *v.ExtId
	}
	return fleet
}

// Where gives the host on which a VM runs, and the one to which the policies now hold it. Either may be "".
func (s *Server) Where(id string) (runs, held string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := byID(s.vms, "VM", id)
	must(err)
	for _, h := range s.hosts {
		if v.on == h {
			runs = *h.HostName
		}
		if p := s.pinOf(v); p != nil && s.allows(p, h) {
			held = *h.HostName
		}
	}
	return runs, held
}
