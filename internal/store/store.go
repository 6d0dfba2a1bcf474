// Package store is the object storage through which a fleet coordinates: an
// S3 bucket, or a folder that holds a copy of part of one. It uses plain PUT,
// GET and LIST alone, because not every S3 store has conditional writes.
package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrNotFound is what Get wraps for a key that does not exist.
var ErrNotFound = errors.New("not found")

// Parallel is how many requests a caller should have in flight at once.
const Parallel = 16

// Each calls do for all items, Parallel at a time. The first error ends the context of the rest.
func Each[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, item := range items {
		group.Go(func() error { return do(ctx, i, item) })
	}
	return group.Wait()
}

// MaxObject is the size of the largest object that Get reads.
const MaxObject = 128 << 20

// ErrTooLarge is what Get wraps for a larger one.
var ErrTooLarge = fmt.Errorf("it is past the limit of %d MiB for an object of a run", MaxObject>>20)

// readObject reads an object whose size, if that is known, is not negative.
func readObject(r io.Reader, size int64) ([]byte, error) {
	if size > MaxObject {
		return nil, ErrTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(r, MaxObject+1)); err != nil {
		return nil, err
	}
	if data.Len() > MaxObject {
		return nil, ErrTooLarge
	}
	return data.Bytes(), nil
}

// Object is one entry of a listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time // by the store's clock; S3 gives whole seconds
}

// Store is a set of objects with slash-separated keys.
type Store interface {
	Put(ctx context.Context, key string, data []byte) error
	Get(ctx context.Context, key string) ([]byte, error)
	// List gives every object under a folder ("" or ending in "/"), sorted by key.
	List(ctx context.Context, folder string) ([]Object, error)
	// Folders gives the names of the folders directly under one, sorted.
	Folders(ctx context.Context, folder string) ([]string, error)
	// Now is the time by the store's clock.
	Now() time.Time
}

// PutJSON stores v as JSON.
func PutJSON(ctx context.Context, s Store, key string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return s.Put(ctx, key, data)
}

// PutIfAbsent is for what every writer would store alike, so a race does no harm.
func PutIfAbsent(ctx context.Context, s Store, key string, data []byte) error {
	_, err := s.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return s.Put(ctx, key, data)
	}
	return err
}

// GetJSON reads a JSON object.
func GetJSON[T any](ctx context.Context, s Store, key string) (T, error) {
	var v T
	data, err := s.Get(ctx, key)
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("%s is damaged: %w", key, err)
	}
	return v, nil
}

// Sub is the part of s under a folder.
func Sub(s Store, folder string) Store {
	if folder = strings.Trim(folder, "/"); folder == "" {
		return s
	}
	return sub{s, folder + "/"}
}

type sub struct {
	Store
	prefix string
}

func (s sub) Put(ctx context.Context, key string, data []byte) error {
	return s.Store.Put(ctx, s.prefix+key, data)
}

func (s sub) Get(ctx context.Context, key string) ([]byte, error) {
	return s.Store.Get(ctx, s.prefix+key)
}

func (s sub) List(ctx context.Context, folder string) ([]Object, error) {
	objects, err := s.Store.List(ctx, s.prefix+folder)
	for i := range objects {
		objects[i].Key = strings.TrimPrefix(objects[i].Key, s.prefix)
	}
	return objects, err
}

func (s sub) Folders(ctx context.Context, folder string) ([]string, error) {
	return s.Store.Folders(ctx, s.prefix+folder)
}
