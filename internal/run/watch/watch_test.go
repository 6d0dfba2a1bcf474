package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

func testPlan() *plan.Plan {
	load := []plan.Entry{{Name: "load", Group: "vms", Active: 3}}
	return &plan.Plan{
		Format: plan.Format, RunID: "r", FleetID: "f", Nodes: []string{"n"}, Timeouts: plan.Timeouts{ArrivalS: 600, SilenceS: 180},
		Groups: map[string]plan.Group{"vms": {Count: 3, Nodes: []int{0}}},
		Steps: []plan.Step{
			{Phase: "fill", Prefill: &plan.Prefill{Groups: []string{"vms"}}},
			{Phase: "mixed", WarmupS: 10, DurationS: 50, Run: load},
			{Phase: "last", DurationS: 30, Run: load, Actions: []plan.Action{{Name: "h", Do: action.Hook, TimeoutS: 600}}},
		},
	}
}

func TestProgressInWords(t *testing.T) {
	now := time.Now()
	working := record.Heartbeat{Step: 1, State: record.Working, IOPS: 1500, BytesPerS: 6e6}
	for want, c := range map[string]struct {
		started, elapsed int
		beats            []record.Heartbeat
		silent           string
	}{
		"step 1/3 fill: 1 of 3 VMs have arrived; not yet heard from vms-1, vms-2; at least 1m30s to go": {
			beats: []record.Heartbeat{{State: record.Waiting}},
		},
		"step 1/3 fill: filling, 25%, about 1m0s left; 2 of 3 VMs working; at least 2m30s to go": {
			1, 20, []record.Heartbeat{{State: record.Working, Progress: 0.5}, {State: record.Working, Progress: 0.25}, {Step: 1, State: record.Waiting}}, "",
		},
		"step 2/3 mixed: preparing; waiting for vms-2; at least 1m30s to go": {
			1, 99, []record.Heartbeat{{Step: 1, State: record.Waiting}, {Step: 1, State: record.Waiting}, {Step: 1, State: record.Preparing}}, "",
		},
		"step 2/3 mixed: preparing; 3 of 3 VMs working; at least 1m30s to go": {
			2, -40, []record.Heartbeat{{Step: 1, State: record.Working}, {Step: 1, State: record.Working}, {Step: 1, State: record.Working}}, "",
		},
		"step 2/3 mixed: warming up, 55s left; 4,500 IOPS, 18 MB/s, 3 of 3 VMs working; at least 1m25s to go": {
			2, 5, []record.Heartbeat{working, working, working}, "",
		},
		"step 2/3 mixed: measuring, 15s left; 3,000 IOPS, 12 MB/s, 2 of 3 VMs working; no heartbeat from vms-1; at least 45s to go": {
			2, 45, []record.Heartbeat{working, working, working}, "vms-1",
		},
		"step 3/3 last: waiting for the step's actions": {3, 70, []record.Heartbeat{{Step: 2}, {Step: 2}, {Step: 2}}, ""},
		"step 2/3 mixed: uploading; waiting for vms-0; at least 30s to go": {
			2, 70, []record.Heartbeat{{Step: 1, State: record.Uploading}, {Step: 2, State: record.Waiting}, {Step: 2, State: record.Preparing}}, "",
		},
	} {
		status := &record.Status{State: record.Running, Started: c.started, Heard: map[string]time.Time{}}
		beats := map[string]record.Heartbeat{}
		for i, beat := range c.beats {
			name := fmt.Sprint("vms-", i)
			if beats[name], status.Heard[name] = beat, now; name == c.silent {
				status.Heard[name] = now.Add(-2 * time.Minute)
			}
		}
		if got := derive(testPlan(), status, beats, nil, now.Add(-time.Duration(c.elapsed)*time.Second), now).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// bucket is a folder on the test's own clock, which can be made to fail.
type bucket struct {
	store.Dir
	fault atomic.Pointer[error]
	// readable limits the fault to writes.
	readable bool
}

func (b *bucket) err() error {
	err := b.fault.Load()
	if err == nil {
		return nil
	}
	if errors.Is(*err, errHung) {
		time.Sleep(store.StallLimit)
	}
	return *err
}

func (b *bucket) Put(_ context.Context, key string, data []byte) error {
	if err := b.err(); err != nil {
		return err
	}
	// Dir's own Put would sync each of thousands of heartbeats.
	file, draft := filepath.Join(string(b.Dir), key), string(b.Dir)+"-"+strings.ReplaceAll(key, "/", "-")
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(draft, data, 0o644), os.Chtimes(draft, time.Now(), time.Now()), os.Rename(draft, file))
}

func (b *bucket) List(ctx context.Context, folder string) ([]store.Object, error) {
	if !b.readable {
		if err := b.err(); err != nil {
			return nil, err
		}
	}
	return b.Dir.List(ctx, folder)
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{Dir: store.Dir(t.TempDir())}
	if err := store.PutJSON(t.Context(), b, record.PlanKey, testPlan()); err != nil {
		t.Fatal(err)
	}
	return b
}

// mark writes every VM's object in a folder, as far as the bucket lets it.
func (b *bucket) mark(ctx context.Context, folder string) {
	for _, vm := range testPlan().VMs() {
		_ = store.PutJSON(ctx, b, record.VMKey(folder, vm.Name), record.Heartbeat{VM: vm.Name, State: record.Waiting})
	}
}

func (b *bucket) beat(ctx context.Context) {
	for b.mark(ctx, record.HeartbeatsFolder); store.Sleep(ctx, 20*time.Second) == nil; {
		b.mark(ctx, record.HeartbeatsFolder)
	}
}

func (b *bucket) follow(t *testing.T) (*record.Status, []string, error) {
	var said []string
	w := New(&record.Run{Store: Patient(b, 10*time.Minute, func(text string) { said = append(said, text) }), Plan: testPlan()})
	w.Interval = 3 * time.Second
	status, err := w.Follow(t.Context(), func(Progress) {})
	return status, said, err
}

var (
	errDown    = errors.New("connection refused")
	errHung    = errors.New("the store sent nothing")
	errRefused = fmt.Errorf("%w: wrong key", store.ErrRefused)
)

func TestAnOutageFailsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		fault    error
		length   time.Duration
		readable bool
	}{
		"longer than the silence":    {errDown, 311 * time.Second, false},
		"two minutes of refusals":    {errRefused, 2 * time.Minute, false},
		"nine minutes of refusals":   {errRefused, 9 * time.Minute, false},
		"a hang":                     {errHung, 135 * time.Second, false},
		"a store that takes no data": {errDown, 9 * time.Minute, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := newBucket(t)
			b.readable = c.readable
			go b.beat(t.Context())
			time.AfterFunc(50*time.Second, func() { b.fault.Store(&c.fault) })
			time.AfterFunc(50*time.Second+c.length, func() { b.fault.Store(nil) })
			finish := time.AfterFunc(15*time.Minute, func() { b.mark(t.Context(), record.FinishedFolder) })
			defer finish.Stop()
			status, said, err := b.follow(t)
			if err != nil || status.State != record.Complete || len(said) != 2 || !strings.Contains(said[0], c.fault.Error()) {
				t.Errorf("%s: %+v, %q, %v", name, status, said, err)
			}
		})
	}
}

func TestOneRefusalAtFirstContactFailsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBucket(t)
		b.mark(t.Context(), record.FinishedFolder)
		b.fault.Store(&errRefused)
		time.AfterFunc(time.Millisecond, func() { b.fault.Store(nil) })
		if status, said, err := b.follow(t); err != nil || status.State != record.Complete || len(said) > 0 {
			t.Errorf("%+v, %q, %v", status, said, err)
		}
	})
}

func TestAKeyThatMayOnlyReadStillLearnsOfSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBucket(t), time.Now()
		b.mark(t.Context(), record.HeartbeatsFolder)
		b.readable = true
		b.fault.Store(&errRefused)
		if status, _, err := b.follow(t); err != nil || status.State != record.Failed || time.Since(began) > 8*time.Minute {
			t.Errorf("%+v, %v, after %s", status, err, time.Since(began))
		}
	})
}

func TestFollowNeverHangs(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(context.Context, *bucket)
		says    string
		stored  bool
		within  time.Duration
	}{
		"nobody arrives": {func(context.Context, *bucket) {}, "never arrived", true, 12 * time.Minute},
		"all go silent":  {func(ctx context.Context, b *bucket) { b.mark(ctx, record.HeartbeatsFolder) }, "no heartbeat", true, 5 * time.Minute},
		"a stop is ignored": {func(ctx context.Context, b *bucket) {
			b.mark(ctx, record.HeartbeatsFolder)
			go b.beat(ctx)
			_ = store.PutJSON(ctx, b, record.StopKey, record.Stop{})
		}, "had not ended", true, 14 * time.Minute},
		"a wrong key":      {func(_ context.Context, b *bucket) { b.fault.Store(&errRefused) }, "wrong key", false, time.Second},
		"a wrong endpoint": {func(_ context.Context, b *bucket) { b.fault.Store(&errDown) }, "connection refused", false, 3 * time.Minute},
		"the store dies": {func(_ context.Context, b *bucket) {
			time.AfterFunc(time.Minute, func() { b.fault.Store(&errDown) })
		}, "did not answer for 10m", false, 12 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, began := newBucket(t), time.Now()
			c.arrange(t.Context(), b)
			status, _, err := b.follow(t)
			if time.Since(began) > c.within { // by synctest's clock, which load cannot slow
				t.Errorf("%s: it took %s", name, time.Since(began))
			}
			failures, _ := (&record.Run{Store: b.Dir}).Failures(t.Context())
			if c.stored && (err != nil || status.State != record.Failed || len(failures) != 1 || !strings.Contains(failures[0].Message, c.says)) {
				t.Errorf("%s: %+v, %v, %v", name, status, failures, err)
			} else if !c.stored && (err == nil || !strings.Contains(err.Error(), c.says) || len(failures) > 0) {
				t.Errorf("%s: %v, %v", name, failures, err)
			}
		})
	}
}

func TestBarsAreRedrawnWithinTheWidth(t *testing.T) {
	var screen strings.Builder
	d := &Display{out: &screen, notes: &screen, width: func() int { return 30 }}
	d.Show(Progress{Step: 1, Steps: 2, StepName: "a\x1b[2Jname that is much too long", Stage: Measuring, StepDone: new(0.5)})
	d.Say("done")
	want := "step 1/2 a [2Jname that is mu\nstep [=====     ] measuring\nrun  [===       ] \n\r\x1b[3A\x1b[Jdone\n"
	if screen.String() != want {
		t.Errorf("got  %q\nwant %q", screen.String(), want)
	}
}
