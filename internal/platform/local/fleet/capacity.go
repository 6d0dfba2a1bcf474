package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"

	"hcilab/internal/platform/local/qemu"
)

const (
	// overlayRoom is for what a guest writes to its boot disk.
	overlayRoom = 256 << 20

	shrink = "Make it smaller with `params`, or with `params_file` set to the blueprint's small.yaml"
)

// CheckRoom judges a fleet that is yet to start. It needs only the plan, Dir and Disks.
func (f *Fleet) CheckRoom(ctx context.Context, warn func(seen, fix string)) error {
	machines, err := f.machines(new(url.URL))
	if err != nil {
		return err
	}
	return f.checkCapacity(ctx, machines, warn)
}

// checkCapacity refuses a fleet that would make this machine swap or run out of
// disk, and warns of what would colour its results.
func (f *Fleet) checkCapacity(ctx context.Context, machines []*qemu.Machine, warn func(seen, fix string)) error {
	var memory uint64
	cpus := 0
	needs := map[string]uint64{} // by folder
	dataDirs := map[string]bool{}
	if cluster := f.cluster(); cluster != nil {
		memory, needs[cluster.Dir], dataDirs[cluster.Dir] = cluster.Memory(), cluster.Space(), true
	}
	for _, m := range machines {
		memory += m.Memory()
		cpus += m.CPUs
		needs[filepath.Dir(m.Dir)] += overlayRoom
		for _, d := range m.Disks {
			if dir := cmp.Or(d.Dir, filepath.Dir(m.Dir)); d.Pool == nil {
				needs[dir] += uint64(d.SizeBytes)
				dataDirs[dir] = true
			}
		}
	}
	if err := errors.Join(CheckMemory(memory), checkSpace(needs), f.checkCeph(ctx, machines)); err != nil {
		return err
	}
	if cpus > runtime.NumCPU() {
		warn(fmt.Sprintf("%d vCPUs share this machine's %d CPUs, so the guests will slow each other", cpus, runtime.NumCPU()), "For figures, use fewer.")
	}
	for _, dir := range slices.Sorted(maps.Keys(dataDirs)) {
		if near, _, err := nearest(dir); err == nil && !qemu.DirectIO(near) {
			warn(dir+" has no direct I/O, so results will measure this machine's page cache", "Choose another folder with `storage`.")
		}
	}
	return nil
}

// CheckMemory is nil if this machine has so many bytes available.
func CheckMemory(need uint64) error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	info, err := proc.Meminfo()
	if err != nil {
		return err
	}
	if free := info.MemAvailableBytes; free != nil && need > *free {
		return fmt.Errorf("the fleet needs %s of memory and this machine has %s available. %s", humanize.IBytes(need), humanize.IBytes(*free), shrink)
	}
	return nil
}

// checkSpace counts disks at their full size, since a prefill writes every block.
func checkSpace(needs map[string]uint64) error {
	byDevice := map[uint64]uint64{}
	for dir, need := range needs {
		_, device, err := nearest(dir)
		if err != nil {
			return err
		}
		byDevice[device] += need
	}
	for _, dir := range slices.Sorted(maps.Keys(needs)) {
		near, device, err := nearest(dir)
		var space syscall.Statfs_t
		if err == nil {
			err = syscall.Statfs(near, &space)
		}
		if err != nil {
			return err
		}
		if free := space.Bavail * uint64(space.Bsize); byDevice[device] > free {
			return fmt.Errorf("the fleet's disks need %s on the filesystem of %s, which has %s free. %s, or give the disks another folder with `storage`",
				humanize.IBytes(byDevice[device]), near, humanize.IBytes(free), shrink)
		}
	}
	return nil
}

// nearest gives a folder or, if that is yet to be made, the closest parent that exists.
func nearest(dir string) (path string, device uint64, err error) {
	for {
		var info syscall.Stat_t
		switch err := syscall.Stat(dir, &info); {
		case errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir):
			dir = filepath.Dir(dir)
		case err != nil:
			return "", 0, fmt.Errorf("%s: %w", dir, err)
		case info.Mode&syscall.S_IFMT != syscall.S_IFDIR:
			return "", 0, fmt.Errorf("%s is not a folder; `storage` and `work_dir` name folders", dir)
		default:
			return dir, info.Dev, nil
		}
	}
}
