package agents_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// endless is a step that only a failure or a stop ends within a test's time.
func endless(active int) plan.Step { return testenv.FioStep("long", "mixed.fio", active, 3600) }

func requireFailure(t *testing.T, lab *testenv.Lab, vm string, words ...string) {
	t.Helper()
	status := lab.Wait()
	if status.State != record.Failed || len(status.Failures) == 0 || status.Failures[0].VM != vm {
		t.Fatalf("want a failure of %q, got %+v", vm, status)
	}
	for _, w := range words {
		if !strings.Contains(status.Failures[0].Message, w) {
			t.Errorf("%q lacks %q", status.Failures[0].Message, w)
		}
	}
	summary, err := store.GetJSON[struct{ Status string }](t.Context(), lab.Run.Store, record.SummaryKey)
	if err != nil || summary.Status != record.Failed {
		t.Errorf("the fleet's summary says %q (%v)", summary.Status, err)
	}
}

func recordedOps(lab *testenv.Lab, step int, vm string) (ops uint64) {
	_, lines := lab.Step(step, vm)
	for _, l := range lines {
		if l.Interval != nil {
			ops += l.Interval.Ops
		}
	}
	return ops
}

func TestFailedToolEndsTheRunAndEarlierStepsAreKept(t *testing.T) {
	t.Parallel()
	jobs := map[string]string{"mixed.fio": mixed, "bad.fio": "[bad]\nfilename=${data}\nrw=sideways\n"}
	lab := testenv.NewLab(t, testenv.Plan(2, jobs, testenv.FioStep("good", "mixed.fio", 2, 1), testenv.FioStep("bad", "bad.fio", 1, 3600)))
	lab.Start()
	requireFailure(t, lab, "vm-0", "vm-0", "sideways")
	if recordedOps(lab, 0, "vm-0") == 0 || lab.ExitCode("vm-0") != 1 || lab.ExitCode("vm-1") != 0 {
		t.Errorf("ops %d; exit codes %d and %d", recordedOps(lab, 0, "vm-0"), lab.ExitCode("vm-0"), lab.ExitCode("vm-1"))
	}
}

func TestIOErrorInOneJobEndsTheWholeFleetsStep(t *testing.T) {
	t.Parallel()
	jobs := map[string]string{"mixed.fio": mixed, "bad.fio": mixed + "[odd]\nfilename=${data_0}\nbs=1000\n"}
	step := endless(2)
	step.Run = append(step.Run, plan.Entry{Name: "bad", Group: "vm", Active: 1, AtS: 2, Workload: plan.Workload{Tool: "fio", File: "bad.fio"}})
	lab := testenv.NewLab(t, testenv.Plan(2, jobs, step))
	lab.Start()
	requireFailure(t, lab, "vm-0", "Invalid argument")
	if result, _ := lab.Step(0, "vm-1"); !result.Entries[0].Interrupted || recordedOps(lab, 0, "vm-1") == 0 {
		t.Errorf("the other VM's work was not kept: %+v", result)
	}
}

func TestVMThatNeverArrivesIsNamed(t *testing.T) {
	t.Parallel()
	for absent, present := range map[string]string{"vm-0": "vm-1", "vm-1": "vm-0"} {
		t.Run(absent, func(t *testing.T) {
			t.Parallel()
			p := testenv.Plan(2, files, endless(2))
			p.Timeouts.ArrivalS = 4
			lab := testenv.NewLab(t, p)
			lab.Start(present)
			requireFailure(t, lab, absent, absent+" never arrived")
		})
	}
}

func TestKilledLeaderFailsTheRunAndASurvivorReports(t *testing.T) {
	t.Parallel()
	p := testenv.Plan(2, files, endless(2))
	p.Timeouts.SilenceS = 20
	lab := testenv.NewLab(t, p)
	lab.Start()
	lab.Await(record.AttemptFolder(0, "vm-0", 1))
	lab.Kill("vm-0")
	requireFailure(t, lab, "vm-0", "vm-0 sent no heartbeat")
	if recordedOps(lab, 0, "vm-0") == 0 {
		t.Error("the killed VM's series was lost")
	}
}

func TestVMThatComesBackIsNotMeasuredAgain(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"rebooted": "rebooted in the middle", "rebuilt": "has no journal"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab := testenv.NewLab(t, testenv.Plan(1, files, endless(1)))
			lab.Start()
			lab.Await(record.StartsFolder)
			lab.Kill("vm-0")
			if name == "rebuilt" {
				if err := os.RemoveAll(lab.StateDir("vm-0")); err != nil {
					t.Fatal(err)
				}
			}
			lab.Start()
			requireFailure(t, lab, "vm-0", want)
		})
	}
}

func TestStopAndShutdownKeepWhatWasMeasured(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"stop", "shutdown"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			lab := testenv.NewLab(t, testenv.Plan(2, files, endless(2), endless(2)))
			lab.Start()
			lab.Await(record.AttemptFolder(0, "vm-1", 1))
			if how == "shutdown" {
				lab.Signal("vm-1", syscall.SIGTERM)
				requireFailure(t, lab, "vm-1", "shutdown")
			} else if err := store.PutJSON(t.Context(), lab.Run.Store, record.StopKey, record.Stop{Reason: "lunch"}); err == nil {
				requireFailure(t, lab, "", "stopped: lunch")
			} else {
				t.Fatal(err)
			}
			result, _ := lab.Step(0, "vm-1")
			entry := result.Entries[0]
			var own uint64
			for _, total := range entry.Totals {
				own += total.Latency.Count()
			}
			if !entry.Interrupted || entry.Error != "" || own == 0 || own != recordedOps(lab, 0, "vm-1") {
				t.Errorf("fio counted %d and the series %d: %+v", own, recordedOps(lab, 0, "vm-1"), entry)
			}
		})
	}
}

func TestWrongDiskIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	p := testenv.Plan(1, files, testenv.PrefillStep())
	lab := testenv.NewLab(t, p)
	disk := lab.Disk("vm-0", p.Groups["vm"].Disks[1])
	if err := os.WriteFile(disk, []byte("precious"), 0o644); err != nil {
		t.Fatal(err)
	}
	lab.Start()
	requireFailure(t, lab, "vm-0", "data_1 (bus 0, target 2)", "8 bytes")
	if data, _ := os.ReadFile(disk); string(data) != "precious" {
		t.Error("the disk was written")
	}
}

func TestWrongKeyOrBucketIsSaidOnTheConsoleAndNotRetried(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*store.Config){
		"check the access key": func(c *store.Config) { c.SecretKey = "not-the-secret" },
		"bucket":               func(c *store.Config) { c.Bucket = "no-such-bucket" },
	} {
		lab := testenv.NewLab(t, testenv.Plan(1, files, endless(1)))
		spoil(&lab.Config)
		lab.Start()
		if code, said := lab.ExitCode("vm-0"), lab.Log("vm-0"); code != 1 || !strings.Contains(said, want) || strings.Contains(said, lab.Config.SecretKey) || strings.Contains(said, "again") {
			t.Errorf("exit code %d, and it said: %s", code, said)
		}
	}
}

func TestNothingIsLostWhileTheStoreIsDown(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(2, files, testenv.FioStep("one", "mixed.fio", 2, 12), testenv.FioStep("two", "mixed.fio", 2, 1)))
	target, err := url.Parse(lab.Config.Endpoint)
	if err != nil {
		t.Fatal(err)
	}
	var down atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/steps/000/") && down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	lab.Config.Endpoint = front.URL
	down.Store(true)
	lab.Start()

	// The outage lasts until the whole step, with the marker that follows it, waits on disk.
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if waiting, _ := filepath.Glob(filepath.Join(lab.StateDir("vm-1"), "spool", "*")); len(waiting) >= 5 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the spool holds %v", waiting)
		}
	}
	if _, err := lab.Run.Store.Get(t.Context(), record.VMKey(record.ArrivedFolder(1), "vm-1")); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a marker went ahead of its data: %v", err)
	}
	down.Store(false)
	if status := lab.Wait(); status.State != record.Complete {
		t.Fatalf("%+v", status)
	}
	result, _ := lab.Step(0, "vm-1")
	var own uint64
	for _, total := range result.Entries[0].Totals {
		own += total.Ops
	}
	if got := recordedOps(lab, 0, "vm-1"); got != own || got == 0 {
		t.Errorf("the series has %d operations and fio %d", got, own)
	}
}
