package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// fired is the findings on a row.
func fired(s *summary.Summary, row string) map[string]bool {
	ids := map[string]bool{}
	for _, f := range s.Findings {
		if slices.Contains(f.Results, row) {
			ids[f.ID] = true
		}
	}
	return ids
}

// onLoopDevice puts a disk on a block device, which has the kernel's counters. Only root can.
func onLoopDevice(t *testing.T, disk string) bool {
	t.Helper()
	must(t, os.Rename(disk, disk+".file"))
	out, err := exec.Command("losetup", "--find", "--show", disk+".file").Output()
	if err != nil {
		must(t, os.Rename(disk+".file", disk))
		return false
	}
	device := strings.TrimSpace(string(out))
	t.Cleanup(func() { must(t, exec.Command("losetup", "--detach", device).Run()) })
	must(t, os.Symlink(device, disk))
	return true
}

// awaitOffset waits until some time into a step.
func awaitOffset(t *testing.T, lab *testenv.Lab, step int, offset time.Duration) {
	t.Helper()
	for deadline := time.Now().Add(8 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if start, err := store.GetJSON[record.Start](t.Context(), lab.Run.Store, record.StartKey(step)); err == nil {
			time.Sleep(time.Until(start.At.Add(offset)))
			return
		}
	}
	t.Fatalf("step %d never began", step)
}

// provocation is a step that should have some findings.
type provocation struct {
	name, options string
	vms           int
	seconds       float64
	want          []string
	before        *plan.Step
}

// provoking plans a step for each, and gives their indexes by name.
func provoking(vms int, cases []provocation) (p *plan.Plan, index map[string]int) {
	files, index := map[string]string{}, map[string]int{}
	var steps []plan.Step
	for _, c := range cases {
		if c.before != nil {
			steps = append(steps, *c.before)
		}
		files[c.name], index[c.name] = job(c.options), len(steps)
		steps = append(steps, testenv.FioStep(c.name, c.name, c.vms, c.seconds))
	}
	p = testenv.Plan(vms, files, steps...)
	p.NodeLimits = map[string]float64{"link": 2e6}
	return p, index
}

// checkProvoked wants each finding, but for those that this machine cannot provoke, which are given with the reason.
func checkProvoked(t *testing.T, s *summary.Summary, cases []provocation, cannot map[string]string) {
	for _, c := range cases {
		got := fired(s, c.name+"/load")
		t.Logf("%s: %v", c.name, got)
		for _, id := range c.want {
			if why := cannot[id]; !got[id] && why != "" {
				t.Run(id, func(t *testing.T) { testenv.Skip(t, why) })
			} else if !got[id] {
				t.Errorf("%s did not provoke %s; the findings are %+v", c.name, id, s.Findings)
			}
		}
	}
}

// busyPercent is how busy the kernel says that this machine's CPUs are over the coming time.
func busyPercent(t *testing.T, over time.Duration) float64 {
	read := func() (busy, all float64) {
		text, err := os.ReadFile("/proc/stat")
		must(t, err)
		var user, nice, system, idle, iowait, irq, softirq, steal float64
		_, err = fmt.Sscanf(string(text), "cpu %g %g %g %g %g %g %g %g", &user, &nice, &system, &idle, &iowait, &irq, &softirq, &steal)
		must(t, err)
		busy = user + nice + system + irq + softirq
		return busy, busy + idle + iowait + steal
	}
	busyBefore, allBefore := read()
	time.Sleep(over)
	busy, all := read()
	return 100 * (busy - busyBefore) / (all - allBefore)
}

func findingsOfJobsAreProvoked(t *testing.T) {
	zeros := testenv.PrefillStep()
	zeros.Phase, zeros.Prefill.Data = "zero", "zeros"
	cases := []provocation{
		{name: "fresh", options: "rw=randread iodepth=8", vms: 1, seconds: 2, want: []string{"unwritten-blocks", "queue-depth"}},
		{name: "zeros", options: "rw=randrw zero_buffers number_ios=200", vms: 1, before: &zeros, want: []string{"zeroed-blocks", "null-data", "few-passes"}},
		{name: "clean", options: "rw=randrw rate_iops=20", vms: 4, seconds: 3, before: new(testenv.PrefillStep())},
		{name: "cached", options: "rw=randread direct=0 invalidate=0 size=1m rate_iops=4000", vms: 1, seconds: 3, want: []string{"fits-in-memory", "above-limit", "served-from-cache"}},
		{name: "uneven", options: "rw=randread rate_iops=222", vms: 4, seconds: 3, want: []string{"outlier-vm", "outlier-node", "rate-missed"}},
		{name: "limit", options: "rw=read bs=64k rate=1900k", vms: 1, seconds: 3, want: []string{"at-limit"}},
		{name: "errors", options: "rw=read verify=crc32c continue_on_error=all number_ios=20", vms: 1, want: []string{"io-errors"}},
		{name: "busy", options: fmt.Sprintf("rw=read direct=0 invalidate=0 size=1m numjobs=%d", 2*runtime.NumCPU()), vms: 1, seconds: 2, want: []string{"cpu-saturated"}},
	}
	p, index := provoking(4, cases)
	lab, cannot := testenv.NewLab(t, p), map[string]string{}
	if !onLoopDevice(t, lab.Disk("vm-0", p.Groups["vm"].Disks[0])) {
		cannot["served-from-cache"] = "the finding on a real page cache: it needs a loop device, so root"
	}
	lab.Start("vm-0", "vm-2")
	for _, vm := range []string{"vm-1", "vm-3"} { // both on node-b
		startWith(t, lab, vm, "sed -i s/rate_iops=222/rate_iops=50/ job.fio")
	}
	// A quota can keep any load from filling the CPUs that the kernel lists.
	if awaitOffset(t, lab, index["busy"], 0); busyPercent(t, 2*time.Second) < 95 {
		cannot["cpu-saturated"] = "a real saturated guest: by /proc/stat this machine's CPUs could not be kept busy"
	}

	s := published(t, lab, record.Complete)
	checkProvoked(t, s, cases, cannot)
	// The agents share this machine's CPUs and drive with whatever else it runs,
	// and the findings on those are true when they appear.
	ours := []string{"cpu-saturated", "cpu-steal", "outlier-vm", "outlier-node", "start-skew", "stall"}
	for id := range fired(s, "clean/load") {
		if !slices.Contains(ours, id) {
			t.Errorf("the clean step has the finding %s: %+v", id, s.Findings)
		}
	}
}

func findingsOfTimesAreProvoked(t *testing.T) {
	cases := []provocation{
		{name: "stall", options: "rw=randread rate_iops=100 thread", vms: 1, seconds: 7, want: []string{"stall"}, before: new(testenv.PrefillStep())},
		{name: "late", options: "rw=randread rate_iops=20", vms: 2, seconds: 5, want: []string{"start-skew"}},
		{name: "rising", options: "rw=randread rate_iops=20 [more] rw=randread rate_iops=100 startdelay=4", vms: 1, seconds: 14, want: []string{"still-warming-up"}},
	}
	p, index := provoking(2, cases)
	lab := testenv.NewLab(t, p)
	pidFile := filepath.Join(t.TempDir(), "pid")
	startWith(t, lab, "vm-0", "echo $$ >"+pidFile)
	lab.Start("vm-1")

	awaitOffset(t, lab, index["stall"], 1500*time.Millisecond)
	text, err := os.ReadFile(pidFile)
	must(t, err)
	fio, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	must(t, syscall.Kill(fio, syscall.SIGSTOP))
	time.Sleep(4 * time.Second)
	must(t, syscall.Kill(fio, syscall.SIGCONT))
	for deadline := time.Now().Add(time.Minute); !arrived(t, lab, index["late"], "vm-1") && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	lab.Signal("vm-1", syscall.SIGSTOP)
	awaitOffset(t, lab, index["late"], 1500*time.Millisecond)
	lab.Signal("vm-1", syscall.SIGCONT)

	checkProvoked(t, published(t, lab, record.Complete), cases, nil)
}

func arrived(t *testing.T, lab *testenv.Lab, step int, vm string) bool {
	t.Helper()
	vms, err := lab.Run.ByVM(t.Context(), record.ArrivedFolder(step))
	must(t, err)
	_, ok := vms[vm]
	return ok
}

func aChangedBlockIsNamed(t *testing.T) {
	verify := func(phase, mode string) plan.Step {
		step := testenv.FioStep(phase, "", 1, 0)
		step.Run[0].Workload = plan.Workload{Name: "load", Tool: "verify", Mode: mode, Disks: "data"}
		return step
	}
	lab := testenv.NewLab(t, testenv.Plan(1, map[string]string{"j.fio": job("rw=write offset=1m size=4k")},
		verify("write", "write_pattern"), verify("intact", "read_pattern"), testenv.FioStep("damage", "j.fio", 1, 0), verify("damaged", "read_pattern")))
	lab.Start()
	s := published(t, lab, record.Failed)
	if row := rowNamed(t, s, "intact/load"); row.Verified == nil || row.Verified.Bytes != 2*testenv.DiskBytes || row.Verified.Mismatched != 0 || fired(s, row.Name)[findings.DataMismatch] {
		t.Errorf("before the damage: %+v", row.Verified)
	}
	if f := s.Findings[0]; f.ID != findings.DataMismatch || !strings.Contains(f.Seen, "1 block did not hold what was written: vm-0, disk data_0, offset 1048576") {
		t.Errorf("the findings are %+v, and the failures %+v", s.Findings, s.Failures)
	}
}
