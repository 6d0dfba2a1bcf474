package operator

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

const forever = 1000 * time.Hour

func oneCut() []plan.Action { return chain(act(off, 0, 0), thenReady(act(on, 10, 0))) }

func oneDrain() []plan.Action { return chain(act(enter, 0, 0), thenReady(act(exit, 10, 0))) }

func wantEvents(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatWouldHarmTheClusterIsNotBegun(t *testing.T) {
	inside := func(name, node string, allowed ...string) func(*experiment) {
		return func(e *experiment) { e.guests, e.config.AllowOutageOf = map[string]string{name: node}, allowed }
	}
	blackout := func() []plan.Action { return chain(act(off, 0, 0, 1), thenReady(act(on, 10, 0, 1))) }
	for name, c := range map[string]struct {
		actions []plan.Action
		arrange func(*experiment)
		begun   int
		failure string
	}{
		"degraded from the start":   {oneCut(), func(e *experiment) { e.deadDisk = span{0, forever} }, 0, "not ready: data lacks a copy. Mend"},
		"degraded a moment before":  {oneCut(), func(e *experiment) { e.deadDisk = span{59 * time.Second, forever} }, 0, "not begun, because the cluster is not ready"},
		"degraded for a moment":     {oneCut(), func(e *experiment) { e.deadDisk = span{59 * time.Second, 70 * time.Second} }, 1, ""},
		"another host down":         {oneDrain(), func(e *experiment) { e.deadNode = span{30 * time.Second, forever} }, 0, "d is disconnected"},
		"no word from the manager":  {oneDrain(), func(e *experiment) { e.noManager = span{30 * time.Second, forever} }, 0, "did not say whether the cluster is ready"},
		"a cut during the boot":     {chains()[4], nil, 1, "a is disconnected"},
		"a cut not yet noticed":     {chains()[4], func(e *experiment) { e.lag = time.Minute }, 1, "has not noticed yet"},
		"a cut during the rebuild":  {chain(act(enter, 0, 0), act(exit, 0, 0), act(off, 0, 1), act(on, 0, 1)), nil, 1, "data lacks a copy"},
		"a rebuild behind a drain":  {chain(act(enter, 0, 0), act(enter, 0, 1), act(exit, 0, 1), act(enter, 0, 2), act(exit, 0, 0, 2)), func(e *experiment) { e.tolerates = 2 }, 2, "since b came back"},
		"a second cut on purpose":   {chain(act(off, 0, 0), act(off, 30, 0, 1), act(on, 0, 0, 1)), nil, 2, ""},
		"two in maintenance":        {chain(act(enter, 0, 0, 1), act(exit, 0, 0, 1)), nil, 0, "tolerates the absence of 1"},
		"maintenance beside a cut":  {chains()[6], nil, 1, "tolerates the absence of 1"},
		"two, with no live word":    {chains()[2], func(e *experiment) { e.unknown = true }, 0, "only once in a run"},
		"the live word is lost":     {chains()[2], func(e *experiment) { e.after(100*time.Second, func() { e.unknown = true }) }, 1, "only once in a run"},
		"one, with no live word":    {oneCut(), func(e *experiment) { e.unknown = true }, 1, ""},
		"a stranger's BMC":          {oneCut(), func(e *experiment) { e.wiring = map[string]string{"a": "b"} }, 0, "another machine's"},
		"a BMC that changes":        {oneCut(), func(e *experiment) { e.after(time.Second, func() { e.wiring = map[string]string{"a": "b"} }) }, 0, "another machine's"},
		"the manager on the node":   {oneCut(), inside("manager.test", "a", "dns", "store"), 0, `add "manager" to allow_outage_of`},
		"DNS on the node":           {oneCut(), inside("dns.test", "a"), 0, `add "dns" to allow_outage_of`},
		"the store on the node":     {oneCut(), inside("store.test", "a"), 0, `add "store" to allow_outage_of`},
		"hcilab on the node":        {oneCut(), inside("operator.test", "a", "manager", "dns", "store", ""), 0, "run terraform apply elsewhere"},
		"the manager elsewhere":     {oneCut(), inside("manager.test", "c"), 1, ""},
		"the manager's disks":       {blackout(), inside("manager.test", "c"), 0, "more than the cluster tolerates"},
		"the manager, with consent": {oneCut(), inside("manager.test", "a", "manager"), 1, ""},
		"DNS, with consent":         {oneCut(), inside("dns.test", "a", "dns"), 1, ""},
		"the manager has moved":     {oneCut(), func(e *experiment) { e.after(time.Second, func() { inside("manager.test", "a")(e) }) }, 0, "allow_outage_of"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := newExperiment(t, c.actions...)
				if c.arrange != nil {
					c.arrange(e)
				}
				e.run()
				e.wantWhole(false)
				begun := append(e.told("cut"), e.told("drain")...)
				if got := e.failure(); len(begun) != c.begun || !strings.Contains(got, c.failure) || (got == "") != (c.failure == "") {
					t.Errorf("begun: %q; failure: %s", begun, got)
				}
			})
		})
	}
}

func TestACutThatComesLateIsStillUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t, oneCut()...)
		e.late = time.Minute
		p := e.newProcess()
		life, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		p.at = func(point string) {
			if point == "before off" {
				interrupt()
			}
		}
		must(0, p.wait(life))
		e.wantWhole(true)
		wantEvents(t, e.told(" a"), "0060 cut a", "0120 a is off", "0181 a is on")
	})
}

func TestPowerIsSwitchedOnTimeAndTogetherThroughSlowBMCs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t, chains()[1]...)
		e.slow = time.Second
		e.run()
		cut := e.outcome("act-0")
		if len(cut.Switched) != 4 || cut.Began.Sub(cut.Due) > 2*time.Second || !strings.Contains(cut.Note, "4 requests went out within 0.00 s") {
			t.Errorf("the cut is %+v", cut)
		}
		for node, h := range e.nodes {
			if dark := h.upAt.Sub(h.offAt) - bootTime; !cut.Switched[node].Requested.Equal(h.offAt) || !cut.Began.Equal(h.offAt) || dark != 11*time.Second {
				t.Errorf("%s went off at %v for %v, and is stamped %+v", node, h.offAt, dark, cut.Switched[node])
			}
		}
	})
}

func TestTheTimeToReadyIsTheClustersOwn(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*experiment)
		ready   time.Duration
		note    string
	}{
		"a manager that notices late": {func(e *experiment) { e.lag = time.Minute }, bootTime + rebuildTime, ""},
		"one that never does":         {func(e *experiment) { e.lag = forever }, noticeLimit - 10*time.Second, "never showed a as down"},
		"one that sees no rebuild":    {func(e *experiment) { e.unknown = true }, bootTime, "hosts alone"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := newExperiment(t, oneCut()...)
				c.arrange(e)
				e.run()
				back := e.outcome("act-1")
				if took := back.Ready.Sub(back.Began); took < c.ready || took > c.ready+2*lookEvery || !strings.Contains(back.Note, c.note) || (back.Note == "") != (c.note == "") {
					t.Errorf("ready after %v, with the note %q", took, back.Note)
				}
			})
		})
	}
}

func TestVMsGoHomeAfterMaintenance(t *testing.T) {
	overlapping := chain(act(enter, 0, 0), act(enter, 0, 1), act(exit, 0, 1), act(exit, 0, 0))
	for name, c := range map[string]struct {
		actions []plan.Action
		killAt  string
	}{
		"in turn":                {chains()[2], ""},
		"by way of another node": {overlapping, ""},
		"killed meanwhile":       {oneDrain(), "before exit"},
		"killed on the way back": {oneDrain(), "before migrate"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := newExperiment(t, c.actions...)
				e.tolerates = 2
				p := e.newProcess()
				p.at = func(point string) {
					if point == c.killAt {
						p.kill()
					}
				}
				_ = p.wait(t.Context())
				must(0, e.newProcess().restore(t.Context(), false))
				if e.wantWhole(true); len(e.told("move")) == 0 || e.failure() != "" {
					t.Errorf("events: %q; failure: %s", e.events, e.failure())
				}
			})
		})
	}
}

func TestAnInterruptWaitsForSlowVMsToGetHome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t, chain(act(enter, 0, 0), act(exit, 3000, 0))...)
		e.migration = 5 * RestoreLimit
		life, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		must(0, e.newProcess().wait(life))
		e.wantWhole(true)
	})
}

func TestTheFleetIsAnsweredOnceItsVMsAreInPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t)
		e.where["vm-1"], e.slow = "d", time.Second
		e.run()
		wantEvents(t, e.events, "0002 move vm-1 to b", "0002 start")
	})
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t)
		e.where["vm-3"], e.deadNode = "a", span{0, forever}
		if e.run(); len(e.events) > 0 || !strings.Contains(e.failure(), "not on its planned node") {
			t.Errorf("events: %q; failure: %s", e.events, e.failure())
		}
	})
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t)
		e.noManager = span{0, forever}
		e.run()
		wantEvents(t, e.events, "0060 start")
	})
}

func TestAStepThatTakesNodesWaitsForTheCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t, oneCut()...)
		e.objects.Clear()
		e.after(100*time.Second, func() { e.objects.Store(record.CallKey(0), []byte("{}")) })
		e.deadDisk = span{time.Minute, 10*time.Minute - time.Second}
		e.run()
		wantEvents(t, append(e.told("start"), e.told("cut")...), "0600 start", "0660 cut a")
	})
}

type described struct{ manager }

func (described) Facts(context.Context) (record.PlatformFacts, error) {
	return record.PlatformFacts{}, nil
}

func (described) Samples(context.Context, time.Time, time.Time) ([]record.PlatformSample, error) {
	return nil, nil
}

func TestWhereTheManagerRunsIsRecorded(t *testing.T) {
	for want, guests := range map[string]map[string]string{
		"on the cluster under test: manager.test, on c":       {"manager.test": "c"},
		"not among the running VMs of the cluster under test": {"dns.test": "c"},
	} {
		e := newExperiment(t)
		e.guests = guests
		p := e.newProcess()
		s := newSite(e.config, nil, func(c platform.Config) (platform.Driver, error) { return described{manager{p, c.Book}}, nil }, p)
		newObserver(&record.Run{Store: p, Plan: e.plan}, s, func(string) {}).look(t.Context())
		if got := must(store.GetJSON[record.PlatformFacts](t.Context(), p, record.PlatformFactsKey)).Manager; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The journal is as release 1d28dcd wrote it, killed while a cut was on its way.
func TestAJournalOfFormatOneIsRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t)
		must(0, os.CopyFS(filepath.Join(e.results, JournalFolder), os.DirFS("testdata/journal-1")))
		e.nodes["b"].inMaintenance = true
		e.after(time.Minute, func() { e.setPower("a", false) })
		must(0, e.newProcess().restore(t.Context(), false))
		e.wantWhole(true)
	})
}

// This journal has addresses and homes too. Its hcilab was killed as it cut node a, with b in maintenance.
func TestAJournalWithAddressesIsRestoredWithoutDNS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t)
		must(0, os.CopyFS(filepath.Join(e.results, JournalFolder), os.DirFS("testdata/journal-2")))
		e.nodes["b"].inMaintenance, e.where["vm-1"], e.noDNS = true, "a", span{0, forever}
		e.after(time.Minute, func() { e.setPower("a", false) })
		must(0, e.newProcess().restore(t.Context(), false))
		e.wantWhole(true)
	})
}

func TestARefusedLoginIsTriedOnceForACutAndThriceForTheWayBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t, oneCut()...)
		e.noLogin = span{time.Second, forever}
		e.run()
		wantEvents(t, e.told("refused"), "0040 refused")
	})
	for until, want := range map[time.Duration][]string{
		time.Minute: {"0000 refused", "0090 a is on"},
		forever:     {"0000 refused", "0090 refused", "0180 refused"},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := newExperiment(t)
			must(0, os.CopyFS(filepath.Join(e.results, JournalFolder), os.DirFS("testdata/journal-1")))
			e.nodes["a"].off, e.noLogin = true, span{0, until}
			if err := e.newProcess().restore(t.Context(), true); errors.Is(err, bmc.ErrLogin) != (until == forever) {
				t.Errorf("restore gave %v", err)
			}
			wantEvents(t, e.events, want...)
		})
	}
}

func TestNameserversAreReadFromEachFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	must(0, os.WriteFile(path, []byte("# nameserver 192.0.2.9\nnameserver 192.0.2.3\r\nsearch example.com\nnameserver\t2001:db8::3 # second\n"), 0o600))
	want := []netip.Addr{netip.MustParseAddr("192.0.2.3"), netip.MustParseAddr("2001:db8::3")}
	if got := nameserversIn(path+".absent", path); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
