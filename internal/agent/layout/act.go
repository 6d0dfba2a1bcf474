package layout

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/workload/host"
)

// redundancy is what md, Btrfs and ZFS each do in their own way. Each method
// returns when its work is done, with a note for the report.
type redundancy interface {
	fail(ctx context.Context, device string) (string, error)
	replace(ctx context.Context, device string) (string, error)
	scrub(ctx context.Context) (string, error)
}

// Act carries out an action on a layout that is open. drop_caches needs no Request.
func Act(ctx context.Context, r Request, a plan.Action) (note string, err error) {
	if a.Do == action.DropCaches {
		return "", host.DropCaches()
	}
	note, err = r.act(ctx, a)
	return note, r.explain(err)
}

func (r Request) act(ctx context.Context, a plan.Action) (string, error) {
	redundant := r.Layout.RAID != "" && !strings.HasSuffix(r.Layout.RAID, "raid0")
	var target redundancy
	switch found := holders(paths(r.Devices)); {
	case isMD(r.Layout.RAID) && redundant && len(found) == 1:
		target = mdArray(found[0])
	case isMD(r.Layout.RAID) && redundant:
		return "", errors.New("the array is not assembled")
	case r.Layout.Filesystem == "btrfs":
		target = btrfsVolumes{r}
	case r.Layout.Filesystem == "zfs":
		target = zfsPools{r}
	default:
		return "", fmt.Errorf("%s needs md RAID with redundancy, Btrfs or ZFS", a.Do)
	}
	switch {
	case a.Do == action.Scrub:
		return target.scrub(ctx)
	case a.Do != action.MemberFail && a.Do != action.MemberReplace:
		return "", fmt.Errorf("there is no action %q on disks", a.Do)
	case !redundant:
		return "", fmt.Errorf("%s would lose data; it needs a RAID level with redundancy", a.Do)
	case a.Member < 0 || a.Member >= len(r.Devices):
		return "", fmt.Errorf("there is no member %d; they count from 0 to %d", a.Member, len(r.Devices)-1)
	}
	do, disk := target.replace, r.Devices[a.Member]
	if a.Do == action.MemberFail {
		do = target.fail
	}
	note, err := do(ctx, disk.Path)
	if err != nil {
		return "", err
	}
	return disk.Name() + " " + note, nil
}

// volumeCount is how many filesystems the layout has.
func (r Request) volumeCount() int {
	if r.Layout.RAID != "" {
		return 1
	}
	return len(r.Devices)
}

// kernelName is a block device's name in sysfs, or "" for a plain file.
func kernelName(device string) string {
	node, err := filepath.EvalSymlinks(device)
	if err != nil || filepath.Dir(node) != "/dev" {
		return ""
	}
	return filepath.Base(node)
}
