package agents_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"hcilab/internal/action"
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
	if _, err := lab.Run.Store.Get(t.Context(), record.ReportKey); err != nil {
		t.Errorf("the fleet left no report: %v", err)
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

// misread passes every check, and fails at its first read: the disk does not hold the pattern.
const misread = "[odd]\nfilename=${data_0}\nrw=read\nverify=pattern\nverify_pattern=0xfeedface\nverify_backlog=1\nverify_fatal=1\n"

func TestFailedToolEndsTheRunAndEarlierStepsAreKept(t *testing.T) {
	t.Parallel()
	jobs := map[string]string{"mixed.fio": mixed, "bad.fio": misread}
	lab := testenv.NewLab(t, testenv.Plan(2, jobs, testenv.FioStep("good", "mixed.fio", 2, 1), testenv.FioStep("bad", "bad.fio", 1, 3600)))
	lab.Start()
	requireFailure(t, lab, "vm-0", "vm-0", "bad pattern")
	if recordedOps(lab, 0, "vm-0") == 0 || lab.ExitCode("vm-0") != 1 || lab.ExitCode("vm-1") != 0 {
		t.Errorf("ops %d; exit codes %d and %d", recordedOps(lab, 0, "vm-0"), lab.ExitCode("vm-0"), lab.ExitCode("vm-1"))
	}
}

func TestIOErrorInOneJobEndsTheWholeFleetsStep(t *testing.T) {
	t.Parallel()
	jobs := map[string]string{"mixed.fio": mixed, "bad.fio": "[sound]\nfilename=${data}\nrw=randread\n" + misread}
	step := endless(2)
	step.Run = append(step.Run, plan.Entry{Name: "bad", Group: "vm", Active: 1, AtS: 2, Workload: plan.Workload{Tool: "fio", File: "bad.fio"}})
	lab := testenv.NewLab(t, testenv.Plan(2, jobs, step))
	lab.Start()
	requireFailure(t, lab, "vm-0", "bad pattern")
	if result, _ := lab.Step(0, "vm-1"); !result.Entries[0].Interrupted || recordedOps(lab, 0, "vm-1") == 0 {
		t.Errorf("the other VM's work was not kept: %+v", result)
	}
}

func TestAStartThatComesAfterTheStepFailsTheRun(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(1, map[string]string{"mixed.fio": mixed}, testenv.FioStep("short", "mixed.fio", 1, 20)))
	late := record.Start{At: lab.Run.Store.Now().Add(-25 * time.Second)}
	if err := store.PutJSON(t.Context(), lab.Run.Store, record.StartKey(0), late); err != nil {
		t.Fatal(err)
	}
	lab.Start()
	requireFailure(t, lab, "vm-0", "when the step was over")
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

func TestVMWithoutItsJournalIsRefused(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(1, files, endless(1)))
	lab.Start()
	lab.Await(record.StartsFolder)
	lab.Kill("vm-0")
	if err := os.RemoveAll(lab.StateDir("vm-0")); err != nil {
		t.Fatal(err)
	}
	lab.Start()
	requireFailure(t, lab, "vm-0", "has no journal")
}

func TestStopKeepsWhatWasMeasured(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(2, files, endless(2), endless(2)))
	lab.Start()
	lab.Await(record.AttemptFolder(0, "vm-1", 1))
	if err := store.PutJSON(t.Context(), lab.Run.Store, record.StopKey, record.Stop{Reason: "lunch"}); err != nil {
		t.Fatal(err)
	}
	requireFailure(t, lab, "", "stopped: lunch")
	if result, _ := lab.Step(0, "vm-1"); !result.Entries[0].Interrupted || result.Entries[0].Error != "" || recordedOps(lab, 0, "vm-1") == 0 {
		t.Errorf("%+v", result.Entries[0])
	}
	checkRecord(t, lab)
}

func TestActionThatFailsOrIsMissedFailsTheRun(t *testing.T) {
	t.Parallel()
	step := endless(2)
	step.Actions = []plan.Action{{Name: "pause", Do: action.Hook, Hook: "pause", TimeoutS: 60}}
	t.Run("failed", func(t *testing.T) {
		t.Parallel()
		lab := testenv.NewLab(t, testenv.Plan(2, files, step))
		act := record.Act{Name: "pause", By: record.ByOperator, Began: time.Now(), Ended: time.Now(), Error: "exit status 3"}
		if err := store.PutJSON(t.Context(), lab.Run.Store, record.OutcomeKey(0, "pause", record.ByOperator), act); err != nil {
			t.Fatal(err)
		}
		lab.Start()
		lab.Answer(0)
		requireFailure(t, lab, "", "action pause (hook) failed: exit status 3")
	})
	t.Run("missed", func(t *testing.T) {
		t.Parallel()
		testenv.OnlyInFull(t)
		lab := testenv.NewLab(t, testenv.Plan(2, files, step))
		lab.Start()
		lab.Answer(0)
		requireFailure(t, lab, "", "action pause (hook) was missed")
	})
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

func TestWrongKeyBucketOrCAIsSaidOnTheConsoleAndGivenUp(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	for want, spoil := range map[string]func(*store.Config){
		"check the access key": func(c *store.Config) { c.SecretKey = "not-the-secret" },
		"bucket":               func(c *store.Config) { c.Bucket = "no-such-bucket" },
		"ca_pem":               func(c *store.Config) { c.Endpoint = untrusted.URL },
	} {
		p := testenv.Plan(1, files, endless(1))
		p.Timeouts.SilenceS = 1
		lab := testenv.NewLab(t, p)
		spoil(&lab.Config)
		lab.Start()
		if code, said := lab.ExitCode("vm-0"), lab.Log("vm-0"); code != 1 || !strings.Contains(said, want) || strings.Contains(said, lab.Config.SecretKey) || strings.Contains(said, "again") {
			t.Errorf("exit code %d, and it said: %s", code, said)
		}
	}
}
