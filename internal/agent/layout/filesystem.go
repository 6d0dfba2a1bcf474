package layout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"hcilab/internal/workload"
	"hcilab/internal/workload/host"
)

// extOptions write the inode tables and the journal now. "-T default" keeps
// mke2fs from choosing another block size and inode ratio for a small disk.
var extOptions = []string{"-q", "-F", "-T", "default", "-m", "0", "-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=0"}

var mkfsOptions = map[string][]string{
	"ext2":  extOptions,
	"ext3":  extOptions,
	"ext4":  extOptions,
	"xfs":   {"-q", "-f", "-K"},
	"btrfs": {"-q", "-f", "-K"},
}

// filesystem mounts the filesystem on some devices, making it first if create is set.
func (r Request) filesystem(ctx context.Context, index int, devices []string, create bool) (workload.Volume, error) {
	volume := workload.Volume{Role: r.Role, Index: index, Path: r.folder(index), Mounted: true}
	if !mounted(volume.Path) {
		if err := os.MkdirAll(volume.Path, 0o755); err != nil {
			return volume, err
		}
		mount := r.mountDevices
		if r.Layout.Filesystem == "zfs" {
			mount = r.mountPool
		}
		if err := mount(ctx, index, devices, create); err != nil {
			return volume, err
		}
	}
	if err := run(ctx, "sync", "--file-system", volume.Path); err != nil {
		return volume, err
	}
	var err error
	volume.SizeBytes, err = host.FreeBytes(volume.Path)
	return volume, err
}

func (r Request) mountDevices(ctx context.Context, index int, devices []string, create bool) error {
	kind := r.Layout.Filesystem
	if create {
		args := slices.Clone(mkfsOptions[kind])
		if profile, ok := strings.CutPrefix(r.Layout.RAID, "btrfs-"); ok {
			args = append(args, "--data", profile, "--metadata", profile)
		}
		if err := run(ctx, "mkfs."+kind, append(args, devices...)...); err != nil {
			return err
		}
	}
	var options []string
	if kind == "btrfs" {
		// Btrfs discards by default. The blueprint's options come later, and win.
		options = append(options, "nodiscard")
		for _, device := range devices[1:] {
			options = append(options, "device="+device)
		}
	}
	return mount(ctx, kind, devices[0], r.folder(index), append(options, r.mountOptions()...))
}

func (r Request) mountOptions() []string {
	return strings.FieldsFunc(r.Layout.MountOptions, func(c rune) bool { return c == ',' || c == ' ' })
}

func mount(ctx context.Context, kind, source, folder string, options []string) error {
	return run(ctx, "mount", "-t", kind, "-o", strings.Join(append([]string{"rw"}, options...), ","), source, folder)
}

func mounted(folder string) bool {
	var here, above unix.Stat_t
	return unix.Stat(folder, &here) == nil && unix.Stat(filepath.Dir(folder), &above) == nil && here.Dev != above.Dev
}

// unmount also removes the folder, so that nothing can write to the boot disk through it.
func unmount(ctx context.Context, folder string) error {
	if mounted(folder) {
		if err := persist(ctx, func() error { return run(ctx, "umount", folder) }); err != nil {
			return fmt.Errorf("%w; a script may have left a process that uses it", err)
		}
	}
	if err := os.Remove(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
