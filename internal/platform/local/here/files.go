package here

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gofrs/flock"

	"hcilab/internal/durable"
)

// ReadJSON reads what WriteJSON wrote.
func ReadJSON[T any](path string) (T, error) {
	var v T
	data, err := os.ReadFile(path)
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return v, nil
}

// ReadJSONOr gives absent for a file that does not exist.
func ReadJSONOr[T any](path string, absent T) (T, error) {
	v, err := ReadJSON[T](path)
	if errors.Is(err, fs.ErrNotExist) {
		return absent, nil
	}
	return v, err
}

// WriteJSON writes a file that only its owner can read. A power cut leaves it whole or absent.
func WriteJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(path, append(data, '\n'))
}

// Tail gives the last lines of a log, indented for an error message.
func Tail(path string, lines int) string {
	data, err := os.ReadFile(path)
	text := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(string(data), "\r", ""), "?"))
	if err != nil || text == "" {
		return "  (empty)"
	}
	all := strings.Split(text, "\n")
	return "  " + strings.Join(all[max(0, len(all)-lines):], "\n  ")
}

// RemoveFiles removes those that exist.
func RemoveFiles(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// FolderLock gives a lock that holds a folder against other processes and goroutines.
func FolderLock(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// WithLock works while it has that lock.
func WithLock(ctx context.Context, dir string, work func() error) error {
	lock := FolderLock(dir)
	if err := Polling.Until(ctx, lock.TryLock); err != nil {
		return err
	}
	return errors.Join(work(), lock.Unlock())
}
