package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// fixedName is the name of a whole SCSI, virtio, Xen or NVMe disk. The first virtio or Xen disk is left out, as the boot disk.
var fixedName = regexp.MustCompile(`^/dev/(?:(sd)([a-z]+)|(x?vd)([b-z]|[a-z]{2,})|(nvme)(\d+)n(\d+))$`)

// inKernelOrder compares fixed names part by part, so that sdz comes before sdaa and n9 before n10.
func inKernelOrder(a, b string) int {
	return slices.CompareFunc(fixedName.FindStringSubmatch(a)[1:], fixedName.FindStringSubmatch(b)[1:], func(x, y string) int {
		if x == "" || y == "" {
			return cmp.Compare(len(y), len(x)) // SCSI disks come first
		}
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

// MapDevices gives a volume to each fixed name among paths, such as /dev/sdb or
// /dev/nvme0n1: the distinct names, in the order in which Linux hands them out, get
// the volumes in theirs. Other paths are left out. The notes say what became of each name.
func (s Spec) MapDevices(paths []string) (volumes map[string]Volume, notes []string, err error) {
	names := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !fixedName.MatchString(p) })
	slices.SortFunc(names, inKernelOrder)
	names = slices.Compact(names)
	if slices.Contains(names, "/dev/sda") && !s.Entry.Workload.SdaIsData {
		return nil, nil, fmt.Errorf("%s names /dev/sda, the boot disk; start at /dev/sdb or, for a file from HCIBench, set sda_is_data: true on the workload", s.Entry.Workload.File)
	}
	if len(names) > len(s.Volumes) {
		return nil, nil, fmt.Errorf("%s names %d disks and group %s has %d; give the group more disks", s.Entry.Workload.File, len(names), s.VM.Group, len(s.Volumes))
	}
	volumes = map[string]Volume{}
	for i, name := range names {
		volumes[name] = s.Volumes[i]
		notes = append(notes, fmt.Sprintf("%s is disk %s", name, s.Volumes[i].Name()))
	}
	return volumes, notes, nil
}

// Name is the volume's name in a job file, as "data_0".
func (v Volume) Name() string { return fmt.Sprintf("%s_%d", v.Role, v.Index) }
