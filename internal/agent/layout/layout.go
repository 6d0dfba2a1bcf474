// Package layout puts filesystems and RAID on a role's disks.
//
// Nothing here discards blocks, which would undo a prefill, and nothing goes on
// in the background once Apply has returned.
package layout

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/workload"
)

// Request names the disks of one role and what is to stand on them.
type Request struct {
	Role   string
	Layout plan.Layout
	// Devices are the role's raw disks, by index.
	Devices []workload.Volume
	// MountRoot gets a folder "<role>-<index>" for each filesystem. Every user
	// must be able to enter it, since PostgreSQL does not run as root.
	MountRoot string
}

// Apply builds the layout, destroying what the disks held, and returns its
// volumes: one for RAID, else one for each disk. Call Remove for the layout
// that stood there before.
func Apply(ctx context.Context, r Request) ([]workload.Volume, error) {
	if err := r.check(); err != nil {
		return nil, r.explain(err)
	}
	// An earlier attempt may have ended half-way.
	if err := Remove(ctx, r); err != nil {
		return nil, err
	}
	volumes, err := r.build(ctx, true)
	return volumes, r.explain(err)
}

// Open assembles and mounts a layout that Apply built, as after a reboot. It
// formats nothing, and does no harm if the layout is already open. As on any
// server, the resync that follows a power cut goes on in the background.
func Open(ctx context.Context, r Request) ([]workload.Volume, error) {
	if err := r.check(); err != nil {
		return nil, r.explain(err)
	}
	volumes, err := r.build(ctx, false)
	return volumes, r.explain(err)
}

// Remove takes the layout down and erases its signatures, which leaves raw
// disks. It does no harm if the layout is absent or incomplete.
func Remove(ctx context.Context, r Request) error {
	if r.Layout == (plan.Layout{}) {
		return nil
	}
	for _, disk := range r.Devices {
		if err := revive(disk.Path); err != nil {
			return r.explain(err)
		}
	}
	for i := range r.Devices {
		if err := unmount(ctx, r.folder(i)); err != nil {
			return r.explain(err)
		}
		if r.Layout.Filesystem == "zfs" && imported(ctx, r.name(i)) {
			if err := run(ctx, "zpool", "destroy", "-f", r.name(i)); err != nil {
				return r.explain(err)
			}
		}
	}
	return r.explain(release(ctx, paths(r.Devices)))
}

// build brings the layout up, making it anew if create is set.
func (r Request) build(ctx context.Context, create bool) ([]workload.Volume, error) {
	devices := r.Devices
	if isMD(r.Layout.RAID) {
		array, err := r.array(ctx, create)
		if err != nil {
			return nil, err
		}
		devices = []workload.Volume{array}
	}
	if r.Layout.Filesystem == "" {
		return devices, nil
	}
	// Btrfs and ZFS join the disks themselves.
	var volumes []workload.Volume
	for i := range r.volumeCount() {
		perVolume := len(devices) / r.volumeCount()
		volume, err := r.filesystem(ctx, i, paths(devices[i*perVolume:][:perVolume]), create)
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, volume)
	}
	return volumes, nil
}

func (r Request) folder(index int) string {
	return filepath.Join(r.MountRoot, fmt.Sprintf("%s-%d", r.Role, index))
}

// name is an array's or a pool's: short, the same on every boot, and unique on the machine.
func (r Request) name(index int) string {
	return fmt.Sprintf("hcilab-%08x", crc32.ChecksumIEEE([]byte(r.folder(index))))
}

func (r Request) explain(err error) error {
	if err == nil {
		return nil
	}
	what := strings.TrimSpace(r.Layout.Filesystem + " " + r.Layout.RAID)
	return fmt.Errorf("%s on the %s disks: %w", what, r.Role, err)
}

func paths(volumes []workload.Volume) (list []string) {
	for _, v := range volumes {
		list = append(list, v.Path)
	}
	return list
}

// run runs a program, and puts its own words in the error.
func run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = 5 * time.Second // a child that outlives it must not keep us waiting for its output
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, strings.TrimSpace(string(out)))
	}
	return nil
}
