// Package durable writes files that must survive a crash.
package durable

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write leaves the old file or the whole new one, whenever the power fails, and
// perhaps a hidden draft beside it. Only its owner can read it.
func Write(path string, data []byte) error {
	folder := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(folder)); err != nil {
		return err
	}
	// The library syncs the file, and not the rename.
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
