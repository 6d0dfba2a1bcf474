package fakeprism

import (
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/google/uuid"
	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	clustercommon "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/common/v1/config"
	netcommon "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/models/common/v1/config"
	netconfig "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/models/networking/v4/config"
)

// ImageContainer is where a cluster keeps images, and so the disks cloned from them.
const ImageContainer = "SelfServiceContainer"

type host struct {
	clusterconfig.Host
	categories  []string // ids
	specVersion int
	controller  string // the id of its controller VM
	stopped     bool   // whether that is off

	shown      clusterconfig.Host // what Prism Central still shows of it
	shownUntil time.Time
}

// HostName is the name of a cluster's host, counted from 0.
func HostName(cluster string, index int) string { return fmt.Sprintf("%s-%03d", cluster, index) }

// HostSerial is the serial number of a host's own board.
func HostSerial(name string) string { return "SN-" + name }

// AddCluster registers an AHV cluster whose hosts have no category. Change
// what it returns only while no client is running.
func (s *Server) AddCluster(name string, hosts int) *clusterconfig.Cluster {
	c := clusterconfig.NewCluster()
	c.ExtId, c.Name = new(uuid.NewString()), &name
	c.Nodes = clusterconfig.NewNodeReference()
	c.Nodes.NumberOfNodes = &hosts
	c.Config = clusterconfig.NewClusterConfigReference()
	c.Config.ClusterFunction = []clusterconfig.ClusterFunctionRef{clusterconfig.CLUSTERFUNCTIONREF_AOS}
	c.Config.BuildInfo = clusterconfig.NewBuildReference()
	c.Config.BuildInfo.Version = new("7.5")
	c.Config.IsAvailable, c.Config.OperationMode = new(true), clusterconfig.OPERATIONMODE_NORMAL.Ref()
	c.Config.FaultToleranceState = clusterconfig.NewFaultToleranceState()
	c.Config.FaultToleranceState.CurrentMaxFaultTolerance, c.Config.FaultToleranceState.DesiredMaxFaultTolerance = new(1), new(1)
	s.AddContainer(c, ImageContainer)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.clusters = append(s.clusters, c)
	for i := hosts - 1; i >= 0; i-- { // not in the order of their names, which no client may rely on
		s.hosts = append(s.hosts, newHost(c, HostName(name, i)))
	}
	return c
}

func newHost(c *clusterconfig.Cluster, name string) *host {
	h := clusterconfig.NewHost()
	h.ExtId, h.HostName = new(uuid.NewString()), &name
	h.HostType = clusterconfig.HOSTTYPEENUM_HYPER_CONVERGED.Ref()
	h.NodeStatus = clusterconfig.NODESTATUS_NORMAL.Ref()
	h.MaintenanceState = new("normal")
	h.MemorySizeBytes, h.CpuModel, h.BlockModel = new(int64(512<<30)), new("Simulated CPU"), new("NX-SIM")
	h.Cluster = clusterconfig.NewClusterReference()
	h.Cluster.Uuid, h.Cluster.Name = c.ExtId, c.Name
	h.Hypervisor = clusterconfig.NewHypervisorReference()
	h.Hypervisor.Type, h.Hypervisor.FullName = clusterconfig.HYPERVISORTYPE_AHV.Ref(), new("AHV 11.0")
	h.Hypervisor.State = clusterconfig.HYPERVISORSTATE_ACROPOLIS_NORMAL.Ref()
	h.Hypervisor.AcropolisConnectionState = clusterconfig.ACROPOLISCONNECTIONSTATE_CONNECTED.Ref()
	h.ControllerVm = clusterconfig.NewControllerVmReference()
	h.NodeSerial, h.BlockSerial = new(HostSerial(name)), new("BLOCK-"+*c.Name)
	h.NumberOfCpuCores = new(int64(32))
	return &host{Host: *h, controller: uuid.NewString()}
}

// EditHost changes a host, as an administrator or a fault would.
func (s *Server) EditHost(name string, edit func(*clusterconfig.Host)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.hostNamed(name).Host)
}

// InMaintenance is an edit for EditHost.
func InMaintenance(h *clusterconfig.Host) {
	h.MaintenanceState = new("in_maintenance")
	h.Hypervisor.State = clusterconfig.HYPERVISORSTATE_ENTERED_MAINTENANCE_MODE.Ref()
}

// WithBMC is an edit for EditHost. Without it, Prism knows no address of a host's BMC.
func WithBMC(address string) func(*clusterconfig.Host) {
	return func(h *clusterconfig.Host) {
		h.Ipmi = clusterconfig.NewIpmiReference()
		h.Ipmi.Ip = ipAddress(address)
	}
}

func ipAddress(address string) *clustercommon.IPAddress {
	ip := clustercommon.NewIPAddress()
	ip.Ipv4 = clustercommon.NewIPv4Address()
	ip.Ipv4.Value = &address
	return ip
}

// StorageOnly is an edit for EditHost.
func StorageOnly(h *clusterconfig.Host) { h.HostType = clusterconfig.HOSTTYPEENUM_STORAGE_ONLY.Ref() }

func (s *Server) hostNamed(name string) *host {
	for _, h := range s.hosts {
		if *h.HostName == name {
			return h
		}
	}
	panic("fakeprism: no host is named " + name)
}

func (h *host) runsVMs() bool {
	return *h.HostType != clusterconfig.HOSTTYPEENUM_STORAGE_ONLY &&
		*h.Hypervisor.AcropolisConnectionState == clusterconfig.ACROPOLISCONNECTIONSTATE_CONNECTED &&
		*h.Hypervisor.State == clusterconfig.HYPERVISORSTATE_ACROPOLIS_NORMAL
}

// AddContainer gives a cluster a storage container.
func (s *Server) AddContainer(c *clusterconfig.Cluster, name string) {
	container := clusterconfig.NewStorageContainer()
	container.ContainerExtId, container.Name = new(uuid.NewString()), &name // Prism leaves extId out here
	container.ClusterExtId, container.ClusterName = c.ExtId, c.Name
	container.ReplicationFactor, container.IsCompressionEnabled, container.MaxCapacityBytes = new(2), new(true), new(PoolSize)
	container.OnDiskDedup, container.ErasureCode = clusterconfig.ONDISKDEDUP_OFF.Ref(), clusterconfig.ERASURECODESTATUS_OFF.Ref()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.containers = append(s.containers, container)
}

// SetCopies changes the replication factor of each container of a name.
func (s *Server) SetCopies(name string, copies int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.containers {
		if *c.Name == name {
			c.ReplicationFactor = &copies
		}
	}
}

// AddSubnet gives a cluster a VLAN. With a cidr, Prism manages its addresses.
func (s *Server) AddSubnet(c *clusterconfig.Cluster, name, cidr string) {
	subnet := netconfig.NewSubnet()
	subnet.ExtId, subnet.Name, subnet.ClusterReference = new(uuid.NewString()), &name, c.ExtId
	subnet.SubnetType = netconfig.SUBNETTYPE_VLAN.Ref()
	if cidr != "" {
		prefix, config := netip.MustParsePrefix(cidr), netconfig.NewIPConfig()
		config.Ipv4 = netconfig.NewIPv4Config()
		config.Ipv4.IpSubnet = netconfig.NewIPv4Subnet()
		config.Ipv4.IpSubnet.Ip = netcommon.NewIPv4Address()
		config.Ipv4.IpSubnet.Ip.Value, config.Ipv4.IpSubnet.PrefixLength = new(prefix.Addr().String()), new(prefix.Bits())
		subnet.IpConfig, subnet.IpPrefix = []netconfig.IPConfig{*config}, &cidr
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subnets = append(s.subnets, subnet)
}

func (s *Server) listClusters(r *http.Request) (reply, error) {
	s.countVMs()
	return list(r, s.clusters, "extId", "name")
}

func (s *Server) listHosts(r *http.Request) (reply, error) {
	var hosts []*clusterconfig.Host
	for _, h := range s.hosts {
		hosts = append(hosts, h.view())
	}
	return list(r, hosts, "extId", "hostName", "cluster/name", "cluster/uuid")
}

func (s *Server) listContainers(r *http.Request) (reply, error) {
	return list(r, s.containers, "name", "clusterExtId")
}

func (s *Server) listSubnets(r *http.Request) (reply, error) {
	return list(r, s.subnets, "extId", "name", "clusterReference")
}

func (s *Server) getCluster(r *http.Request) (reply, error) {
	c, err := byID(s.clusters, "cluster", r.PathValue("id"))
	return found(c, etag(r.PathValue("id"), 0)), err
}

// hostAt is the host of a path that also names its cluster.
func (s *Server) hostAt(r *http.Request) (*host, error) {
	h, err := byID(s.hosts, "host", r.PathValue("id"))
	if err == nil && *h.Cluster.Uuid != r.PathValue("cluster") {
		err = refuse(http.StatusNotFound, "the host is not in that cluster")
	}
	return h, err
}

func (s *Server) getHost(r *http.Request) (reply, error) {
	h, err := s.hostAt(r)
	if err != nil {
		return reply{}, err
	}
	return found(h.view(), etag(r.PathValue("id"), 0)), nil
}
