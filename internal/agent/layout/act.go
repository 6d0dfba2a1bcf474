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

// deed carries out one kind of action, and gives a note for the report.
type deed func(context.Context, Request, plan.Action) (note string, err error)

// deeds has every action that a guest carries out.
var deeds = map[string]deed{
	action.DropCaches:    dropCaches,
	action.Scrub:         scrub,
	action.MemberFail:    onMember(redundancy.fail),
	action.MemberReplace: onMember(redundancy.replace),
}

// Act carries out an action. One on disks needs the Request of a layout that is open.
func Act(ctx context.Context, r Request, a plan.Action) (note string, err error) {
	do, known := deeds[a.Do]
	if !known {
		return "", r.explain(fmt.Errorf("there is no action %q on disks", a.Do))
	}
	if note, err = do(ctx, r, a); a.Kind().On == action.Disks {
		err = r.explain(err)
	}
	return note, err
}

func dropCaches(context.Context, Request, plan.Action) (string, error) { return "", host.DropCaches() }

func scrub(ctx context.Context, r Request, a plan.Action) (string, error) {
	target, err := r.target(a)
	if err != nil {
		return "", err
	}
	return target.scrub(ctx)
}

// onMember does something to one disk, which the layout must be able to spare.
func onMember(do func(redundancy, context.Context, string) (string, error)) deed {
	return func(ctx context.Context, r Request, a plan.Action) (string, error) {
		target, err := r.target(a)
		switch {
		case err != nil:
			return "", err
		case !r.redundant():
			return "", fmt.Errorf("%s would lose data; it needs a RAID level with redundancy", a.Do)
		case a.Member < 0 || a.Member >= len(r.Devices):
			return "", fmt.Errorf("there is no member %d; they count from 0 to %d", a.Member, len(r.Devices)-1)
		}
		disk := r.Devices[a.Member]
		note, err := do(target, ctx, disk.Path)
		if err != nil {
			return "", err
		}
		return disk.Name() + " " + note, nil
	}
}

// target is what an action on the layout's disks goes through.
func (r Request) target(a plan.Action) (redundancy, error) {
	switch {
	case isMD(r.Layout.RAID) && r.redundant():
		if found := holders(paths(r.Devices)); len(found) == 1 {
			return mdArray(found[0]), nil
		}
		return nil, errors.New("the array is not assembled")
	case r.Layout.Filesystem == "btrfs":
		return btrfsVolumes{r}, nil
	case r.Layout.Filesystem == "zfs":
		return zfsPools{r}, nil
	}
	return nil, fmt.Errorf("%s needs md RAID with redundancy, Btrfs or ZFS", a.Do)
}

func (r Request) redundant() bool {
	return r.Layout.RAID != "" && !strings.HasSuffix(r.Layout.RAID, "raid0")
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
