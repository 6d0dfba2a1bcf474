// Package host has what tools and layouts alike need of the guest: its kernel, and patience.
package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Line gives a small file's text, as in sysfs, or nothing if it cannot be read.
func Line(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(data))
}

// FreeBytes is the room on a folder's filesystem.
func FreeBytes(folder string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(folder, &stat); err != nil {
		return 0, fmt.Errorf("%s: %w", folder, err)
	}
	return int64(stat.Bavail) * stat.Bsize, nil
}

// DropCaches writes out the page cache and empties it.
func DropCaches() error {
	unix.Sync()
	return os.WriteFile("/proc/sys/vm/drop_caches", []byte("3"), 0)
}
