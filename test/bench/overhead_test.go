package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/workload/fio"
)

// cpuOf is the CPU time so far of a process's live threads and of its descendants.
func cpuOf(pid string) (total time.Duration) {
	tasks, _ := filepath.Glob("/proc/" + pid + "/task/*")
	for _, task := range tasks {
		stat, _ := os.ReadFile(task + "/schedstat")
		used, _, _ := strings.Cut(string(stat), " ")
		ns, _ := strconv.ParseInt(used, 10, 64)
		total += time.Duration(ns)
		children, _ := os.ReadFile(task + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			total += cpuOf(child)
		}
	}
	return total
}

// corePercent is the share of one core that a process and its descendants use over ten seconds.
func corePercent(pid int) float64 {
	began, before := time.Now(), cpuOf(strconv.Itoa(pid))
	time.Sleep(10 * time.Second)
	return 100 * float64(cpuOf(strconv.Itoa(pid))-before) / float64(time.Since(began))
}

// overheadJob is mixed I/O on two files in the page cache, so that the device's moods stay out of it.
const overheadJob = "[global]\nrw=randrw\nbs=4k\ninvalidate=0\n%s[a]\nfilename=${data_0}\n[b]\nfilename=${data_1}\n"

// A paced run holds a window of corePercent. One that is flat out needs no more than to average fio's own start away.
const pacedSeconds, flatOutSeconds = 13, 4

func iopsOf(totals []record.Total) (iops float64) {
	for _, t := range totals {
		iops += t.OpsPerS
	}
	return iops
}

func withAgent(b *testing.B, paced, flatOut string) (pacedCPU, flatOutIOPS float64) {
	lab := testenv.NewLab(b, testenv.Plan(1, map[string]string{"paced.fio": paced, "flat.fio": flatOut},
		testenv.PrefillStep(), testenv.FioStep("paced", "paced.fio", 1, pacedSeconds), testenv.FioStep("flat", "flat.fio", 1, flatOutSeconds)))
	lab.Start()
	lab.Await(record.StartKey(1))
	time.Sleep(2500 * time.Millisecond)
	pacedCPU = corePercent(lab.PID("vm-0"))
	if status := lab.Wait(); status.State != record.Complete {
		b.Fatalf("%+v", status.Failures)
	}
	result, _ := lab.Step(2, "vm-0")
	return pacedCPU, iopsOf(result.Entries[0].Totals)
}

// bare runs fio alone. It takes the CPU time of a run that is long enough.
func bare(b *testing.B, job string, seconds int) (cpu, iops float64) {
	dir := b.TempDir()
	job = strings.NewReplacer("${", "", "}", "", "[global]\n", fmt.Sprintf("[global]\nthread\ntime_based\nruntime=%d\n", seconds)).Replace(job)
	check(b, os.WriteFile(filepath.Join(dir, "a.fio"), []byte(job), 0o644))
	// The files are written as a prefill writes them, which leaves the same state in the cache.
	run(b, dir, "fio", "--name=fill", "--filename=data_0:data_1", "--rw=write", "--bs=1M", "--direct=1", fmt.Sprint("--filesize=", testenv.DiskBytes))
	cmd := exec.CommandContext(b.Context(), "fio", "--output-format=json", "--output=out.json", "a.fio")
	cmd.Dir = dir
	check(b, cmd.Start())
	if seconds >= pacedSeconds {
		time.Sleep(2 * time.Second)
		cpu = corePercent(cmd.Process.Pid)
	}
	check(b, cmd.Wait())
	totals, err := fio.New().Parse(filepath.Join(dir, "out.json"))
	check(b, err)
	return cpu, iopsOf(totals)
}

// BenchmarkOverhead takes CPU from a job at a fixed rate, where both sides do
// the same work, and IOPS from the same job with no limit.
func BenchmarkOverhead(b *testing.B) {
	testenv.Store(b) // it idles beside the bare runs too
	paced, flatOut := fmt.Sprintf(overheadJob, "rate_iops=1000\n"), fmt.Sprintf(overheadJob, "")
	var added, ratios, controls []float64
	for range 3 {
		theirs, _ := bare(b, paced, pacedSeconds)
		_, first := bare(b, flatOut, flatOutSeconds)
		ours, agent := withAgent(b, paced, flatOut)
		_, second := bare(b, flatOut, flatOutSeconds)
		added = append(added, ours-theirs)
		ratios, controls = append(ratios, agent/first), append(controls, second/first)
	}
	atMost("overhead", median(added), 2, "%.2f%% of a core at 4,000 IOPS; flat out, agent over bare %.3f, bare over bare %.3f", added, ratios, controls)
}
