package check

import (
	"fmt"
	"slices"

	"hcilab/internal/plan"
	"hcilab/internal/workload"
)

// planned is the spec that the agent will give an entry, with stand-ins for the volumes.
func planned(p *plan.Plan, s plan.Step, e plan.Entry, vm plan.VM) workload.Spec {
	group := p.Groups[vm.Group]
	spec := workload.Spec{
		RunID: p.RunID, VM: vm, Entry: e, CPUs: group.CPUs, Vars: p.Vars(s), Files: p.Files, Attempt: 1,
		Volumes: volumes(group.Disks, s.Layouts[vm.Group]), Warmup: max(plan.Seconds(s.WarmupS)-e.Offset(vm), 0),
	}
	if s.Length() > 0 {
		spec.Duration = s.Length() - e.Offset(vm)
	}
	return spec
}

// leastOverhead is less than any filesystem or RAID keeps for itself, so a job that fits is never refused.
const leastOverhead = 1 << 20

func volumes(disks []plan.Disk, layouts map[string]plan.Layout) (all []workload.Volume) {
	for _, d := range disks {
		l := layouts[d.Role]
		v := workload.Volume{Role: d.Role, Index: d.Index, Mounted: l.Filesystem != "", SizeBytes: d.SizeBytes}
		v.Path = fmt.Sprintf("/planned/%s-%d", d.Role, d.Index)
		if l.RAID != "" {
			if d.Index > 0 {
				continue
			}
			members := slices.DeleteFunc(slices.Clone(disks), func(o plan.Disk) bool { return o.Role != d.Role })
			v.SizeBytes = usable(l.RAID, int64(len(members)), d.SizeBytes)
		}
		if l != (plan.Layout{}) {
			v.SizeBytes = max(v.SizeBytes-leastOverhead, leastOverhead)
		}
		all = append(all, v)
	}
	return all
}

// usable is what is left of n disks after a RAID's copies or parity.
func usable(raid string, n, each int64) int64 {
	switch raid {
	case "raid1":
		return each
	case "raid10", "btrfs-raid1", "btrfs-raid10", "mirror": // ZFS stripes over pairs
		return n * each / 2
	case "raid5", "raidz":
		return (n - 1) * each
	case "raid6", "raidz2":
		return (n - 2) * each
	}
	return n * each
}
