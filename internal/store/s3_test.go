package store_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/renameio/v2"

	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func TestBucketAndFolderBehaveAlike(t *testing.T) {
	roots := map[string]store.Store{"folder": store.Dir(t.TempDir())}
	if !testing.Short() { // a real store takes seconds to start
		bucket, err := store.NewS3(testenv.Store(t))
		if err != nil {
			t.Fatal(err)
		}
		roots["bucket"] = bucket
	}
	for name, root := range roots {
		s, ctx := store.Sub(root, "runs/x"), t.Context()
		keys := []string{"a/1/odd name+&=%.json", "a/10", "ab/2", "empty"}
		for _, key := range keys {
			if err := s.Put(ctx, key, []byte(strings.TrimPrefix(key, "empty"))); err != nil {
				t.Fatal(name, err)
			}
		}
		for _, key := range keys {
			if data, err := s.Get(ctx, key); err != nil || string(data) != strings.TrimPrefix(key, "empty") {
				t.Errorf("%s: %s holds %q (%v)", name, key, data, err)
			}
		}
		if _, err := s.Get(ctx, "gone"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: %v", name, err)
		}
		objects, err := s.List(ctx, "a/")
		if err != nil || len(objects) != 2 || objects[0].Key != keys[0] || objects[1].Size != 4 {
			t.Errorf("%s lists %+v (%v)", name, objects, err)
		}
		if objects, err := s.List(ctx, "none/"); err != nil || len(objects) != 0 {
			t.Errorf("%s lists %+v (%v)", name, objects, err)
		}
		if folders, err := s.Folders(ctx, ""); err != nil || !slices.Equal(folders, []string{"a", "ab"}) {
			t.Errorf("%s has the folders %v (%v)", name, folders, err)
		}
	}
}

func TestFolderRefusesKeysThatLeaveIt(t *testing.T) {
	if err := store.Dir(t.TempDir()).Put(t.Context(), "../outside", nil); err == nil {
		t.Error("it was written")
	}
}

func TestAFolderListsNoUnfinishedFile(t *testing.T) {
	dir := t.TempDir()
	draft, err := renameio.NewPendingFile(filepath.Join(dir, "plan.json"), renameio.WithTempDir(dir))
	if err == nil {
		err = errors.Join(draft.Close(), store.Dir(dir).Put(t.Context(), ".hidden", nil))
	}
	if err != nil {
		t.Fatal(err)
	}
	if objects, err := store.Dir(dir).List(t.Context(), ""); err != nil || len(objects) != 1 || objects[0].Key != ".hidden" {
		t.Errorf("it lists %+v (%v)", objects, err)
	}
}
