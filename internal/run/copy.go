package run

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// recordKey matches what a run's record consists of: data, and below raw/ whatever
// a tool wrote. Names at the top are in lower case, since a filesystem may ignore case.
var recordKey = regexp.MustCompile(`^([a-z_-]+\.json|[a-z_-]+/.+\.(json|jsonl\.gz)|steps/\d+/[^/]+/\d+/` + record.RawFolder + `.+/.+)$`)

// copyRecord copies a run's record to a folder, and skips what an earlier call has
// copied. Markers follow the data that they vouch for and the plan comes last,
// so a copy that is cut short never passes for a complete run.
//
// Guests can write any key, so the folder is left without a summary and a
// report, for the caller to build, and a plan that it already holds stands.
// planned, unless nil, is the plan as Terraform gave it, and replaces any other.
func copyRecord(ctx context.Context, run *locate.Run, planned []byte, dir string, d *watch.Display) error {
	fetched := locate.Fetched{At: run.Store.Now(), From: run.Address}
	objects, err := run.Store.List(ctx, "")
	if err != nil {
		return err
	}
	for _, key := range []string{record.ReportKey, record.SummaryKey} {
		if err := os.Remove(filepath.Join(dir, key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	var rounds [2][]store.Object
	var total int64
	var foreign []string
	stored := store.Object{Key: record.PlanKey, Modified: fetched.At}
	for _, o := range objects {
		switch {
		case o.Key == record.PlanKey:
			stored = o
		case o.Key == record.SummaryKey || o.Key == record.ReportKey || o.Key == locate.FetchedKey:
		case !fs.ValidPath(o.Key) || !filepath.IsLocal(filepath.FromSlash(o.Key)) || !recordKey.MatchString(o.Key):
			foreign = append(foreign, strconv.Quote(o.Key))
		case copied(dir, o):
		case strings.HasPrefix(o.Key, record.FinishedFolder):
			rounds[1], total = append(rounds[1], o), total+o.Size
		default:
			rounds[0], total = append(rounds[0], o), total+o.Size
		}
	}
	if len(foreign) > 0 {
		d.Say("Left out what is no part of a run's record: " + unit.Names(foreign) + ".")
	}
	var done atomic.Int64
	defer d.Clear()
	for _, round := range rounds {
		err := store.Each(ctx, round, func(ctx context.Context, _ int, o store.Object) error {
			err := copyObject(ctx, run.Store, dir, o)
			if err == nil {
				d.Copied(done.Add(o.Size), total)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if planned != nil {
		err = keep(ctx, dir, stored, planned)
	} else {
		err = copyPlan(ctx, run, dir, stored, d)
	}
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, store.Dir(dir), locate.FetchedKey, fetched)
}

// copyPlan leaves an earlier copy alone: a run's plan never changes.
func copyPlan(ctx context.Context, run *locate.Run, dir string, o store.Object, d *watch.Display) error {
	held, err := record.Open(ctx, store.Dir(dir))
	if err != nil {
		return copyObject(ctx, run.Store, dir, o)
	}
	if !reflect.DeepEqual(held.Plan, run.Plan) {
		d.Say("The plan in the bucket has been rewritten since the run was first fetched. The folder keeps its own.")
	}
	return nil
}

// copied reports whether dir has this very object. Heartbeats are rewritten too often to tell.
func copied(dir string, o store.Object) bool {
	info, err := os.Stat(filepath.Join(dir, filepath.FromSlash(o.Key)))
	return err == nil && info.Size() == o.Size && info.ModTime().Equal(o.Modified) && !strings.HasPrefix(o.Key, record.HeartbeatsFolder)
}

func copyObject(ctx context.Context, from store.Store, dir string, o store.Object) error {
	data, err := from.Get(ctx, o.Key)
	if err != nil {
		return err
	}
	return keep(ctx, dir, o, data)
}

// keep writes an object with its time, from which a run's status is derived.
func keep(ctx context.Context, dir string, o store.Object, data []byte) error {
	if err := store.Dir(dir).Put(ctx, o.Key, data); err != nil {
		return err
	}
	return os.Chtimes(filepath.Join(dir, filepath.FromSlash(o.Key)), o.Modified, o.Modified)
}
