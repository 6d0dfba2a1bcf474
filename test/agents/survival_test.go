package agents_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func requireComplete(t *testing.T, lab *testenv.Lab) {
	t.Helper()
	if status := lab.Wait(); status.State != record.Complete {
		t.Fatalf("%+v", status)
	}
	checkRecord(t, lab)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still not so: %s", what)
		}
	}
}

// checkRecord asserts what must hold of any run, however it was disturbed: a
// step that a VM moved on from is stored, each attempt's series is what its tool
// counted, attempts do not overlap in time, and no work was finished twice.
func checkRecord(t *testing.T, lab *testenv.Lab) {
	t.Helper()
	ctx, p := t.Context(), lab.Run.Plan
	status, err := lab.Run.Status(ctx)
	if err != nil {
		t.Fatal(err)
	}
	for i, step := range p.Steps {
		movedOn, err := lab.Run.ByVM(ctx, record.ArrivedFolder(i+1))
		if err != nil {
			t.Fatal(err)
		}
		for _, vm := range p.VMs() {
			attempts, err := lab.Run.Attempts(ctx, i, vm.Name)
			if err != nil {
				t.Fatal(err)
			}
			where := fmt.Sprintf("%s in %s", vm.Name, step.Name())
			results, wholes := checkAttempts(t, lab, where, attempts)
			_, finished := movedOn[vm.Name]
			if (finished || status.State == record.Complete) && (step.Prefill != nil || step.Run[0].Runs(vm)) && (results == 0 || (step.Length() == 0 && wholes == 0)) {
				t.Errorf("%s: the finished step was lost", where)
			}
			if wholes > 1 {
				t.Errorf("%s: it was done %d times", where, wholes)
			}
		}
	}
}

func checkAttempts(t *testing.T, lab *testenv.Lab, where string, attempts []record.Attempt) (results, wholes int) {
	t.Helper()
	earlierEnd := int64(-1000)
	for _, a := range attempts {
		ops, end := map[string]uint64{}, earlierEnd
		err := lab.Run.Lines(t.Context(), a, func(l record.Line) {
			if iv := l.Interval; iv != nil {
				ops[iv.Entry] += iv.Ops
				if end = max(end, iv.EndMs); iv.StartMs < earlierEnd {
					t.Errorf("%s: attempt %d has work at %d ms, and an earlier one up to %d", where, a.Number, iv.StartMs, earlierEnd)
				}
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		if earlierEnd = end; a.Result == nil {
			continue
		}
		results++
		for i, e := range a.Result.Entries {
			var own uint64
			for _, total := range e.Totals {
				own += total.Latency.Count()
			}
			if e.Tool == "fio" && own != ops[e.Name] {
				t.Errorf("%s: attempt %d has %d operations in its series, and fio counted %d", where, a.Number, ops[e.Name], own)
			}
			if i == 0 && !e.Interrupted && e.Error == "" {
				wholes++
			}
		}
	}
	return results, wholes
}

func TestRebootedVMCarriesOnAndKeepsItsData(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"power cut": syscall.SIGKILL, "shutdown": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reads := map[string]string{"read.fio": "[r]\nfilename=${data}\nrw=randread\nrate_iops=100\n"}
			p := testenv.Plan(2, reads, testenv.PrefillStep(), testenv.FioStep("long", "read.fio", 2, 35), testenv.FioStep("after", "read.fio", 2, 1))
			lab := testenv.NewLab(t, p)
			lab.Start()
			lab.Await(record.AttemptFolder(1, "vm-0", 1))
			disk := lab.Disk("vm-0", p.Groups["vm"].Disks[0])
			before, _ := os.ReadFile(disk)
			lab.Signal("vm-0", signal)
			lab.ExitCode("vm-0")
			lab.Start("vm-0")
			requireComplete(t, lab)

			if after, _ := os.ReadFile(disk); len(before) == 0 || !bytes.Equal(before, after) {
				t.Error("the disk was written again")
			}
			result, _ := lab.Step(1, "vm-0")
			if result.Attempt != 2 || result.ReadyMs < 10_000 || result.Contents["data"] != record.Random {
				t.Errorf("%+v", result)
			}
			// It runs for what was left when it came back, if anything was.
			for _, e := range result.Entries {
				if want := fmt.Sprintf("runtime=%dms", 35_000-result.ReadyMs); result.ReadyMs%1000 != 0 && !strings.Contains(e.AsRun["read.fio"], want) {
					t.Errorf("the job lacks %s:\n%s", want, e.AsRun["read.fio"])
				}
			}
		})
	}
}

func TestReportComesFromTheNextVMIfTheFirstDies(t *testing.T) {
	t.Parallel()
	p := testenv.Plan(2, files, testenv.FioStep("one", "mixed.fio", 2, 1))
	p.Timeouts.SilenceS = 20
	lab := testenv.NewLab(t, p)
	// The first VM dies as it stores the summary.
	dying := make(chan struct{})
	var once atomic.Bool
	lab.Front().Set(func(r *http.Request) int {
		if strings.HasSuffix(r.URL.Path, record.SummaryKey) && r.Method == http.MethodPut && !once.Swap(true) {
			dying <- struct{}{}
			<-dying
			return testenv.Drop
		}
		return 0
	})
	lab.Start()
	eventually(t, "a VM stores the summary", once.Load)
	<-dying
	lab.Kill("vm-0")
	close(dying)
	requireComplete(t, lab)
	if marker, err := store.GetJSON[struct{ By, Error string }](t.Context(), lab.Run.Store, record.PublishedKey); err != nil || marker.By != "vm-1" || marker.Error != "" {
		t.Errorf("%+v (%v)", marker, err)
	}
}

func spooled(lab *testenv.Lab, vm string) int {
	waiting, _ := filepath.Glob(filepath.Join(lab.StateDir(vm), "spool", "*[0-9]"))
	return len(waiting)
}

func TestResultsOutlastAnOutageOfTheStoreAndAReboot(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(2, files, testenv.FioStep("one", "mixed.fio", 2, 2), testenv.FioStep("two", "mixed.fio", 2, 1)))
	front := lab.Front()
	front.Set(func(r *http.Request) int {
		if strings.Contains(r.URL.Path, "/steps/000/") {
			return http.StatusServiceUnavailable
		}
		return 0
	})
	lab.Start()
	// A chunk, the job file, fio's output and the result.
	eventually(t, "the step waits on disk", func() bool { return spooled(lab, "vm-1") >= 4 })
	if _, err := lab.Run.Store.Get(t.Context(), record.VMKey(record.ArrivedFolder(1), "vm-1")); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a marker went ahead of its data: %v", err)
	}
	lab.Kill("vm-1")
	front.Set(nil)
	lab.Start("vm-1")
	requireComplete(t, lab)
	if result, _ := lab.Step(0, "vm-1"); result.Attempt != 1 || recordedOps(lab, 0, "vm-1") == 0 {
		t.Errorf("the step was not taken from the spool: %+v", result)
	}
}

func TestMeasuringGoesOnWhileTheStoreIsDownForAMinute(t *testing.T) {
	t.Parallel()
	testenv.OnlyInFull(t)
	p := testenv.Plan(2, files, testenv.FioStep("one", "mixed.fio", 2, 80))
	p.Timeouts.SilenceS = 30
	lab := testenv.NewLab(t, p)
	front := lab.Front()
	lab.Start()
	for _, vm := range p.VMs() {
		lab.Await(record.StepFolder(0, vm.Name))
	}
	front.Set(func(*http.Request) int { return testenv.Drop })
	time.Sleep(time.Minute)
	front.Set(nil)
	requireComplete(t, lab)
	// At 400 a second, less than this would mean that the load had waited for the store.
	if ops := recordedOps(lab, 0, "vm-1"); ops < 400*60 {
		t.Errorf("only %d operations", ops)
	}
}

func TestFullSpoolDiskLosesNothing(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(1, files, testenv.FioStep("one", "mixed.fio", 1, 2)))
	state := lab.StateDir("vm-0")
	if err := errors.Join(os.Mkdir(state, 0o755), syscall.Mount("tmpfs", state, "tmpfs", 0, "size=1m")); err != nil {
		testenv.Skip(t, "a full spool disk: it needs root, to mount a small filesystem")
	}
	t.Cleanup(func() { _ = syscall.Unmount(state, syscall.MNT_DETACH) })
	front := lab.Front()
	front.Set(func(r *http.Request) int {
		if strings.Contains(r.URL.Path, "/steps/") {
			return http.StatusInternalServerError
		}
		return 0
	})
	lab.Start()
	eventually(t, "results wait in memory", func() bool { return strings.Contains(lab.Log("vm-0"), "wait in memory") })
	front.Set(nil)
	requireComplete(t, lab)
}

func TestGuestActionsHappenOnceAndInOrder(t *testing.T) {
	t.Parallel()
	testenv.OnlyInFull(t) // it drops this machine's caches
	if os.Geteuid() != 0 {
		testenv.Skip(t, "actions in guests, as processes: dropping caches needs root")
	}
	step := testenv.FioStep("one", "mixed.fio", 1, 1)
	step.Actions = []plan.Action{
		{Name: "first", Do: action.DropCaches, Group: "vm", Active: 2, AtS: 0.5, TimeoutS: 300},
		{Name: "second", Do: action.DropCaches, Group: "vm", Active: 1, After: "first", DelayS: 2, TimeoutS: 300},
	}
	lab, _ := testenv.Run(t, testenv.Plan(3, files, step, testenv.FioStep("two", "mixed.fio", 1, 1)))
	first, err := lab.Run.Acts(t.Context(), 0, step.Actions[0])
	second, err2 := lab.Run.Acts(t.Context(), 0, step.Actions[1])
	next, err3 := store.GetJSON[record.Start](t.Context(), lab.Run.Store, record.StartKey(1))
	if err := errors.Join(err, err2, err3); err != nil || len(first) != 2 || len(second) != 1 {
		t.Fatalf("%+v, %+v, %v", first, second, err)
	}
	for _, act := range first {
		if act.Ended.IsZero() || second[0].Began.Sub(act.Ended) < 2*time.Second || next.At.Before(second[0].Ended) {
			t.Errorf("%+v, then %+v, and the next step at %s", act, second[0], next.At)
		}
	}
}
