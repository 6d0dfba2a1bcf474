package locate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

// FetchedKey holds a copy's Fetched.
const FetchedKey = "fetched.json"

// Fetched says when and from where a run was copied.
type Fetched struct {
	At   time.Time `json:"at"` // by the store's clock
	From string    `json:"from"`
}

// snapshot is a copy whose clock stands at the moment of copying, so that the
// heartbeats of a run that was still going do not age into a failure.
type snapshot struct {
	store.Dir
	at time.Time
}

func (s snapshot) Now() time.Time { return s.at }

// Folder opens the run in a folder.
func Folder(ctx context.Context, dir string) (*Run, error) {
	if !isFolder(dir) {
		return nil, fmt.Errorf("the folder %s was %w; give a run's id, latest, its folder or its s3:// address", dir, store.ErrNotFound)
	}
	run, err := record.Open(ctx, store.Dir(dir))
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w, so the folder is not a run; name one such as %s, or fetch it again", err, filepath.Join(DefaultFolder, Latest))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, record.PlanKey), err)
	}
	fetched, err := record.Optional[Fetched](ctx, run, FetchedKey)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	found := &Run{Run: run, Address: filepath.Clean(dir), Local: true}
	if fetched != nil {
		run.Store, found.From = snapshot{store.Dir(dir), fetched.At}, fetched.From
	}
	return found, nil
}
