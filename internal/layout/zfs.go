package layout

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// mountPool creates or imports a pool, and mounts its root dataset. Among the
// mount options, those of the form name=value are ZFS properties.
func (r Request) mountPool(ctx context.Context, index int, devices []string, create bool) error {
	pool := r.name(index)
	var properties, options []string
	for _, option := range r.mountOptions() {
		if strings.Contains(option, "=") {
			properties = append(properties, "-O", option)
		} else {
			options = append(options, option)
		}
	}
	var err error
	if create {
		err = run(ctx, "zpool", slices.Concat(
			[]string{"create", "-f", "-m", "legacy", "-o", "ashift=12", "-o", "autotrim=off", "-o", "cachefile=none"},
			properties, []string{pool}, vdevs(r.Layout.RAID, devices))...)
	} else if !imported(ctx, pool) {
		err = run(ctx, "zpool", "import", "-f", "-o", "cachefile=none", "-d", filepath.Dir(devices[0]), pool)
	}
	if err != nil {
		return err
	}
	return mount(ctx, "zfs", pool, r.folder(index), options)
}

// vdevs spells the devices for zpool. Mirrors are pairs, striped like RAID 10.
func vdevs(raid string, devices []string) []string {
	switch raid {
	case "mirror":
		var args []string
		for pair := range slices.Chunk(devices, 2) {
			args = append(append(args, raid), pair...)
		}
		return args
	case "raidz", "raidz2":
		return append([]string{raid}, devices...)
	}
	return devices
}

func imported(ctx context.Context, pool string) bool { return run(ctx, "zpool", "list", pool) == nil }

func destroyPool(ctx context.Context, pool string) error {
	if !imported(ctx, pool) {
		return nil
	}
	return run(ctx, "zpool", "destroy", "-f", pool)
}
