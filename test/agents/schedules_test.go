package agents_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// TestRandomFaultSchedules disturbs a run as its seed says. The seed fixes the
// faults and their times, though not what each VM is doing at that moment.
func TestRandomFaultSchedules(t *testing.T) {
	t.Parallel()
	schedules := 3
	if testenv.Full() {
		schedules = 200
	}
	for seed := range schedules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			runSchedule(t, rand.New(rand.NewPCG(uint64(seed), 1)))
		})
	}
}

func runSchedule(t *testing.T, random *rand.Rand) {
	jobs := map[string]string{"mixed.fio": mixed, "once.fio": "[w]\nfilename=${data_0}\nrw=write\nnumber_ios=300\nrate_iops=200\n"}
	p := testenv.Plan(2, jobs, testenv.PrefillStep(), testenv.FioStep("timed", "mixed.fio", 2, 4), testenv.FioStep("untimed", "once.fio", 2, 0), testenv.FioStep("last", "mixed.fio", 1, 1))
	p.Timeouts = plan.Timeouts{ArrivalS: 60, SilenceS: 20}
	lab := testenv.NewLab(t, p)
	front := lab.Front()
	lab.Start()
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }

	// fatal says that the schedule gave the run a reason to fail.
	fatal, dead := false, ""
	// The faults begin at one of the run's landmarks, however long a busy machine takes to get there.
	if landmark := random.IntN(len(p.Steps) + 1); landmark < len(p.Steps) {
		lab.Await(record.ArrivedFolder(landmark))
	}
	for range 1 + random.IntN(3) {
		pause(4 * time.Second)
		vm := fmt.Sprintf("vm-%d", random.IntN(2))
		fault := []string{"reboot", "reboot", "reboot", "shutdown", "pause", "outage", "errors", "slow", "death", "stop"}[random.IntN(10)]
		if vm == dead || (fault == "death" && dead != "") {
			continue
		}
		t.Log(fault, vm)
		switch fault {
		case "reboot", "shutdown":
			lab.Signal(vm, map[string]syscall.Signal{"reboot": syscall.SIGKILL, "shutdown": syscall.SIGTERM}[fault])
			lab.ExitCode(vm)
			pause(2 * time.Second)
			lab.Start(vm)
		case "pause":
			lab.Signal(vm, syscall.SIGSTOP)
			pause(4 * time.Second)
			lab.Signal(vm, syscall.SIGCONT)
		case "outage", "errors", "slow":
			front.Set(trouble(fault))
			pause(6 * time.Second)
			front.Set(nil)
		case "death":
			fatal, dead = true, vm
			lab.Kill(vm)
		case "stop":
			fatal = true
			if err := store.PutJSON(t.Context(), lab.Run.Store, record.StopKey, record.Stop{}); err != nil {
				t.Fatal(err)
			}
		}
	}

	status := lab.Wait()
	t.Logf("%s %+v", status.State, status.Failures)
	if status.State == record.Running || !status.Settled {
		t.Fatalf("every agent has ended, and the run is %+v", status)
	}
	// On a busy machine a reboot can outlast the deadline, which is a reason too.
	for _, f := range status.Failures {
		if !fatal && !missedDeadline.MatchString(f.Message) {
			t.Errorf("the run failed over a fault that it should survive: %s", f.Message)
		}
	}
	if _, err := lab.Run.Store.Get(t.Context(), record.ReportKey); err != nil {
		t.Error(err)
	}
	checkRecord(t, lab)
}

var missedDeadline = regexp.MustCompile(`sent no heartbeat|never arrived`)

func trouble(kind string) testenv.Trouble {
	var requests atomic.Int64
	return func(*http.Request) int {
		switch kind {
		case "outage":
			return testenv.Drop
		case "errors":
			return []int{http.StatusInternalServerError, http.StatusServiceUnavailable, 0}[requests.Add(1)%3]
		}
		time.Sleep(1500 * time.Millisecond)
		return 0
	}
}
