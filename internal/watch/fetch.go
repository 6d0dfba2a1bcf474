package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hcilab/internal/locate"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// Fetch copies a run to a folder, and skips what an earlier Fetch has copied.
// Markers follow the data that they vouch for and the plan comes last, so a
// copy that is cut short never passes for a complete run. Unless reported,
// the store has no report, and any in dir was built from an earlier copy.
func Fetch(ctx context.Context, run *locate.Run, dir string, d *Display) (reported bool, err error) {
	fetched := locate.Fetched{At: run.Store.Now(), From: run.Address}
	objects, err := run.Store.List(ctx, "")
	if err != nil {
		return false, err
	}
	var rounds [3][]store.Object
	var total int64
	for _, o := range objects {
		reported = reported || o.Key == record.ReportKey
		round := 0
		switch {
		case !fs.ValidPath(o.Key) || !filepath.IsLocal(filepath.FromSlash(o.Key)):
			d.Say(fmt.Sprintf("Left out the object %q, whose name is not a path within the run.", o.Key))
			continue
		case o.Key == locate.FetchedKey || copied(dir, o):
			continue
		case o.Key == record.PlanKey:
			round = 2
		case strings.HasPrefix(o.Key, record.FinishedFolder) || o.Key == record.SummaryKey || o.Key == record.ReportKey:
			round = 1
		}
		rounds[round], total = append(rounds[round], o), total+o.Size
	}
	var done atomic.Int64
	defer d.Clear()
	for _, round := range rounds {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallel)
		for _, o := range round {
			group.Go(func() error {
				if err := copyObject(ctx, run.Store, dir, o); err != nil {
					return err
				}
				d.Copied(done.Add(o.Size), total)
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return false, err
		}
	}
	return reported, store.PutJSON(ctx, store.Dir(dir), locate.FetchedKey, fetched)
}

// copied reports whether dir has this very object. Heartbeats are rewritten too often to tell.
func copied(dir string, o store.Object) bool {
	info, err := os.Stat(filepath.Join(dir, filepath.FromSlash(o.Key)))
	return err == nil && info.Size() == o.Size && info.ModTime().Equal(o.Modified) && !strings.HasPrefix(o.Key, record.HeartbeatsFolder)
}

// copyObject keeps the object's time, from which a run's status is derived.
func copyObject(ctx context.Context, from store.Store, dir string, o store.Object) error {
	data, err := from.Get(ctx, o.Key)
	if err != nil {
		return err
	}
	if err := store.Dir(dir).Put(ctx, o.Key, data); err != nil {
		return err
	}
	return os.Chtimes(filepath.Join(dir, filepath.FromSlash(o.Key)), o.Modified, o.Modified)
}

// PointLatest points the link `latest` in a results folder at a run, in one step.
func PointLatest(results, id string) error {
	link := filepath.Join(results, locate.Latest)
	if info, err := os.Lstat(link); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return fmt.Errorf("%s is not a link, so it was left as it is; move it away to have it follow the newest run", link)
	}
	fresh := fmt.Sprintf("%s.%d", link, os.Getpid())
	if err := os.Symlink(id, fresh); err != nil {
		return err
	}
	if err := os.Rename(fresh, link); err != nil {
		return errors.Join(err, os.Remove(fresh))
	}
	return nil
}
