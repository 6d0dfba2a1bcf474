package qemu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"hcilab/internal/platform/local/here"
)

// The guests' network, which QEMU emulates for each guest on its own.
const (
	GuestNetwork = "10.0.2.0/24"
	GuestGateway = "10.0.2.2"
	GuestAddress = "10.0.2.15" // by DHCP; forwarded ports lead here
	// RelayAddress is where a guest finds the store.
	RelayAddress = "10.0.2.100"
	// GuestEndpoint is the store's URL for a guest, unless its relay's GuestPort is set.
	GuestEndpoint = "http://" + RelayAddress + ":8333"
)

// lastLSITarget is the last of the eight ports of QEMU's LSI SAS controller.
const lastLSITarget = 7

type object = map[string]any

// Args is QEMU's command line.
func (m *Machine) Args(socket string, forwards map[int]string) ([]string, error) {
	args := []string{
		"-name", m.Name, "-machine", "q35", "-nodefaults", "-no-user-config", "-display", "none",
		"-smp", strconv.Itoa(m.CPUs), "-m", fmt.Sprintf("%dM", m.MemoryMiB),
		"-chardev", "file,id=console,append=on,path=" + ConsoleFile, "-serial", "chardev:console",
		"-qmp", "unix:" + socket + ",server=on,wait=off",
		"-netdev", m.network(forwards), "-device", cmp.Or(m.NIC, "virtio-net-pci") + ",netdev=net,id=nic,romfile=",
		"-device", "virtio-rng-pci",
	}
	switch m.Accelerator {
	case "kvm":
		args = append(args, "-accel", "kvm", "-cpu", "host")
	case "tcg":
		args = append(args, "-accel", "tcg,tb-size=256", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq")
	default:
		return nil, fmt.Errorf("the accelerator is %q; it must be kvm or tcg", m.Accelerator)
	}
	storage, err := m.storage()
	return slices.Concat(args, storage, m.ExtraArgs), err
}

func (m *Machine) network(forwards map[int]string) string {
	options := "user,id=net,restrict=on,ipv6=off"
	if m.Relay != nil {
		options += fmt.Sprintf(",guestfwd=tcp:%s:%d-cmd:./%s local relay %s",
			RelayAddress, cmp.Or(m.Relay.GuestPort, here.PortOf(GuestEndpoint)), programLink, relayFile)
	}
	for _, guest := range slices.Sorted(maps.Keys(forwards)) {
		options += ",hostfwd=" + forwardRule(guest, forwards[guest])
	}
	return options
}

func forwardRule(guest int, host string) string { return fmt.Sprintf("tcp:%s-:%d", host, guest) }

func (m *Machine) storage() ([]string, error) {
	var args []string
	// As JSON, a path needs no escaping. These maps always encode.
	blockdev := func(o object) {
		text, _ := json.Marshal(o)
		args = append(args, "-blockdev", string(text))
	}
	buses := slices.Collect(maps.Keys(m.Controllers))
	for _, d := range m.drives() {
		buses = append(buses, d.bus)
	}
	slices.Sort(buses)
	for _, bus := range slices.Compact(buses) {
		model, slot := cmp.Or(m.Controllers[bus].Model, VirtioSCSI), cmp.Or(m.Controllers[bus].Slot, 0x10+bus)
		device := fmt.Sprintf("%s,id=scsi%d,addr=%#x", model, bus, slot)
		if model == VirtioSCSI {
			// Out of QEMU's main loop, which pauses to start each relay.
			args = append(args, "-object", fmt.Sprintf("iothread,id=io%d", bus))
			device += fmt.Sprintf(",iothread=io%d", bus)
		}
		args = append(args, "-device", device)
	}
	for _, d := range m.drives() {
		if m.Controllers[d.bus].Model == LSISAS && d.target > lastLSITarget {
			return nil, fmt.Errorf("%s has a disk at target %d, but QEMU's LSI controller ends at %d; spread the disks over more controllers", m.Name, d.target, lastLSITarget)
		}
		top := d.blockdev(len(m.Snapshots))
		// By default a full host disk pauses the guest, which would look like a hang.
		device := fmt.Sprintf("scsi-hd,id=%s,drive=%s,bus=scsi%d.0,channel=0,scsi-id=%d,lun=0,wwn=%#x,werror=report",
			d.id, top["node-name"], d.bus, d.target, 0x5000000000000001+uint64(d.bus)<<24+uint64(d.target)<<8)
		if d.id == bootDrive {
			device += ",bootindex=0"
		}
		if d.pool != nil {
			args = append(args, "-object", fmt.Sprintf("secret,id=%s,format=base64,file=%[1]s", d.keyFile()))
		}
		blockdev(top)
		args = append(args, "-device", device)
	}
	for i, iso := range m.CDs {
		node := fmt.Sprintf("cd%d", i)
		blockdev(object{"node-name": node, "driver": "file", "filename": iso, "read-only": true})
		args = append(args, "-device", fmt.Sprintf("ide-cd,drive=%s,bus=ide.%d", node, i))
	}
	return args, nil
}
