package qemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"hcilab/internal/platform/local/rbd"
)

// Disk is a data disk: a sparse file, or an RBD image.
type Disk struct {
	Bus, Target int
	SizeBytes   int64
	// Dir holds the file; the Machine's if empty.
	Dir string
	// Pool holds it in place of any folder.
	Pool *rbd.Pool `json:",omitempty"`
}

// DiskPath is the file behind a data disk, or the name of its image.
func (m *Machine) DiskPath(d Disk) string {
	name := fmt.Sprintf("%s-%d-%d", m.Name, d.Bus, d.Target)
	if d.Pool != nil {
		return name
	}
	return filepath.Join(cmp.Or(d.Dir, m.Dir), name+".raw")
}

func (m *Machine) makeDisk(ctx context.Context, d Disk) error {
	path := m.DiskPath(d)
	if d.Pool != nil {
		key, err := d.Pool.Key(ctx)
		if err != nil {
			return err
		}
		keyFile, confLink := filepath.Join(m.Dir, m.drive(d).keyFile()), filepath.Join(m.Dir, m.drive(d).confLink())
		return errors.Join(os.WriteFile(keyFile, key, 0o600), os.Symlink(d.Pool.Conf, confLink), d.Pool.Create(ctx, path, d.SizeBytes))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(f.Truncate(d.SizeBytes), f.Close())
}

const bootDrive = "boot"

// drive is the boot disk or a data disk.
type drive struct {
	id          string
	bus, target int
	// path and format are the lowest layer's. Each snapshot adds a qcow2 above it, unless it is in a pool.
	path, format string
	pool         *rbd.Pool
}

func (m *Machine) drive(d Disk) drive {
	return drive{fmt.Sprintf("disk-%d-%d", d.Bus, d.Target), d.Bus, d.Target, m.DiskPath(d), "raw", d.Pool}
}

func (m *Machine) drives() []drive {
	drives := []drive{{id: bootDrive, path: filepath.Join(m.Dir, bootFile), format: "qcow2"}}
	for _, d := range m.Disks {
		drives = append(drives, m.drive(d))
	}
	return drives
}

// keyFile holds the pool's key in the Machine's folder, so that it is in no argument.
func (d drive) keyFile() string { return d.id + ".key" }

// confLink leads to the pool's ceph.conf, whose own path Ceph may take for a list.
func (d drive) confLink() string { return d.id + ".ceph" }

// layer gives the node name, file and format that take a drive's writes after n snapshots.
func (d drive) layer(n int) (node, path, format string) {
	node = fmt.Sprintf("%s-layer%d", d.id, n)
	if n == 0 {
		return node, d.path, d.format
	}
	return node, fmt.Sprintf("%s.%d.qcow2", d.path, n), "qcow2"
}

// blockdev describes it to QEMU after so many snapshots. A data disk has no cache on this machine, wherever that can be.
func (d drive) blockdev(snapshots int) object {
	direct := object{"direct": true}
	if d.pool != nil {
		node, _, _ := d.layer(0)
		return object{
			"node-name": node, "driver": "rbd", "discard": "unmap", "cache": direct,
			"pool": d.pool.Name, "image": d.path, "conf": d.confLink(), "user": d.pool.User, "key-secret": d.keyFile(),
		}
	}
	node, path, format := d.layer(snapshots)
	file := object{"driver": "file", "filename": path}
	top := object{"node-name": node, "driver": format, "file": file, "discard": "unmap"}
	if d.id != bootDrive && DirectIO(filepath.Dir(path)) {
		top["cache"], file["aio"] = direct, "native" // the nodes below inherit the cache mode
	}
	return top
}

// DirectIO reports whether the files in a folder can bypass the host's page cache.
func DirectIO(dir string) bool {
	probe, err := os.CreateTemp(dir, ".direct-")
	if err != nil {
		return false
	}
	defer func() { _ = errors.Join(probe.Close(), os.Remove(probe.Name())) }()
	f, err := os.OpenFile(probe.Name(), os.O_RDWR|syscall.O_DIRECT, 0)
	return err == nil && f.Close() == nil
}
