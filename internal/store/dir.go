package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// Dir is a Store in a folder, such as a fetched run.
type Dir string

// draft matches the name of a file that Put has not finished.
var draft = regexp.MustCompile(`^\..+\d{6}$`)

// path refuses keys that leave the folder: guests can write any key to a bucket.
func (d Dir) path(key string) (string, error) {
	if key != "" && !filepath.IsLocal(filepath.FromSlash(key)) {
		return "", fmt.Errorf("the key %q points outside %s", key, string(d))
	}
	return filepath.Join(string(d), filepath.FromSlash(key)), nil
}

// Put writes an object whole or not at all.
func (d Dir) Put(_ context.Context, key string, data []byte) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(filepath.Dir(path)))
}

// Get reads an object.
func (d Dir) Get(_ context.Context, key string) ([]byte, error) {
	path, err := d.path(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := readObject(file, info.Size())
	if errors.Is(err, ErrTooLarge) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, err
}

// List gives every file under a folder.
func (d Dir) List(_ context.Context, folder string) ([]Object, error) {
	root, err := d.path(folder)
	if err != nil {
		return nil, err
	}
	var objects []Object
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && !draft.MatchString(e.Name()) {
			var info fs.FileInfo
			if info, err = e.Info(); err == nil {
				objects = append(objects, Object{Key: folder + name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, err
}

// Folders gives the folders directly under one.
func (d Dir) Folders(_ context.Context, folder string) ([]string, error) {
	root, err := d.path(folder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// Now is this machine's time.
func (Dir) Now() time.Time { return time.Now() }
