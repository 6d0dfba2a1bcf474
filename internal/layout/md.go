package layout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hcilab/internal/workload"
)

const (
	sysBlock = "/sys/class/block"
	poll     = 200 * time.Millisecond
)

// array creates or assembles the md array, and waits until it is in sync.
func (r Request) array(ctx context.Context, create bool) (workload.Volume, error) {
	devices, node := paths(r.Devices), "/dev/md/"+r.name(0)
	var err error
	switch found := holders(devices); {
	case create:
		// mdadm would add a write-intent bitmap to large arrays only, and it costs writes.
		err = run(ctx, "mdadm", append([]string{"--create", node, "--run", "--metadata=1.2", "--bitmap=none",
			"--level=" + r.Layout.RAID, "--raid-devices=" + strconv.Itoa(len(devices))}, devices...)...)
	case len(found) != 1 || !mounted(r.folder(0)):
		// udev may have assembled it at boot, in part or read-only.
		err = persist(ctx, func() error {
			if err := stopArrays(ctx, devices); err != nil {
				return err
			}
			return run(ctx, "mdadm", append([]string{"--assemble", node}, devices...)...)
		})
	}
	if err != nil {
		return workload.Volume{}, err
	}
	found := holders(devices)
	if len(found) != 1 {
		return workload.Volume{}, fmt.Errorf("the disks belong to %d arrays, not to one", len(found))
	}
	if r.Layout.RAID != "raid0" {
		if err := synchronize(ctx, found[0]); err != nil {
			return workload.Volume{}, err
		}
	}
	sectors, err := strconv.ParseInt(attribute(found[0], "size"), 10, 64)
	return workload.Volume{Role: r.Role, Path: "/dev/" + found[0], SizeBytes: sectors * 512}, err
}

// synchronize lifts md's limit of 200 MB/s and waits for the first sync.
func synchronize(ctx context.Context, array string) error {
	if strings.HasPrefix(attribute(array, "md/array_state"), "read") {
		if err := run(ctx, "mdadm", "--readwrite", "/dev/"+array); err != nil {
			return err
		}
	}
	for _, limit := range []string{"sync_speed_max", "sync_speed_min"} {
		if err := os.WriteFile(filepath.Join(sysBlock, array, "md", limit), []byte("100000000"), 0); err != nil {
			return err
		}
	}
	for {
		// A new RAID 5 array is degraded until its last disk has been built.
		if attribute(array, "md/sync_action") == "idle" && attribute(array, "md/degraded") == "0" && attribute(array, "md/resync_start") == "none" {
			return nil
		}
		states, _ := filepath.Glob(filepath.Join(sysBlock, array, "md/dev-*/state"))
		working := 0
		for _, file := range states {
			if state, err := os.ReadFile(file); err == nil && !strings.Contains(string(state), "faulty") {
				working++
			}
		}
		if want := attribute(array, "md/raid_disks"); strconv.Itoa(working) != want {
			return fmt.Errorf("%s has %d working disks of %s; the console shows the kernel's I/O errors", array, working, want)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// holders names the md arrays that hold any of the devices.
func holders(devices []string) []string {
	var arrays []string
	for _, device := range devices {
		node, err := filepath.EvalSymlinks(device)
		if err != nil || filepath.Dir(node) != "/dev" {
			continue
		}
		found, _ := filepath.Glob(filepath.Join(sysBlock, filepath.Base(node), "holders/md*"))
		for _, path := range found {
			arrays = append(arrays, filepath.Base(path))
		}
	}
	slices.Sort(arrays)
	return slices.Compact(arrays)
}

func stopArrays(ctx context.Context, devices []string) error {
	for _, array := range holders(devices) {
		if err := run(ctx, "mdadm", "--stop", "/dev/"+array); err != nil {
			return err
		}
	}
	return nil
}

// release stops the arrays on some devices, and erases the few bytes by which
// the kernel and udev would recognize their contents.
func release(ctx context.Context, devices []string) error {
	return persist(ctx, func() error {
		if err := stopArrays(ctx, devices); err != nil {
			return err
		}
		return run(ctx, "wipefs", append([]string{"--all", "--quiet"}, devices...)...)
	})
}

// attribute reads a block device's sysfs file, and gives "" if it has none.
func attribute(device, name string) string {
	data, _ := os.ReadFile(filepath.Join(sysBlock, device, name))
	return strings.TrimSpace(string(data))
}

// persist tries again for some seconds, because udev opens a device for a
// moment after each change to it, and may even assemble an array again.
func persist(ctx context.Context, try func() error) error {
	for left := 50; ; left-- {
		if err := try(); err == nil || left == 0 || pause(ctx) != nil {
			return err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(poll):
		return nil
	}
}
