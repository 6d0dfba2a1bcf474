package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

var fixedName = regexp.MustCompile(`^/dev/sd[a-z]+$`)

// MapDevices gives a volume to each fixed /dev/sdX name among paths: the
// distinct names, in the order in which Linux hands them out, get the volumes
// in theirs. Other paths are left out. The notes say what became of each name.
func (s Spec) MapDevices(paths []string) (volumes map[string]Volume, notes []string, err error) {
	names := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !fixedName.MatchString(p) })
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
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
