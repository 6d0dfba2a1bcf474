package simulate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hcilab/internal/store"
)

// memory is a store in which objects can share their bytes.
type memory struct {
	objects map[string][]byte
	sorted  []string
}

func (m *memory) Put(_ context.Context, key string, data []byte) error {
	m.objects[key] = data
	return nil
}

func (m *memory) Get(_ context.Context, key string) ([]byte, error) {
	data, ok := m.objects[key]
	if !ok {
		return nil, fmt.Errorf("%s: %w", key, store.ErrNotFound)
	}
	return data, nil
}

func (m *memory) List(_ context.Context, folder string) ([]store.Object, error) {
	if len(m.sorted) != len(m.objects) {
		m.sorted = slices.Sorted(maps.Keys(m.objects))
	}
	var objects []store.Object
	for i, _ := slices.BinarySearch(m.sorted, folder); i < len(m.sorted) && strings.HasPrefix(m.sorted[i], folder); i++ {
		objects = append(objects, store.Object{Key: m.sorted[i], Size: int64(len(m.objects[m.sorted[i]])), Modified: Start})
	}
	return objects, nil
}

func (m *memory) Folders(context.Context, string) ([]string, error) {
	return nil, errors.ErrUnsupported
}

func (m *memory) Now() time.Time { return Start }
