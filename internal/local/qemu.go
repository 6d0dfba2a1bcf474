package local

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
)

// The guests' network, which QEMU emulates for each guest on its own.
const (
	GuestNetwork = "10.0.2.0/24"
	GuestGateway = "10.0.2.2"
	GuestAddress = "10.0.2.15" // by DHCP; forwarded ports lead here
	// RelayAddress is where a guest finds the store.
	RelayAddress = "10.0.2.100"
	// GuestEndpoint is the store's URL for a guest, unless Relay.GuestPort is set.
	GuestEndpoint = "http://" + RelayAddress + ":8333"
)

// lastLSITarget is the last of the eight ports of QEMU's LSI SAS controller.
const lastLSITarget = 7

type object = map[string]any

// args is QEMU's command line.
func (m *Machine) args(forwards map[int]string) ([]string, error) {
	args := []string{
		"-name", m.Name, "-machine", "q35", "-nodefaults", "-no-user-config", "-display", "none",
		"-smp", strconv.Itoa(m.CPUs), "-m", fmt.Sprintf("%dM", m.MemoryMiB),
		"-chardev", "file,id=console,append=on,path=" + ConsoleFile, "-serial", "chardev:console",
		"-qmp", "unix:" + QMPFile + ",server=on,wait=off",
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
			RelayAddress, cmp.Or(m.Relay.GuestPort, portOf(GuestEndpoint)), programLink, relayFile)
	}
	for _, guest := range slices.Sorted(maps.Keys(forwards)) {
		options += fmt.Sprintf(",hostfwd=tcp:%s-:%d", forwards[guest], guest)
	}
	return options
}

func (m *Machine) storage() ([]string, error) {
	var args []string
	// As JSON, a path needs no escaping. These maps always encode.
	blockdev := func(o object) {
		text, _ := json.Marshal(o)
		args = append(args, "-blockdev", string(text))
	}
	buses, controllers := m.buses()
	for _, bus := range buses {
		c := controllers[bus]
		device := fmt.Sprintf("%s,id=scsi%d,addr=%#x", c.Model, bus, c.Slot)
		if c.Model == VirtioSCSI {
			// Out of QEMU's main loop, which pauses to start each relay.
			args = append(args, "-object", fmt.Sprintf("iothread,id=io%d", bus))
			device += fmt.Sprintf(",iothread=io%d", bus)
		}
		args = append(args, "-device", device)
	}
	// By default a full host disk pauses the guest, which would look like a hang.
	attach := func(node string, bus, target int) string {
		return fmt.Sprintf("scsi-hd,id=%s,drive=%[1]s,bus=scsi%d.0,channel=0,scsi-id=%d,lun=0,wwn=%#x,werror=report",
			node, bus, target, 0x5000000000000001+uint64(bus)<<24+uint64(target)<<8)
	}

	// The overlay dies with the fleet, so its flushes need not compete with the measured disks.
	noFlush := object{"no-flush": true}
	blockdev(object{"node-name": "boot", "driver": "qcow2", "cache": noFlush, "file": object{"driver": "file", "filename": bootFile, "cache": noFlush}})
	args = append(args, "-device", attach("boot", 0, 0)+",bootindex=0")

	for _, d := range m.Disks {
		if controllers[d.Bus].Model == LSISAS && d.Target > lastLSITarget {
			return nil, fmt.Errorf("%s has a disk at target %d, but QEMU's LSI controller ends at %d; spread the disks over more controllers", m.Name, d.Target, lastLSITarget)
		}
		node := fmt.Sprintf("disk-%d-%d", d.Bus, d.Target)
		file := object{"node-name": node, "driver": "file", "filename": m.DiskPath(d), "discard": "unmap"}
		if directIO(filepath.Dir(m.DiskPath(d))) {
			file["cache"], file["aio"] = object{"direct": true}, "native"
		}
		blockdev(file)
		args = append(args, "-device", attach(node, d.Bus, d.Target))
	}
	for i, iso := range m.CDs {
		node := fmt.Sprintf("cd%d", i)
		blockdev(object{"node-name": node, "driver": "file", "filename": iso, "read-only": true})
		args = append(args, "-device", fmt.Sprintf("ide-cd,drive=%s,bus=ide.%d", node, i))
	}
	return args, nil
}

// QMP runs a monitor command that takes no arguments, and gives what it returns.
func (m *Machine) QMP(ctx context.Context, command string) (json.RawMessage, error) {
	conn, err := dialIn(ctx, m.Dir, QMPFile)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	replies := json.NewDecoder(conn)
	var result json.RawMessage
	for _, name := range []string{"qmp_capabilities", command} {
		if err := json.NewEncoder(conn).Encode(object{"execute": name}); err != nil {
			return nil, err
		}
		for result = nil; result == nil; { // the greeting and events come in between
			var reply struct {
				Return json.RawMessage
				Error  *struct{ Desc string }
			}
			if err := replies.Decode(&reply); err != nil {
				return nil, err
			}
			if reply.Error != nil {
				return nil, fmt.Errorf("QMP %s: %s", name, reply.Error.Desc)
			}
			result = reply.Return
		}
	}
	return result, nil
}
