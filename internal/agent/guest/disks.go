// Package guest is what an agent knows of, and does to, the machine it runs on.
package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload/host"
)

// Machine is the guest. Its fields differ from the real one's only in tests.
type Machine struct {
	// Root is where /sys, /proc, /dev and /etc are found.
	Root string
	// DiskDir, if set, holds a file or link "<bus>-<target>" for each disk, and
	// says that this is no guest: nothing of the system is then changed.
	DiskDir string
}

func (m Machine) path(parts ...string) string {
	return filepath.Join(append([]string{cmp.Or(m.Root, "/")}, parts...)...)
}

// ErrDiskMissing is wrapped when a disk is not at its address, which early in a boot may pass.
var ErrDiskMissing = errors.New("no disk there")

// FindDisks finds the plan's disks by bus address, never by their sdX order,
// and refuses one of the wrong size, or one that is in use and not of a role that is ours.
func (m Machine) FindDisks(want []plan.Disk, ours func(role string) bool) ([]record.DiskFacts, error) {
	find := m.filesByAddress
	if m.DiskDir == "" {
		find = m.scsiByAddress
	}
	present, err := find(want)
	if err != nil {
		return nil, err
	}
	var found []record.DiskFacts
	for _, w := range want {
		name := fmt.Sprintf("disk %s_%d (bus %d, target %d)", w.Role, w.Index, w.Bus, w.Target)
		i := slices.IndexFunc(present, func(d record.DiskFacts) bool { return d.Bus == w.Bus && d.Target == w.Target })
		if i < 0 {
			return nil, fmt.Errorf("%s: %w; the VM has %s", name, ErrDiskMissing, describe(present))
		}
		d := present[i]
		switch {
		case d.SizeBytes != w.SizeBytes:
			return nil, fmt.Errorf("%s is %s with %d bytes, and the plan says %d; the platform attached another disk there", name, d.Device, d.SizeBytes, w.SizeBytes)
		case !ours(w.Role) && inUse(d.Device):
			return nil, fmt.Errorf("%s is %s, which is mounted or in use and may be the boot disk; it was not touched", name, d.Device)
		}
		d.Role, d.Index = w.Role, w.Index
		found = append(found, d)
	}
	return found, nil
}

func describe(disks []record.DiskFacts) string {
	var each []string
	for _, d := range disks {
		each = append(each, fmt.Sprintf("%s at bus %d, target %d", d.Device, d.Bus, d.Target))
	}
	return cmp.Or(strings.Join(each, "; "), "none")
}

// inUse reports whether a block device, or a partition of it, is mounted or held.
var inUse = func(device string) bool {
	f, err := os.OpenFile(device, os.O_RDONLY|os.O_EXCL, 0)
	if err == nil {
		_ = f.Close()
	}
	return errors.Is(err, syscall.EBUSY)
}

func (m Machine) filesByAddress(want []plan.Disk) ([]record.DiskFacts, error) {
	var disks []record.DiskFacts
	for _, w := range want {
		path, err := filepath.Abs(filepath.Join(m.DiskDir, fmt.Sprintf("%d-%d", w.Bus, w.Target)))
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		size, err := f.Seek(0, io.SeekEnd)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		disks = append(disks, record.DiskFacts{Bus: w.Bus, Target: w.Target, Device: path, SizeBytes: size})
	}
	return disks, nil
}

var (
	pciPart   = regexp.MustCompile(`^.*/[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`)
	hostPart  = regexp.MustCompile(`/(host\d+)/`)
	sasPort   = regexp.MustCompile(`^.*/port-\d+:\d+`)
	scsiPlace = regexp.MustCompile(`^\d+:\d+:(\d+):0$`) // host, channel, target, LUN 0
	busLabel  = regexp.MustCompile(`^SCSI(\d+)$`)
)

// scsiByAddress lists the SCSI disks. A controller's bus number is in its
// firmware label, as on vSphere. Without labels the boot disk's controller is
// bus 0, and the others follow in the order of their PCI addresses.
func (m Machine) scsiByAddress(want []plan.Disk) ([]record.DiskFacts, error) {
	blocks, err := filepath.Glob(m.path("sys/block/sd*"))
	if err != nil {
		return nil, err
	}
	byController := map[string][]record.DiskFacts{}
	for _, block := range blocks {
		if d, controller, ok := m.scsiDisk(block); ok {
			byController[controller] = append(byController[controller], d)
		}
	}
	order := func(controller string) string {
		if slices.ContainsFunc(byController[controller], func(d record.DiskFacts) bool { return d.Target == 0 && inUse(d.Device) }) {
			return " " + controller
		}
		return controller
	}
	controllers := slices.SortedFunc(maps.Keys(byController), func(a, b string) int { return cmp.Compare(order(a), order(b)) })
	buses := []int{0}
	for _, w := range want {
		buses = append(buses, w.Bus)
	}
	slices.Sort(buses)
	buses = slices.Compact(buses)

	var disks []record.DiskFacts
	for rank, controller := range controllers {
		bus := -1
		if label := busLabel.FindStringSubmatch(host.Line(controller, "label")); label != nil {
			bus, _ = strconv.Atoi(label[1])
		} else if len(controllers) == len(buses) {
			// With a controller missing or extra, its order would name the wrong disks.
			bus = buses[rank]
		}
		for _, d := range byController[controller] {
			d.Bus = bus
			disks = append(disks, d)
		}
	}
	return disks, nil
}

// scsiDisk reads one disk's place from sysfs, and gives its controller's folder.
func (m Machine) scsiDisk(block string) (d record.DiskFacts, controller string, ok bool) {
	device, err := filepath.EvalSymlinks(filepath.Join(block, "device"))
	place := scsiPlace.FindStringSubmatch(filepath.Base(device))
	adapter := hostPart.FindStringSubmatch(device)
	if controller = pciPart.FindString(device); err != nil || place == nil || adapter == nil || controller == "" {
		return d, "", false
	}
	target := place[1]
	// A SAS controller numbers its targets as it meets them. The phy is the slot.
	if port := sasPort.FindString(device); port != "" {
		phys, _ := filepath.Glob(filepath.Join(port, "phy-*"))
		if len(phys) == 0 {
			return d, "", false
		}
		target = phys[0][strings.LastIndex(phys[0], ":")+1:]
	}
	d.Target, _ = strconv.Atoi(target)
	d.Device = m.path("dev", filepath.Base(block))
	sectors, _ := strconv.ParseInt(host.Line(block, "size"), 10, 64)
	d.SizeBytes = sectors * 512
	d.Driver = host.Line(m.path("sys/class/scsi_host", adapter[1], "proc_name"))
	d.QueueDepth, _ = strconv.Atoi(host.Line(device, "queue_depth"))
	if _, chosen, ok := strings.Cut(host.Line(block, "queue/scheduler"), "["); ok {
		d.Scheduler, _, _ = strings.Cut(chosen, "]")
	}
	return d, controller, true
}
