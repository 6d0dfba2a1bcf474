package run

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// odd is a bucket that holds a key which is no path, and cannot read one object.
type odd struct {
	store.Dir
	unreadable string
}

func (o odd) List(ctx context.Context, folder string) ([]store.Object, error) {
	objects, err := o.Dir.List(ctx, folder)
	return append(objects, store.Object{Key: "../outside"}), err
}

func (o odd) Get(ctx context.Context, key string) ([]byte, error) {
	if key == o.unreadable {
		return nil, errors.New("connection refused")
	}
	return o.Dir.Get(ctx, key)
}

func TestACopyIsNeverMoreThanItHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, b, dir := t.Context(), store.Dir(t.TempDir()), filepath.Join(t.TempDir(), "copy")
		p := &plan.Plan{
			Format: plan.Format, RunID: "r", FleetID: "f", Nodes: []string{"n"}, Timeouts: plan.Timeouts{ArrivalS: 600, SilenceS: 180},
			Groups: map[string]plan.Group{"vms": {Count: 3, Nodes: []int{0}}}, Steps: []plan.Step{{Prefill: &plan.Prefill{}}},
		}
		put := func(key string, v any) {
			if err := errors.Join(store.PutJSON(ctx, b, key, v), os.Chtimes(filepath.Join(string(b), key), time.Now(), time.Now())); err != nil {
				t.Fatal(err)
			}
		}
		mark := func(folder string) {
			for _, vm := range p.VMs() {
				put(record.VMKey(folder, vm.Name), record.Heartbeat{VM: vm.Name, State: record.Waiting})
			}
		}
		put(record.PlanKey, p)
		fetch := func(unreadable string) error {
			return copyRecord(ctx, &locate.Run{Run: &record.Run{Store: odd{b, unreadable}, Plan: p}}, nil, dir, watch.NewDisplay(io.Discard))
		}
		state := func() string {
			run, err := locate.Folder(ctx, dir)
			if err != nil {
				t.Fatal(err)
			}
			status, err := run.Status(ctx)
			if err != nil {
				t.Fatal(err)
			}
			return status.State
		}
		mark(record.HeartbeatsFolder)
		if err := fetch(""); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		if got := state(); got != record.Running {
			t.Errorf("an hour later, the copy of a live run is %s", got)
		}
		mark("steps/")
		mark(record.FinishedFolder)
		if err := fetch("steps/vms-2.json"); err == nil || state() != record.Running {
			t.Errorf("a copy that was cut short is %s: %v", state(), err)
		}
		if err := fetch(record.PlanKey); err != nil || state() != record.Complete {
			t.Errorf("the resumed copy is %s: %v", state(), err)
		}
	})
}
