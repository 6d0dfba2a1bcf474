package qemu

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hcilab/internal/platform/local/here"
)

const guestFile = "vm.json"

// Guest is a fleet's Machine, as it is kept in its folder between commands.
type Guest struct {
	Machine
	Node string
	// Off says that its power was cut on purpose.
	Off bool
	// Unpinned says that it may be restarted on another node, and Stranded that it ran until its node lost power.
	Unpinned, Stranded bool
	// MovingTo is the node of a migration that is under way.
	MovingTo string
}

func (g *Guest) Save() error { return here.WriteJSON(filepath.Join(g.Dir, guestFile), g) }

func LoadGuest(dir string) (*Guest, error) {
	g, err := here.ReadJSON[Guest](filepath.Join(dir, guestFile))
	g.Dir = dir // the lab may have been moved
	return &g, err
}

// WithGuest works on a guest alone, after settling any migration that a killed hcilab left.
func WithGuest(ctx context.Context, dir string, work func(*Guest) error) error {
	return here.WithLock(ctx, dir, func() error {
		g, err := LoadGuest(dir)
		if err != nil {
			return fmt.Errorf("the VM is gone: %w", err)
		}
		if err := g.settle(ctx); err != nil {
			return err
		}
		return work(g)
	})
}

// UnplannedEnd is nil unless a guest that should run does not. It is also nil
// while another is at work on the guest.
func UnplannedEnd(dir string) error {
	lock := here.FolderLock(dir)
	if free, err := lock.TryLock(); !free {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	g, err := LoadGuest(dir)
	if err != nil || g.Off {
		return err
	}
	return g.Err()
}

// PowerOff kills QEMU, so that neither it nor the guest writes anything more.
func (g *Guest) PowerOff(ctx context.Context) error {
	g.Off, g.Stranded = true, false
	return g.kill(ctx)
}

// LoseNode is PowerOff as a part of its node's.
func (g *Guest) LoseNode(ctx context.Context) error {
	g.Off, g.Stranded = true, g.Stranded || !g.Off
	return g.kill(ctx)
}

func (g *Guest) kill(ctx context.Context) error {
	if err := g.Save(); err != nil {
		return err
	}
	return here.Terminate(ctx, filepath.Join(g.Dir, qemuRecord), 0)
}

func (g *Guest) PowerOn(ctx context.Context) error {
	if g.Err() != nil {
		if err := g.boot(ctx); err != nil {
			return err
		}
	}
	g.Off, g.Stranded = false, false
	return g.Save()
}

// Snapshot freezes all the disks at one instant. Later writes to a file go to a new qcow2 layer; an RBD image gets a snapshot of its own.
func (g *Guest) Snapshot(ctx context.Context, name string) error {
	if slices.Contains(g.Snapshots, name) {
		return nil
	}
	// Recorded first: a boot that misses a layer fails, where one that ignored it would lose writes.
	below := len(g.Snapshots)
	g.Snapshots = append(g.Snapshots, name)
	if err := g.Save(); err != nil {
		return err
	}
	// Once asked, QEMU goes through with it, so the answer must be heard.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), qemuDeadline)
	defer cancel()
	err := g.addLayers(ctx, below)
	if err != nil && ctx.Err() == nil {
		g.Snapshots = g.Snapshots[:below]
		return errors.Join(err, here.RemoveFiles(g.layerFiles(below+1)...), g.Save())
	}
	return err
}

func (g *Guest) addLayers(ctx context.Context, below int) error {
	running := g.Err() == nil
	var actions []object
	for _, d := range g.drives() {
		oldNode, oldPath, oldFormat := d.layer(below)
		node, path, format := d.layer(below + 1)
		var err error
		switch name := g.Snapshots[below]; {
		case running && d.pool != nil:
			actions = append(actions, object{"type": "blockdev-snapshot-internal-sync", "data": object{"device": d.blockdev(below)["node-name"], "name": name}})
		case running:
			actions = append(actions, object{"type": "blockdev-snapshot-sync", "data": object{
				"node-name": oldNode, "snapshot-node-name": node, "snapshot-file": path, "format": format,
			}})
		case d.pool != nil:
			err = d.pool.Snapshot(ctx, d.path, name)
		default:
			err = overlay(ctx, path, oldPath, oldFormat)
		}
		if err != nil {
			return err
		}
	}
	if !running {
		return nil
	}
	return g.QMP(ctx, "transaction", object{"actions": actions}, nil)
}

func (m *Machine) layerFiles(n int) []string {
	var paths []string
	for _, d := range m.drives() {
		if _, path, _ := d.layer(n); d.pool == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// RemoveGuest stops a guest, if it was ever made, and removes all of it but its logs.
func RemoveGuest(ctx context.Context, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, guestFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return here.WithLock(ctx, dir, func() error {
		if err := Stop(ctx, dir); err != nil {
			return err
		}
		g, err := LoadGuest(dir)
		if err != nil {
			return err
		}
		var files []string
		for _, d := range g.drives() {
			if d.pool == nil {
				continue
			}
			if err := d.pool.Remove(ctx, d.path); err != nil {
				return err
			}
			files = append(files, filepath.Join(dir, d.keyFile()), filepath.Join(dir, d.confLink()))
		}
		for n := range len(g.Snapshots) + 1 {
			files = append(files, g.layerFiles(n)...)
		}
		for _, name := range []string{SeedFile, QMPFile, incomingQMP, migrationSocket, relayFile, programLink, guestFile} {
			files = append(files, filepath.Join(dir, name))
		}
		return here.RemoveFiles(files...)
	})
}
