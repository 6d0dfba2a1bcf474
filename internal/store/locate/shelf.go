package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// Run is a run and where it lies.
type Run struct {
	*record.Run
	// Address is an s3:// address or, for a Local run, a folder.
	Address string
	// Local says that this is a copy, to which no VM writes.
	Local bool
	// From is the address that a copy was fetched from, if that is known.
	From string
}

// Shelf is a place with one folder for each run.
type Shelf struct {
	Store   store.Store
	Address string
	// Local says that this is a folder of copies.
	Local bool
}

var stamp = regexp.MustCompile(`-(\d{8}-\d{6})-[^-]+$`)

// Stamp is the time within a run's id, as YYYYMMDD-hhmmss in UTC; empty if it has none.
func Stamp(id string) string {
	if m := stamp.FindStringSubmatch(id); m != nil {
		return m[1]
	}
	return ""
}

// IDs lists the folders that may hold runs, newest first.
func (s *Shelf) IDs(ctx context.Context) ([]string, error) {
	ids, err := s.Store.Folders(ctx, "")
	ids = slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, ".") })
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(cmp.Compare(Stamp(b), Stamp(a)), cmp.Compare(b, a)) })
	return ids, err
}

// Get opens the run in one folder. It wraps store.ErrNotFound if that holds none.
func (s *Shelf) Get(ctx context.Context, id string) (*Run, error) {
	if s.Local {
		return Folder(ctx, filepath.Join(s.Address, id))
	}
	run, err := record.Open(ctx, store.Sub(s.Store, id))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	return &Run{Run: run, Address: s.Address + "/" + id}, nil
}

// Find opens a run by Latest, by its id, or by a beginning or an end that only its id has.
func (s *Shelf) Find(ctx context.Context, name string) (*Run, error) {
	if name == "" {
		return nil, errors.New("the run's name is empty; give an id, latest, a folder or an s3:// address")
	}
	if name != Latest || s.Local { // in a folder, Latest is a link
		if run, err := s.Get(ctx, name); !errors.Is(err, store.ErrNotFound) {
			return run, err
		}
	}
	ids, err := s.IDs(ctx)
	if err != nil {
		return nil, err
	}
	if name != Latest {
		ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, name) && !strings.HasSuffix(id, name) })
		if len(ids) > 1 {
			return nil, fmt.Errorf("%q fits %s; give the whole id", name, unit.Names(ids))
		}
	}
	for _, id := range ids {
		if run, err := s.Get(ctx, id); !errors.Is(err, store.ErrNotFound) {
			return run, err
		}
	}
	return nil, fmt.Errorf("%s has no run %q; `hcilab runs` lists them, and --store names another store", s.Address, name)
}
