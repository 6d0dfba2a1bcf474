// Package labstore starts and stops a built-in store, whatever its folder's format, and has the relay by
// which a local guest reaches that or any other.
package labstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
)

// Start serves the store in a folder, which is made if it is missing.
func Start(ctx context.Context, f builtin.Folder, o builtin.Options, out io.Writer) (cfg store.Config, err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return cfg, err
	}
	err = here.WithLock(ctx, string(f), func() error {
		cfg, err = start(ctx, f, o, out)
		return err
	})
	return cfg, err
}

func start(ctx context.Context, f builtin.Folder, o builtin.Options, out io.Writer) (store.Config, error) {
	if seaweedServes(f) {
		return f.Config()
	}
	if err := migrate(ctx, f, out); err != nil {
		return store.Config{}, err
	}
	return f.Start(ctx, o)
}

// Revive is Start for a store that has not been stopped.
func Revive(ctx context.Context, f builtin.Folder, out io.Writer) error {
	return here.WithLock(ctx, string(f), func() error {
		if !f.Wanted() {
			return fmt.Errorf("it has been stopped. Run this command again to read its files, or serve it with `hcilab local store start %s`", f)
		}
		_, err := start(ctx, f, builtin.Options{}, out)
		if err != nil && !f.Unmigrated() {
			err = fmt.Errorf("%w. Its runs can be read without it, with --store %s", err, f.Path(builtin.Objects, "hcilab"))
		}
		return err
	})
}

// Migrate makes plain files of what SeaweedFS stored, unless a lab's SeaweedFS still serves it.
func Migrate(ctx context.Context, f builtin.Folder, out io.Writer) error {
	return here.WithLock(ctx, string(f), func() error {
		if seaweedServes(f) {
			return nil
		}
		return migrate(ctx, f, out)
	})
}

// Stop stops the store in a folder, if it runs, and keeps its objects.
func Stop(ctx context.Context, dir string) error {
	f := builtin.Folder(dir)
	return here.WithLock(ctx, string(f), func() error {
		return errors.Join(stopWeed(ctx, string(f), builtin.SeaweedRecord), StopSeaweed(ctx, string(f)), f.Stop(ctx))
	})
}

// seaweedServes reports whether a lab that began with SeaweedFS still has it.
func seaweedServes(f builtin.Folder) bool {
	p, err := here.Recorded(f.Path(builtin.SeaweedRecord))
	return err == nil && p.Alive()
}
