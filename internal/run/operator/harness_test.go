package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// The tests run on synctest's clock, on which minutes take no time and load changes nothing.

// TestMain keeps the journals in memory where it can, since the disk's syncs would take most of the time.
func TestMain(m *testing.M) {
	if unix.Access("/dev/shm", unix.W_OK) == nil {
		must(0, os.Setenv("TMPDIR", "/dev/shm"))
	}
	m.Run()
}

var errDown = errors.New("connection refused")

// cluster is a platform on which each call takes two seconds. It is down while
// a node has no power and for five minutes after, as Prism Central would be.
type cluster struct {
	sync.Mutex
	began   time.Time
	calls   []string
	where   map[string]string
	off     map[string]bool
	upFrom  time.Time
	refuses string // a call that begins so fails
}

func (c *cluster) down() bool { return len(c.off) > 0 || time.Now().Before(c.upFrom) }

func (c *cluster) call(ctx context.Context, format string, args ...any) error {
	c.Lock()
	text := fmt.Sprintf(format, args...)
	failing := (c.down() && !strings.HasPrefix(text, "power")) || (c.refuses != "" && strings.HasPrefix(text, c.refuses))
	if !failing {
		c.calls = append(c.calls, fmt.Sprintf("%04.0f %s", time.Since(c.began).Seconds(), text))
	}
	c.Unlock()
	if failing {
		return errDown
	}
	return store.Sleep(ctx, 2*time.Second)
}

func (c *cluster) locked(do func()) {
	c.Lock()
	defer c.Unlock()
	do()
}

func (c *cluster) Actions() platform.Actions {
	logs := func(verb string) platform.Deed {
		return func(ctx context.Context, target, with string) error {
			return c.call(ctx, "%s", strings.TrimSpace(verb+" "+target+" "+with))
		}
	}
	return platform.Actions{
		action.VMPowerOff: logs("off"), action.VMPowerOn: logs("on"), action.VMSnapshot: logs("snapshot"), action.VMMigrate: c.Migrate,
		action.NodeEnterMaintenance: logs("enter"), action.NodeExitMaintenance: logs("exit"),
		action.NodePowerOff: func(ctx context.Context, node, _ string) error { return c.SetNodePower(ctx, node, false) },
		action.NodePowerOn:  func(ctx context.Context, node, _ string) error { return c.SetNodePower(ctx, node, true) },
	}
}

func (c *cluster) Close() error { return nil }

// lacking is a platform that does not offer one action.
type lacking struct {
	*cluster
	do string
}

func (l lacking) Actions() platform.Actions {
	actions := l.cluster.Actions()
	delete(actions, l.do)
	return actions
}

func (c *cluster) Migrate(ctx context.Context, vm, node string) error {
	c.locked(func() { c.where[vm] = node })
	return c.call(ctx, "migrate %s %s", vm, node)
}

func (c *cluster) SetNodePower(ctx context.Context, node string, on bool) error {
	c.locked(func() {
		if c.off[node] = true; on {
			delete(c.off, node)
			c.upFrom = time.Now().Add(5 * time.Minute)
		}
	})
	return c.call(ctx, "power %s %v", node, on)
}

func (c *cluster) Ready(ctx context.Context) error {
	_, err := c.Locate(ctx)
	return err
}

func (c *cluster) Health(ctx context.Context) (platform.Health, error) {
	return platform.Health{Tolerates: 1}, c.Ready(ctx)
}

func (c *cluster) Locate(context.Context) (map[string]string, error) {
	c.Lock()
	defer c.Unlock()
	if c.down() {
		return nil, errDown
	}
	return maps.Clone(c.where), nil
}

// bucket hangs while it is down, as a patient store does.
type bucket struct {
	store.Dir
	down atomic.Bool
}

func (b *bucket) await(ctx context.Context) error {
	for b.down.Load() {
		if err := store.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	if err := b.await(ctx); err != nil {
		return err
	}
	return b.Dir.Put(ctx, key, data)
}

func (b *bucket) List(ctx context.Context, folder string) ([]store.Object, error) {
	if err := b.await(ctx); err != nil {
		return nil, err
	}
	return b.Dir.List(ctx, folder)
}

// bench is a run of one step with the given actions, which starts now. vm-0 and vm-2 are on node a.
type bench struct {
	t       *testing.T
	cluster *cluster
	driver  platform.Driver
	bucket  *bucket
	run     *record.Run
	config  platform.Config
	results string
	said    []string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newBench(t *testing.T, actions ...plan.Action) *bench {
	for i := range actions {
		if actions[i].TimeoutS == 0 {
			actions[i].TimeoutS = 600
		}
	}
	b := &bench{
		t: t, bucket: &bucket{Dir: store.Dir(t.TempDir())}, results: t.TempDir(), config: platform.Config{AllowNodeActions: true},
		cluster: &cluster{began: time.Now(), off: map[string]bool{}, where: map[string]string{"vm-0": "a", "vm-1": "b", "vm-2": "a"}},
	}
	b.driver = b.cluster
	b.run = &record.Run{Store: b.bucket, Plan: &plan.Plan{
		RunID: "run-1a2b", Nodes: []string{"a", "b"}, Timeouts: plan.Timeouts{ArrivalS: 1200, SilenceS: 180},
		Groups: map[string]plan.Group{"vm": {Count: 3, Nodes: []int{0, 1}}}, Steps: []plan.Step{{Phase: "fault", Actions: actions}},
	}}
	b.put(record.StartKey(0), record.Start{At: time.Now()})
	return b
}

func (b *bench) put(key string, v any) { must(0, store.PutJSON(b.t.Context(), b.bucket.Dir, key, v)) }

func (b *bench) newDriver(platform.Config) (platform.Driver, error) { return b.driver, nil }

func (b *bench) say(text string) { b.cluster.locked(func() { b.said = append(b.said, text) }) }

func (b *bench) start() *Operator {
	o := must(Open(b.t.Context(), Options{Run: b.run, Platform: &b.config, NewDriver: b.newDriver, Results: b.results, Say: b.say}))
	must(0, o.Start(b.t.Context()))
	return o
}

// runFor runs an hcilab for a while, and then interrupts it.
func (b *bench) runFor(d time.Duration) {
	o := b.start()
	time.Sleep(d)
	must(0, o.Close(b.t.Context()))
}

// killAfter leaves the journal, the bucket and the cluster as they were after d, as a kill would.
func (b *bench) killAfter(d time.Duration) {
	o := b.start()
	time.Sleep(d)
	results, objects := b.t.TempDir(), b.t.TempDir()
	must(0, errors.Join(os.CopyFS(results, os.DirFS(b.results)), os.CopyFS(objects, os.DirFS(string(b.bucket.Dir)))))
	old := b.cluster
	var now *cluster
	old.locked(func() {
		now = &cluster{began: old.began, calls: slices.Clone(old.calls), where: maps.Clone(old.where), off: maps.Clone(old.off), upFrom: old.upFrom}
	})
	_ = o.Close(b.t.Context()) // what it does from here on is thrown away
	b.cluster, b.driver, b.results, b.bucket.Dir = now, now, results, store.Dir(objects)
}

func (b *bench) wantCalls(want ...string) {
	b.t.Helper()
	var got []string
	b.cluster.locked(func() { got = slices.Sorted(slices.Values(b.cluster.calls)) })
	if !slices.Equal(got, want) {
		b.t.Errorf("the platform got\n%q, want\n%q", got, want)
	}
}

func (b *bench) wantFailure(want string) {
	b.t.Helper()
	failures := must(b.run.Failures(b.t.Context()))
	if (want == "") != (len(failures) == 0) || (want != "" && !strings.Contains(failures[0].Message, want)) {
		b.t.Errorf("the failures are %+v, want %q", failures, want)
	}
}

func (b *bench) outcome(name string) record.Act {
	return must(store.GetJSON[record.Act](b.t.Context(), b.bucket, record.OutcomeKey(0, name, record.ByOperator)))
}

func (b *bench) second(t time.Time) float64 { return t.Sub(b.cluster.began).Seconds() }
