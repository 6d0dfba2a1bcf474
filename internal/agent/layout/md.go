package layout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/store"
	"hcilab/internal/workload"
	"hcilab/internal/workload/host"
)

const (
	sysBlock = "/sys/class/block"
	poll     = 200 * time.Millisecond
)

// array creates the md array and waits until it is in sync, or assembles it as it was left.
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
		err = runOnFree(ctx, devices, "mdadm", "--assemble", "--run", node)
	}
	if err != nil {
		return workload.Volume{}, err
	}
	found := holders(devices)
	if len(found) != 1 {
		return workload.Volume{}, fmt.Errorf("the disks belong to %d arrays, not to one", len(found))
	}
	array := mdArray(found[0])
	if strings.HasPrefix(array.get("array_state"), "read") {
		err = run(ctx, "mdadm", "--readwrite", array.node())
	}
	if err == nil && create && r.Layout.RAID != "raid0" {
		err = array.synchronize(ctx)
	}
	if err != nil {
		return workload.Volume{}, err
	}
	sectors, err := strconv.ParseInt(host.Line(sysBlock, found[0], "size"), 10, 64)
	return workload.Volume{Role: r.Role, Path: array.node(), SizeBytes: sectors * 512}, err
}

// mdArray is an array's kernel name, as "md127".
type mdArray string

func (a mdArray) node() string           { return "/dev/" + string(a) }
func (a mdArray) get(name string) string { return host.Line(sysBlock, string(a), "md/"+name) }

func (a mdArray) set(name, value string) error {
	return os.WriteFile(filepath.Join(sysBlock, string(a), "md", name), []byte(value), 0)
}

// synchronize waits for the first sync, with md's limit of 200 MB/s lifted meanwhile.
func (a mdArray) synchronize(ctx context.Context) error {
	limit := func(speed string) error {
		return errors.Join(a.set("sync_speed_max", speed), a.set("sync_speed_min", speed))
	}
	if err := limit("100000000"); err != nil {
		return err
	}
	return errors.Join(a.await(ctx), limit("system"))
}

// await returns when md has nothing left to do: every member is in sync, and no check runs.
func (a mdArray) await(ctx context.Context) error {
	for {
		files, _ := filepath.Glob(filepath.Join(sysBlock, string(a), "md/dev-*/state"))
		if len(files) == 0 {
			return fmt.Errorf("%s is gone", a)
		}
		settled := a.get("sync_action") == "idle" && a.get("resync_start") == "none"
		for _, file := range files {
			state := host.Line(file)
			if strings.Contains(state, "faulty") {
				return fmt.Errorf("%s of %s has failed; the console shows the kernel's I/O errors", filepath.Base(filepath.Dir(file)), a)
			}
			settled = settled && strings.Contains(state, "in_sync")
		}
		if settled {
			return nil
		}
		if err := store.Sleep(ctx, poll); err != nil {
			return err
		}
	}
}

func (a mdArray) fail(ctx context.Context, device string) (string, error) {
	if a.get("dev-"+kernelName(device)+"/state") == "" {
		return "had already failed.", nil
	}
	if err := run(ctx, "mdadm", a.node(), "--fail", device); err != nil {
		return "", err
	}
	return "was failed and removed.", persist(ctx, func() error { return run(ctx, "mdadm", a.node(), "--remove", device) })
}

func (a mdArray) replace(ctx context.Context, device string) (string, error) {
	if _, err := a.fail(ctx, device); err != nil {
		return "", err
	}
	// Without its superblock the disk counts as a new one.
	if err := persist(ctx, func() error { return run(ctx, "wipefs", "--all", "--quiet", device) }); err != nil {
		return "", err
	}
	if err := persist(ctx, func() error { return run(ctx, "mdadm", a.node(), "--add", device) }); err != nil {
		return "", err
	}
	return "was rebuilt in full" + a.limits(), a.await(ctx)
}

func (a mdArray) scrub(ctx context.Context) (string, error) {
	if a.get("degraded") != "0" {
		return "", errors.New("md cannot check an array that lacks a member; replace it first")
	}
	// After a power cut, a resync may still be running.
	if err := a.await(ctx); err != nil {
		return "", err
	}
	if err := persist(ctx, func() error { return a.set("sync_action", "check") }); err != nil {
		return "", err
	}
	err := a.await(ctx)
	return "The check found " + a.get("mismatch_cnt") + " mismatched sectors" + a.limits(), err
}

func (a mdArray) limits() string {
	number := func(name string) string { return strings.TrimSuffix(a.get(name), " (system)") }
	return fmt.Sprintf(", within md's speed limits of %s to %s KiB/s for each disk.", number("sync_speed_min"), number("sync_speed_max"))
}

// holders names the md arrays that hold any of the devices.
func holders(devices []string) []string {
	var arrays []string
	for _, device := range devices {
		found, _ := filepath.Glob(filepath.Join(sysBlock, kernelName(device), "holders/md*"))
		for _, path := range found {
			arrays = append(arrays, filepath.Base(path))
		}
	}
	slices.Sort(arrays)
	return slices.Compact(arrays)
}

// runOnFree stops the arrays on some devices and runs a program on those, until both succeed.
func runOnFree(ctx context.Context, devices []string, program string, args ...string) error {
	return persist(ctx, func() error {
		for _, array := range holders(devices) {
			if err := run(ctx, "mdadm", "--stop", "/dev/"+array); err != nil {
				return err
			}
		}
		return run(ctx, program, slices.Concat(args, devices)...)
	})
}

// release stops the arrays on some devices, and erases the few bytes by which
// the kernel and udev would recognize their contents.
func release(ctx context.Context, devices []string) error {
	return runOnFree(ctx, devices, "wipefs", "--all", "--quiet")
}

// persist tries again for some seconds, because udev opens a device for a
// moment after each change to it, and may even assemble an array again.
func persist(ctx context.Context, try func() error) error {
	return host.Persist(ctx, poll, backoff.WithMaxTries(51), try)
}
