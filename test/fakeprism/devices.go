package fakeprism

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"unicode/utf8"

	"github.com/google/uuid"
	vmmcommon "github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/common/v1/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
)

// The most characters, in base64.
const (
	maxUserData = 128000
	maxMetadata = 32000
)

// configDrive checks and decodes a VM's cloud-init customization, if it has one.
func configDrive(spec *config.Vm) (userData, metadata []byte, err error) {
	if spec.GuestCustomization == nil {
		return nil, nil, nil
	}
	cloudInit, _ := spec.GuestCustomization.GetConfig().(config.CloudInit)
	script, ok := cloudInit.GetCloudInitScript().(config.Userdata)
	if !ok {
		return nil, nil, invalid("the guest customization has no cloud-init user-data")
	}
	if userData, err = decodeText("user-data", value(script.Value), maxUserData); err != nil {
		return nil, nil, err
	}
	if metadata, err = decodeText("metadata", value(cloudInit.Metadata), maxMetadata); err != nil {
		return nil, nil, err
	}
	var identity struct{ UUID string }
	if json.Unmarshal(metadata, &identity) != nil || identity.UUID == "" {
		return nil, nil, invalid("the metadata must be JSON with a uuid")
	}
	return userData, metadata, nil
}

func decodeText(what, encoded string, most int) ([]byte, error) {
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !utf8.Valid(text) || len(encoded) > most {
		return nil, invalid("the %s must be text in at most %d characters of base64", what, most)
	}
	return text, nil
}

func (s *Server) createDevices(v *vm) error {
	used := map[string]bool{}
	for i := range v.Disks {
		disk := &v.Disks[i]
		if disk.DiskAddress == nil || disk.DiskAddress.BusType == nil || value(disk.DiskAddress.Index) > 255 {
			return errors.New("a disk has no valid address")
		}
		address := fmt.Sprint(disk.DiskAddress.BusType.GetName(), value(disk.DiskAddress.Index))
		if used[address] {
			return fmt.Errorf("two disks are at %s", address)
		}
		used[address] = true
		if err := s.createDisk(*v.Cluster.ExtId, disk); err != nil {
			return fmt.Errorf("disk %s: %w", address, err)
		}
	}
	for i := range v.Nics {
		if err := s.createNIC(*v.Cluster.ExtId, &v.Nics[i]); err != nil {
			return err
		}
	}
	for i := range v.SerialPorts {
		v.SerialPorts[i].ExtId = new(uuid.NewString())
	}
	if v.received.UserData != nil {
		cd := config.NewCdRom()
		cd.ExtId, cd.IsoType, cd.DiskAddress = new(uuid.NewString()), config.ISOTYPE_GUEST_CUSTOMIZATION.Ref(), config.NewCdRomAddress()
		cd.DiskAddress.BusType, cd.DiskAddress.Index = config.CDROMBUSTYPE_IDE.Ref(), new(3)
		v.CdRoms = append(v.CdRoms, *cd)
	}
	return nil
}

// stirDisks lists a VM's disks in another order, and never in the one that they were asked in.
func (v *vm) stirDisks() {
	for range v.Disks {
		v.Disks = append(v.Disks[1:], v.Disks[0])
		if value(v.Disks[0].DiskAddress.Index) != 0 {
			return
		}
	}
}

func (s *Server) createDisk(cluster string, disk *config.Disk) error {
	backing, _ := disk.GetBackingInfo().(config.VmDisk)
	cloned := backing.DataSource != nil
	switch {
	case cloned && backing.StorageContainer != nil:
		return errors.New("a clone of an image cannot name a container")
	case cloned:
		source, _ := backing.DataSource.GetReference().(config.ImageReference)
		image, err := byID(s.images, "image", value(source.ImageExtId))
		if err != nil {
			return err
		}
		// A clone keeps its image's size, whatever was asked.
		backing.DiskSizeBytes = image.SizeBytes
	case backing.StorageContainer == nil || value(backing.DiskSizeBytes) < 1:
		return errors.New("an empty disk needs a size and a container")
	}
	for _, c := range s.containers {
		if *c.ClusterExtId == cluster && (cloned && *c.Name == ImageContainer || !cloned && *c.ContainerExtId == value(backing.StorageContainer.ExtId)) {
			backing.StorageContainer = config.NewVmDiskContainerReference()
			backing.StorageContainer.ExtId, backing.DiskExtId, disk.ExtId = c.ContainerExtId, new(uuid.NewString()), new(uuid.NewString())
			return disk.SetBackingInfo(backing)
		}
	}
	return errors.New("its container is not on the VM's cluster")
}

func (s *Server) createNIC(cluster string, nic *config.Nic) error {
	info, _ := nic.GetNicNetworkInfo().(config.VirtualEthernetNicNetworkInfo)
	subnet, err := byID(s.subnets, "subnet", value(value(info.Subnet).ExtId))
	if err != nil {
		return err
	}
	if *subnet.ClusterReference != cluster {
		return errors.New("the subnet is not on the VM's cluster")
	}
	if asked := value(info.Ipv4Config).IpAddress; asked != nil {
		address, err := netip.ParseAddr(value(asked.Value))
		if err != nil || subnet.IpPrefix == nil || !netip.MustParsePrefix(*subnet.IpPrefix).Contains(address) {
			return fmt.Errorf("the subnet does not manage the address %s", value(asked.Value))
		}
		if s.reserved(*subnet.ExtId, *asked.Value) {
			return fmt.Errorf("the address %s is in use", address)
		}
	}
	nic.ExtId = new(uuid.NewString())
	setNetworkInfo(nic, info)
	return nil
}

func (s *Server) reserved(subnet, address string) bool {
	for _, v := range s.vms {
		for _, nic := range v.Nics {
			if ip := value(nic.NetworkInfo.Ipv4Config).IpAddress; ip != nil && *nic.NetworkInfo.Subnet.ExtId == subnet && *ip.Value == address {
				return true
			}
		}
	}
	return false
}

// setNetworkInfo fills the present field and the deprecated one, in which the provider looks for an address.
func setNetworkInfo(nic *config.Nic, info config.VirtualEthernetNicNetworkInfo) {
	must(nic.SetNicNetworkInfo(info))
	old := config.NewNicNetworkInfo()
	old.NicType, old.Subnet, old.Ipv4Config, old.Ipv4Info = info.NicType, info.Subnet, info.Ipv4Config, info.Ipv4Info
	nic.NetworkInfo = old
}

// learnAddresses stands in for guests that come up and use the network.
func (s *Server) learnAddresses(v *vm) {
	for i := range v.Nics {
		info := v.Nics[i].GetNicNetworkInfo().(config.VirtualEthernetNicNetworkInfo)
		if s.faults.noAddresses || value(info.Ipv4Config).IpAddress != nil {
			continue
		}
		s.leases++
		address := vmmcommon.NewIPv4Address()
		address.Value = new(fmt.Sprintf("198.18.%d.%d", s.leases/250, 1+s.leases%250))
		info.Ipv4Info = config.NewIpv4Info()
		info.Ipv4Info.LearnedIpAddresses = []vmmcommon.IPv4Address{*address}
		setNetworkInfo(&v.Nics[i], info)
	}
}
