package layout

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"hcilab/internal/plan"
)

// raids gives each kind of RAID its least number of disks, and the filesystem
// that provides it; md has none.
var raids = map[string]struct {
	disks      int
	filesystem string
}{
	"raid0": {2, ""}, "raid1": {2, ""}, "raid5": {3, ""}, "raid6": {4, ""}, "raid10": {2, ""},
	"btrfs-raid0": {2, "btrfs"}, "btrfs-raid1": {2, "btrfs"}, "btrfs-raid10": {2, "btrfs"},
	"mirror": {2, "zfs"}, "raidz": {2, "zfs"}, "raidz2": {3, "zfs"},
}

func isMD(raid string) bool { return strings.HasPrefix(raid, "raid") && raids[raid].filesystem == "" }

// Check says whether this machine has the programs that a layout needs, so that
// a run can fail before its first step.
func Check(l plan.Layout) error {
	var programs []string
	if isMD(l.RAID) {
		programs = append(programs, "mdadm")
	}
	switch _, known := mkfsOptions[l.Filesystem]; {
	case l.Filesystem == "zfs":
		if _, err := exec.LookPath("zpool"); err != nil {
			return errors.New("this image has no ZFS; build one with `scripts/build-image --zfs`, or choose another filesystem")
		}
	case known:
		programs = append(programs, "mkfs."+l.Filesystem)
	case l.Filesystem != "":
		return fmt.Errorf("there is no filesystem %q; use ext2, ext3, ext4, xfs, btrfs or zfs", l.Filesystem)
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("this image has no %s; use an image from scripts/build-image", program)
		}
	}
	return nil
}

func (r Request) check() error {
	l, disks := r.Layout, len(r.Devices)
	raid, known := raids[l.RAID]
	switch {
	case l.MountOptions != "" && l.Filesystem == "":
		return errors.New("mount_options need a filesystem")
	case l.RAID == "":
	case !known:
		return fmt.Errorf("there is no RAID level %q", l.RAID)
	case raid.filesystem != "" && raid.filesystem != l.Filesystem:
		return fmt.Errorf("%s needs `filesystem: %s`", l.RAID, raid.filesystem)
	case disks < raid.disks:
		return fmt.Errorf("%s needs at least %d disks, and the role has %d; raise its count", l.RAID, raid.disks, disks)
	case l.RAID == "mirror" && disks%2 != 0:
		return fmt.Errorf("mirror joins disks in pairs, and the role has %d; give it an even count", disks)
	}
	return Check(l)
}
