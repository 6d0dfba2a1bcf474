package layout

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/workload/process"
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

// zfsPools acts on ZFS.
type zfsPools struct{ Request }

func (z zfsPools) fail(ctx context.Context, device string) (string, error) {
	return "is faulted.", run(ctx, "zpool", "offline", "-f", z.name(0), device)
}

func (z zfsPools) replace(ctx context.Context, device string) (string, error) {
	if _, err := z.fail(ctx, device); err != nil {
		return "", err
	}
	// Without its labels the disk counts as a new one. ZFS keeps them in partitions of its own making.
	name := kernelName(device)
	labelled, _ := filepath.Glob(filepath.Join(sysBlock, name, name+"*"))
	for i, partition := range labelled {
		labelled[i] = "/dev/" + filepath.Base(partition)
	}
	if err := release(ctx, append(labelled, device)); err != nil {
		return "", err
	}
	if err := run(ctx, "zpool", "replace", "-f", "-w", z.name(0), device); err != nil {
		return "", err
	}
	note, err := lastScan(ctx, z.name(0))
	return "was replaced: " + note, err
}

func (z zfsPools) scrub(ctx context.Context) (string, error) {
	var notes []string
	for i := range z.volumeCount() {
		if err := run(ctx, "zpool", "scrub", "-w", z.name(i)); err != nil {
			return "", err
		}
		note, err := lastScan(ctx, z.name(i))
		if err != nil {
			return "", err
		}
		notes = append(notes, note)
	}
	return strings.Join(notes, " "), nil
}

var scanLine = regexp.MustCompile(`scan: (.* with \d+ errors)`)

// lastScan is ZFS's own account of the last resilver or scrub. Lost data is an error.
func lastScan(ctx context.Context, pool string) (string, error) {
	status, err := process.Output(ctx, "zpool", "status", pool)
	if err != nil {
		return "", err
	}
	m := scanLine.FindStringSubmatch(status)
	if m == nil || !strings.Contains(status, "No known data errors") {
		return "", fmt.Errorf("the pool has lost data, or its scan did not finish: %s", status)
	}
	return m[1] + ".", nil
}
