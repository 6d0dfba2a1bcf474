package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const guestFile = "vm.json"

// guest is a fleet's Machine, as it is kept in its folder between commands.
type guest struct {
	Machine
	Node string
	// Off says that its power was cut on purpose.
	Off bool
	// MovingTo is the node of a migration that is under way.
	MovingTo string
}

func (g *guest) save() error { return writeJSON(filepath.Join(g.Dir, guestFile), g) }

func loadGuest(dir string) (*guest, error) {
	g, err := readJSON[guest](filepath.Join(dir, guestFile))
	g.Dir = dir // the lab may have been moved
	return &g, err
}

// tryLock locks a folder against other processes and goroutines. Closing the
// file unlocks it. It gives nil if another has the lock.
func tryLock(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return f, nil
	} else if errors.Is(err, syscall.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, f.Close())
}

func withLock(ctx context.Context, dir string, work func() error) error {
	for {
		lock, err := tryLock(dir)
		if err != nil {
			return err
		}
		if lock != nil {
			return errors.Join(work(), lock.Close())
		}
		if err := sleep(ctx, poll); err != nil {
			return err
		}
	}
}

// withGuest works on a guest alone, after settling any migration that a killed hcilab left.
func withGuest(ctx context.Context, dir string, work func(*guest) error) error {
	return withLock(ctx, dir, func() error {
		g, err := loadGuest(dir)
		if err != nil {
			return fmt.Errorf("the VM is gone: %w", err)
		}
		if err := g.settle(ctx); err != nil {
			return err
		}
		return work(g)
	})
}

// unplannedEnd is nil unless a guest that should run does not. It is also nil
// while another is at work on the guest.
func unplannedEnd(dir string) error {
	lock, err := tryLock(dir)
	if lock == nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	g, err := loadGuest(dir)
	if err != nil || g.Off {
		return err
	}
	return g.Err()
}

// powerOff kills QEMU, so that neither it nor the guest writes anything more.
func (g *guest) powerOff(ctx context.Context) error {
	g.Off = true
	if err := g.save(); err != nil {
		return err
	}
	return terminate(ctx, filepath.Join(g.Dir, qemuRecord), 0)
}

func (g *guest) powerOn(ctx context.Context) error {
	if g.Err() != nil {
		if err := g.boot(ctx); err != nil {
			return err
		}
	}
	g.Off = false
	return g.save()
}

// snapshot freezes all the disks at one instant. Later writes go to new qcow2 layers.
func (g *guest) snapshot(ctx context.Context, name string) error {
	if slices.Contains(g.Snapshots, name) {
		return nil
	}
	// Recorded first: a boot that misses a layer fails, where one that ignored it would lose writes.
	below := len(g.Snapshots)
	g.Snapshots = append(g.Snapshots, name)
	if err := g.save(); err != nil {
		return err
	}
	// Once asked, QEMU goes through with it, so the answer must be heard.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), qemuDeadline)
	defer cancel()
	err := g.addLayers(ctx, below)
	if err != nil && ctx.Err() == nil {
		g.Snapshots = g.Snapshots[:below]
		return errors.Join(err, removeFiles(g.layerFiles(below+1)...), g.save())
	}
	return err
}

func (g *guest) addLayers(ctx context.Context, below int) error {
	running := g.Err() == nil
	var actions []object
	for _, d := range g.drives() {
		oldNode, oldPath, oldFormat := d.layer(below)
		node, path, format := d.layer(below + 1)
		if running {
			actions = append(actions, object{"type": "blockdev-snapshot-sync", "data": object{
				"node-name": oldNode, "snapshot-node-name": node, "snapshot-file": path, "format": format,
			}})
		} else if out, err := exec.CommandContext(ctx, "qemu-img", "create", "-q", "-f", format, "-F", oldFormat, "-b", oldPath, path).CombinedOutput(); err != nil {
			return fmt.Errorf("qemu-img: %w: %s", err, strings.TrimSpace(string(out)))
		}
	}
	if !running {
		return nil
	}
	return g.monitor(QMPFile).call(ctx, "transaction", object{"actions": actions}, nil)
}

func (m *Machine) layerFiles(n int) []string {
	var paths []string
	for _, d := range m.drives() {
		_, path, _ := d.layer(n)
		paths = append(paths, path)
	}
	return paths
}

// removeGuest stops a guest, if it was ever made, and removes all of it but its logs.
func removeGuest(ctx context.Context, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, guestFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return withLock(ctx, dir, func() error {
		if err := StopMachine(ctx, dir); err != nil {
			return err
		}
		g, err := loadGuest(dir)
		if err != nil {
			return err
		}
		var files []string
		for n := range len(g.Snapshots) + 1 {
			files = append(files, g.layerFiles(n)...)
		}
		for _, name := range []string{seedFile, QMPFile, incomingQMP, migrationSocket, relayFile, programLink, guestFile} {
			files = append(files, filepath.Join(dir, name))
		}
		return removeFiles(files...)
	})
}
