package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/workload"
	"hcilab/internal/workload/tools"
	"hcilab/internal/workload/workloadtest"
)

const (
	manyJobs = 32
	// fio's dumps list every latency bin that was ever hit, so they have to grow for a while before they cost what a long run's do.
	manyJobsSettle  = 30 * time.Second
	manyJobsWindows = 5
	manyJobsLength  = manyJobsSettle + manyJobsWindows*10*time.Second + 5*time.Second
)

// manyJobsFile has a section for each job, so that none are merged in the record, at 4,000 IOPS in all.
func manyJobsFile() string {
	job := "[global]\nrw=randrw\nbs=4k\ninvalidate=0\nrate_iops=63,62\n"
	for i := range manyJobs {
		job += fmt.Sprintf("[job%d]\nfilename=${data_%d}\n", i, i%2)
	}
	return job
}

// onOneCPU keeps this process, and all that it starts, to one CPU, as in the smallest guest.
func onOneCPU(b *testing.B) {
	var all, one unix.CPUSet
	check(b, unix.SchedGetaffinity(0, &all))
	for cpu := 0; one.Count() == 0; cpu++ {
		if all.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	allow := func(cpus *unix.CPUSet) {
		threads, err := os.ReadDir("/proc/self/task")
		check(b, err)
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			_ = unix.SchedSetaffinity(id, cpus) // the thread may have ended
		}
	}
	allow(&one)
	b.Cleanup(func() { allow(&all) })
}

// filledDisks writes two files as a prefill does, which leaves the same state in the cache.
func filledDisks(b *testing.B) (dir string) {
	dir = b.TempDir()
	run(b, dir, "fio", "--name=fill", "--filename=data_0:data_1", "--rw=write", "--bs=1M", "--direct=1", fmt.Sprint("--filesize=", testenv.DiskBytes))
	return dir
}

// addedCPU runs an agent and bare fio side by side, so that the machine's moods touch both alike. For each
// of some windows it gives the percent of a core that the agent and its fio used beyond the bare one.
// doubt says why that figure may flatter the agent, if it may.
func addedCPU(b *testing.B) (added []float64, barePercent float64, doubt string) {
	job, dir := manyJobsFile(), filledDisks(b)
	lab := testenv.NewLab(b, testenv.Plan(1, map[string]string{"a.fio": job}, testenv.PrefillStep(), testenv.FioStep("one", "a.fio", 1, manyJobsLength.Seconds())))
	lab.Start()
	lab.Await(record.StartKey(1))

	// It is asked for the same dumps, and they go nowhere.
	same := fmt.Sprintf("[global]\nthread\ntime_based\nruntime=%.0f\nlat_percentiles=1\nclat_percentiles=0\n", manyJobsLength.Seconds())
	check(b, os.WriteFile(filepath.Join(dir, "a.fio"), []byte(strings.NewReplacer("${", "", "}", "", "[global]\n", same).Replace(job)), 0o644))
	cmd := exec.CommandContext(b.Context(), "fio", "--output-format=json+", "--status-interval=1", "--eta=never", "a.fio")
	cmd.Dir = dir
	check(b, cmd.Start())

	time.Sleep(manyJobsSettle)
	for range manyJobsWindows {
		theirs := make(chan float64)
		go func() { theirs <- corePercent(cmd.Process.Pid) }()
		ours := corePercent(lab.PID("vm-0"))
		barePercent = <-theirs
		added = append(added, ours-barePercent)
	}
	check(b, cmd.Wait())
	if status := lab.Wait(); status.State != record.Complete {
		b.Fatalf("%+v", status.Failures)
	}
	result, lines := lab.Step(1, "vm-0")
	totals := result.Entries[0].Totals
	dumps := len(slices.DeleteFunc(lines, func(l record.Line) bool { return l.Interval == nil })) / (2 * manyJobs)
	switch {
	case len(totals) != 2*manyJobs || iopsOf(totals) < 3900:
		doubt = fmt.Sprintf("the load was %.0f IOPS in %d totals", iopsOf(totals), len(totals))
	case float64(dumps) < 0.9*manyJobsLength.Seconds():
		doubt = fmt.Sprintf("fio stalled, and wrote %d dumps in %s", dumps, manyJobsLength)
	case median(added) < -0.5:
		// It does if it was held up while it timed the machine's shortest sleep.
		doubt = "bare fio seems to have spun"
	}
	return added, barePercent, doubt
}

// lags gives, for each interval, the seconds from the time that fio stamped on its dump until the recorder had it.
func lags(b *testing.B) (seconds []float64) {
	dir := filledDisks(b)
	spec := workload.Spec{
		Entry: testenv.FioStep("one", "a.fio", 1, 0).Run[0], Files: map[string]string{"a.fio": manyJobsFile()}, Duration: manyJobsSettle,
	}
	for i := range 2 {
		spec.Volumes = append(spec.Volumes, workload.Volume{Role: "data", Index: i, Path: filepath.Join(dir, fmt.Sprint("data_", i)), SizeBytes: testenv.DiskBytes})
	}
	rec := &workloadtest.Recorder{}
	rec.OnLine = func(line record.Line) {
		seconds = append(seconds, float64(rec.Ms(time.Now())-line.Interval.EndMs)/1000)
	}
	_, err := rec.Run(b.Context(), b, tools.New()[spec.Entry.Workload.Tool], spec)
	check(b, err)
	return seconds
}

// BenchmarkManyJobs measures what recording many jobs costs, and how far behind fio it falls.
func BenchmarkManyJobs(b *testing.B) {
	testenv.Store(b) // which is no part of a guest, and keeps its CPUs
	onOneCPU(b)
	added, bare, doubt := addedCPU(b)
	lag := lags(b)
	atMost("overhead-32-jobs", median(added), 1, "%.2f%% of a core beyond bare fio's %.1f%%, on one CPU; the record lagged by at most %.2f s", added, bare, slices.Max(lag))
	overhead := &figures[len(figures)-1]
	overhead.Met = overhead.Met && slices.Max(lag) < 2 && doubt == ""
	if doubt != "" {
		overhead.Detail += "; " + doubt + ", so measure again on an idle machine"
	}
	atMost("lag-32-jobs", slices.Max(lag), 2, "seconds from fio's timestamp to the record; the median of %d intervals is %.2f", len(lag), median(lag))
}
