package operator

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// outage cuts node a at 60 s for 100 s, waits for the cluster, and powers the VMs on.
func outage() []plan.Action {
	return []plan.Action{
		{Name: "cut", Do: action.NodePowerOff, AtS: 60, Nodes: []int{0}},
		{Name: "restore", Do: action.NodePowerOn, After: "cut", DelayS: 100, Nodes: []int{0}, WaitFor: plan.ClusterReady},
		{Name: "boot", Do: action.VMPowerOn, After: "restore", Group: "vm", Active: 1},
	}
}

var wholeOutage = []string{"0060 power a false", "0162 power a true", "0462 on vm-0"}

func TestAnOutageIsCarriedOutAndRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, outage()...)
		o := b.start()
		time.Sleep(61 * time.Second)
		if acts := must(b.run.Acts(t.Context(), 0, outage()[0])); len(acts) != 1 || !acts[0].Ended.IsZero() {
			t.Errorf("while the power is cut, the record is %+v", acts)
		}
		excuse := func() record.Outage {
			return must(store.GetJSON[record.Outage](t.Context(), b.bucket, record.OutageKey(0, "cut")))
		}
		if got := excuse(); !slices.Equal(got.VMs, []string{"vm-0", "vm-2"}) || b.second(got.Until) < 60+100+3*600+1200 {
			t.Errorf("the outage is %+v", got)
		}
		time.Sleep(time.Hour)
		must(0, o.Close(t.Context()))
		b.wantCalls(wholeOutage...)
		b.wantFailure("")
		act := b.outcome("restore")
		if got := []float64{b.second(act.Due), b.second(act.Began), b.second(act.Ended), b.second(act.Ready)}; !slices.Equal(got, []float64{162, 162, 164, 462}) || len(act.VMs) != 2 {
			t.Errorf("times %v of %+v", got, act)
		}
		if until := b.second(excuse().Until); until != 464+1200 {
			t.Errorf("afterwards the VMs are excused until %v", until)
		}
	})
}

func TestVMsAreActedOnInParallelAndFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t,
			plan.Action{Name: "scrub", Do: action.Scrub, Group: "vm", Active: 1},
			plan.Action{Name: "move", Do: action.VMMigrate, After: "scrub", DelayS: 5, Group: "vm", Active: 2},
			plan.Action{Name: "back", Do: action.VMMigrate, AtS: 50, Group: "vm", Active: 1, To: new(0)},
			plan.Action{Name: "snap", Do: action.VMSnapshot, AtS: 51, Group: "vm", Active: 1})
		time.AfterFunc(20*time.Second, func() { b.put(record.OutcomeKey(0, "scrub", "vm-0"), record.Act{Ended: time.Now()}) })
		b.runFor(10 * time.Minute)
		b.wantCalls("0025 migrate vm-0 b", "0025 migrate vm-1 a", "0050 migrate vm-0 a", "0051 snapshot vm-0 hcilab-1a2b-0-snap")
		var nodes []string
		for _, p := range must(record.All[record.Placement](t.Context(), b.run, record.PlacementFolder)) {
			nodes = append(nodes, p.Nodes["vm-0"])
		}
		if !slices.Equal(nodes, []string{"a", "b", "a"}) {
			t.Errorf("vm-0 is recorded on %q", nodes)
		}
	})
}

func TestPowerReturnsOnTimeWhileTheStoreIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, outage()...)
		time.AfterFunc(61*time.Second, func() { b.bucket.down.Store(true) })
		time.AfterFunc(400*time.Second, func() { b.bucket.down.Store(false) })
		b.runFor(time.Hour)
		b.wantCalls("0060 power a false", "0167 power a true", "0467 on vm-0")
		b.wantFailure("")
		if b.second(b.outcome("cut").Ended) != 62 || b.second(b.outcome("restore").Began) != 167 {
			t.Errorf("the outcomes lost their true times")
		}
	})
}

func TestAnInterruptPutsEverythingBackPowerFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t,
			plan.Action{Name: "drain", Do: action.NodeEnterMaintenance, AtS: 1, Nodes: []int{1}},
			plan.Action{Name: "halt", Do: action.VMPowerOff, AtS: 10, Group: "vm", Active: 1},
			plan.Action{Name: "cut", Do: action.NodePowerOff, AtS: 20, Nodes: []int{0}})
		o := b.start()
		time.Sleep(21 * time.Second) // the cut is in flight
		// The platform is down for longer than an interrupted hcilab waits.
		if err := o.Close(t.Context()); err == nil || !strings.Contains(err.Error(), "hcilab restore --results") {
			t.Errorf("Close gave %v", err)
		}
		b.wantFailure("put back outside the plan")
		r := Restorer{Results: b.results, NewDriver: b.newDriver, Say: b.say, Limit: time.Hour}
		if owing := must(r.Restore(t.Context())) + must(r.Restore(t.Context())); owing != 1 {
			t.Errorf("%d restores had work", owing)
		}
		b.wantCalls("0001 enter b", "0010 off vm-0", "0020 power a false", "0022 power a true", "0322 exit b", "0324 migrate vm-1 b", "0326 on vm-0")
	})
}

func TestARestartRepeatsNothing(t *testing.T) {
	snapshots := func() []plan.Action {
		return []plan.Action{
			{Name: "one", Do: action.VMSnapshot, AtS: 10, Group: "vm", Active: 1},
			{Name: "two", Do: action.VMSnapshot, After: "one", DelayS: 30, Group: "vm", Active: 1},
		}
	}
	one, two := "0010 snapshot vm-0 hcilab-1a2b-0-one", "0042 snapshot vm-0 hcilab-1a2b-0-two"
	for name, c := range map[string]struct {
		actions []plan.Action
		killAt  time.Duration
		between func(*bench)
		calls   []string
		failure string
	}{
		"between actions": {snapshots(), 20, nil, []string{one, two}, ""},
		"with no journal": {snapshots(), 20, func(b *bench) { b.results = b.t.TempDir() }, []string{one, two}, ""},
		"with the bucket's record wiped": {snapshots(), 20, func(b *bench) {
			must(0, os.RemoveAll(string(b.bucket.Dir)+"/actions"))
		}, []string{one, two}, ""},
		"within an action": {snapshots(), 11, nil, []string{one}, "does not repeat"},
		"too late":         {snapshots(), 20, func(*bench) { time.Sleep(5 * time.Minute) }, []string{one}, "two (vm_snapshot): it was missed by 4m38s"},
		"with a node off":  {outage(), 100, nil, []string{"0060 power a false", "0102 power a true"}, "put back outside the plan"},
		"with VMs off": {[]plan.Action{
			{Name: "off", Do: action.VMPowerOff, AtS: 10, Group: "vm", Active: 1},
			{Name: "on", Do: action.VMPowerOn, AtS: 60, Group: "vm", Active: 1},
		}, 20, nil, []string{"0010 off vm-0", "0060 on vm-0"}, ""},
		"while the cluster comes back": {outage(), 300, nil, wholeOutage, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, c.actions...)
				b.killAfter(c.killAt * time.Second)
				if c.between != nil {
					c.between(b)
				}
				b.runFor(20 * time.Minute)
				b.wantCalls(c.calls...)
				b.wantFailure(c.failure)
			})
		})
	}
}

func TestTheNextStartRestoresAnotherRunsNodesButNotALiveOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newBench(t, outage()...)
		o := live.start()
		time.Sleep(100 * time.Second)
		must(Restorer{Results: live.results, NewDriver: live.newDriver, Say: live.say, Limit: time.Minute}.Restore(t.Context()))
		live.wantCalls("0060 power a false")
		must(0, o.Close(t.Context()))

		b := newBench(t, outage()...)
		b.killAfter(100 * time.Second)
		b.run.Plan = &plan.Plan{RunID: "another", Steps: []plan.Step{{}}}
		b.runFor(time.Second)
		b.wantCalls("0060 power a false", "0102 power a true")
	})
}

func TestWhatCannotBeDoneFailsTheRun(t *testing.T) {
	hook := []plan.Action{{Name: "h", Do: action.Hook, Hook: "pull-cable", AtS: 3600}}
	impatient := outage()
	impatient[1].TimeoutS = 60
	for failure, c := range map[string]struct {
		actions []plan.Action
		arrange func(*bench)
		calls   []string
	}{
		"allow_node_actions":      {outage(), func(b *bench) { b.config.AllowNodeActions = false }, nil},
		"add it to bmcs":          {outage(), func(b *bench) { b.driver = lacking{b.cluster, action.NodePowerOn} }, nil},
		"cannot do vm_power_on":   {outage(), func(b *bench) { b.driver = lacking{b.cluster, action.VMPowerOn} }, nil},
		"cannot use the platform": {outage(), func(b *bench) { b.cluster.upFrom = time.Now().Add(time.Hour) }, nil},
		"add it to hooks":         {hook, nil, nil},
		"not found":               {hook, func(b *bench) { b.config.Hooks = map[string][]string{"pull-cable": {"no-such-program"}} }, nil},
		"was not ready within 1m0s: connection refused": {impatient, nil, wholeOutage[:2]},
		"vm-1: connection refused": {
			[]plan.Action{{Name: "off", Do: action.VMPowerOff, AtS: 5, Group: "vm", Active: 2}},
			func(b *bench) { b.cluster.refuses = "off vm-1" }, []string{"0005 off vm-0", "0007 on vm-0", "0007 on vm-1"},
		},
		"it was missed": {outage(), func(b *bench) {
			time.AfterFunc(50*time.Second, func() { b.bucket.down.Store(true) })
			time.AfterFunc(200*time.Second, func() { b.bucket.down.Store(false) })
		}, nil},
		// A stop is no failure, and no power is cut after it.
		"": {outage(), func(b *bench) { time.AfterFunc(59*time.Second, func() { b.put(record.StopKey, record.Stop{}) }) }, nil},
	} {
		t.Run(failure, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, c.actions...)
				if c.arrange != nil {
					c.arrange(b)
				}
				b.runFor(10 * time.Minute)
				b.wantCalls(c.calls...)
				b.wantFailure(failure)
			})
		})
	}
}

func TestHooks(t *testing.T) {
	t.Setenv("HCILAB_STORE", "secret")
	for script, c := range map[string]struct {
		timeoutS      float64
		said, failure string
	}{
		`echo "$HCILAB_RUN_ID $HCILAB_STEP $HCILAB_ACTION [$HCILAB_STORE] $0"`: {600, "cable: run-1a2b fault h [] a; b", ""},
		`printf private >&2; exit 3`: {600, "cable: private", "exit status 3"},
		`sleep 600 & wait`:           {0.1, "Action h: hook cable", "within its timeout"},
	} {
		b := newBench(t, plan.Action{Name: "h", Do: action.Hook, Hook: "cable", TimeoutS: c.timeoutS})
		b.config.Hooks = map[string][]string{"cable": {"sh", "-c", script, "a; b"}}
		o := b.start()
		o.acting.Wait()
		must(0, o.Close(t.Context()))
		b.wantFailure(c.failure)
		if !slices.Contains(b.said, c.said) || strings.Contains(b.outcome("h").Error, "private") {
			t.Errorf("%s: said %q, stored %+v", script, b.said, b.outcome("h"))
		}
	}
}

// monitored publishes a sample for each 30 s, a minute late.
type monitored struct{ *cluster }

func (m monitored) Facts(ctx context.Context) (record.PlatformFacts, error) {
	if err := m.Ready(ctx); err != nil {
		return record.PlatformFacts{}, err
	}
	return record.PlatformFacts{Version: "7.5"}, nil
}

func (m monitored) Samples(ctx context.Context, from, to time.Time) (samples []record.PlatformSample, err error) {
	for at := m.began; m.Ready(ctx) == nil && !at.After(to.Add(-time.Minute)); at = at.Add(30 * time.Second) {
		if at.After(from) {
			samples = append(samples, record.PlatformSample{Metric: record.NodeCPU, Of: "a", At: at, Seconds: 30})
		}
	}
	return samples, m.Ready(ctx)
}

func TestTheStorageSideIsRecordedOnceAndFailsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.driver, b.cluster.upFrom = monitored{b.cluster}, time.Now().Add(10*time.Minute)
		facts := func() record.PlatformFacts {
			return must(store.GetJSON[record.PlatformFacts](t.Context(), b.bucket, record.PlatformFactsKey))
		}
		o := b.start()
		time.Sleep(5*time.Minute + time.Second)
		if got := facts(); got.Unavailable["facts"] == "" || got.Unavailable["samples"] == "" {
			t.Errorf("while the platform is down, the facts are %+v", got)
		}
		time.Sleep(15*time.Minute + 30*time.Second)
		must(0, o.Close(t.Context()))
		b.wantFailure("")
		if got := facts(); got.Version != "7.5" || len(got.Unavailable) > 0 {
			t.Errorf("the facts are %+v", got)
		}
		samples := slices.Concat(must(record.All[[]record.PlatformSample](t.Context(), b.run, record.PlatformSeriesFolder))...)
		for i, s := range samples {
			if b.second(s.At) != float64(30*(i+1)) {
				t.Fatalf("sample %d is at %v", i, b.second(s.At))
			}
		}
		if len(samples) != 39 {
			t.Errorf("%d samples", len(samples))
		}
	})
}

// The journal and the restorer must know an action before the table may say that it is undone.
func TestWhatTheTableUndoesIsRestored(t *testing.T) {
	for _, k := range action.All() {
		if k.By == action.Guest || k.UndoneBy == "" {
			continue
		}
		t.Run(k.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, plan.Action{Name: "take", Do: k.Name, AtS: 1, Group: "vm", Active: 1, Nodes: []int{0}})
				undone := &counting{Driver: b.cluster, do: k.UndoneBy}
				b.driver = undone
				b.runFor(time.Hour)
				if undone.calls.Load() == 0 {
					t.Errorf("no %s followed: %q", k.UndoneBy, b.cluster.calls)
				}
			})
		})
	}
}

// counting counts the calls of one action.
type counting struct {
	platform.Driver
	do    string
	calls atomic.Int32
}

func (c *counting) Actions() platform.Actions {
	actions := c.Driver.Actions()
	deed := actions[c.do]
	actions[c.do] = func(ctx context.Context, target, with string) error {
		c.calls.Add(1)
		return deed(ctx, target, with)
	}
	return actions
}
