package report_test

import (
	"cmp"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/testenv"
)

// stalledJob is a paced fio job whose disks stall.
type stalledJob struct {
	name, options string
	// stalls is as testdata/stall.c takes it.
	stalls string
	// rate is the entry's. Each of the workers keeps to these reads and writes in a second.
	rate          float64
	workers       int
	reads, writes float64
	stallS        float64
}

// replay gives each operation's response time, in order, from fio's own log of it and the schedule alone.
// idleMs is the longest that a worker had an operation due and none under way.
func (c stalledJob) replay(t *testing.T, lab *testenv.Lab, step int) (responses []float64, idleMs float64) {
	t.Helper()
	type operation struct{ due, sent, done float64 }
	inOrder := func(a, b operation) int { return cmp.Compare(a.sent, b.sent) }
	for worker := 1; worker <= c.workers; worker++ {
		var ops [2][]operation
		for line := range strings.Lines(string(raw(t, lab, step, "vm-0", fmt.Sprintf("%s_lat.%d.log", c.name, worker)))) {
			var ms, ns float64
			var direction int
			_, err := fmt.Sscanf(line, "%g, %g, %d", &ms, &ns, &direction)
			if must(t, err); direction < len(ops) {
				ops[direction] = append(ops[direction], operation{sent: ms - ns/1e6, done: ms})
			}
		}
		for direction, rate := range []float64{c.reads, c.writes} {
			slices.SortStableFunc(ops[direction], inOrder)
			for n := range ops[direction] {
				ops[direction][n].due = float64(n) * 1000 / rate
			}
		}
		busyUntil := 0.0
		for _, op := range slices.SortedStableFunc(slices.Values(slices.Concat(ops[:]...)), inOrder) {
			responses = append(responses, op.done-op.due)
			idleMs, busyUntil = max(idleMs, op.sent-max(op.due, busyUntil)), max(busyUntil, op.done)
		}
	}
	slices.Sort(responses)
	return responses, idleMs
}

// leastMs is the error that is allowed to any percentile, however small.
const leastMs = 20

// stalledRun runs the jobs side by side, and holds each one's figures against its log. The record cannot show that
// fio lost the CPU between two operations, so a trial that misses is made anew if the log shows that this happened.
func stalledRun(t *testing.T, seconds float64, jobs ...stalledJob) *summary.Summary {
	for trial := 1; ; trial++ {
		lab, s := stalledTrial(t, seconds, jobs)
		spoilt := false
		for _, c := range jobs {
			want, idleMs := c.replay(t, lab, 1)
			misses := c.misses(t, s, want)
			if len(misses) > 0 && idleMs > leastMs && trial < 4 {
				t.Logf("%s: fio stood idle for %.0f ms with work due, which spoils trial %d: %q", c.name, idleMs, trial, misses)
				spoilt = true
			} else if len(misses) > 0 {
				t.Errorf("%s: %q", c.name, misses)
			}
		}
		if !spoilt {
			return s
		}
	}
}

// misses lists the job's figures that disagree with its response times.
func (c stalledJob) misses(t *testing.T, s *summary.Summary, responses []float64) (misses []string) {
	row := rowNamed(t, s, "s/"+c.name)
	for i, got := range []*float64{row.Latency.P50, row.Latency.P95, row.Latency.P99, row.Latency.P999} {
		q := []float64{0.5, 0.95, 0.99, 0.999}[i]
		ms := responses[int(math.Ceil(q*float64(len(responses))))-1]
		if t.Logf("%s: p%g is %.1f ms; by the log, %.1f", c.name, 100*q, *got, ms); math.Abs(*got-ms) > max(0.1*ms, leastMs) {
			misses = append(misses, fmt.Sprintf("p%g is off by more than 10%% and %d ms", 100*q, leastMs))
		}
	}
	if c.stallS > 0 && (math.Abs(*row.StallS-c.stallS) > 0.2 || !fired(s, row.Name)["stall"]) {
		misses = append(misses, fmt.Sprintf("a stall of %g s, want %g and a finding", *row.StallS, c.stallS))
	}
	return misses
}

func stalledTrial(t *testing.T, seconds float64, jobs []stalledJob) (*testenv.Lab, *summary.Summary) {
	if _, err := exec.LookPath("cc"); err != nil {
		testenv.Skip(t, "response times against fio's log, which needs a C compiler")
	}
	library := filepath.Join(t.TempDir(), "stall.so")
	if out, err := exec.Command("cc", "-shared", "-fPIC", "-o", library, "testdata/stall.c", "-ldl").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	files, step := map[string]string{}, plan.Step{Phase: "s", DurationS: seconds}
	for _, c := range jobs {
		// From the page cache, so that this machine's disk adds no stalls of its own.
		files[c.name] = job("rw=randread direct=0 invalidate=0 size=1m norandommap " + c.options + " write_lat_log=" + c.name + " description=" + c.stalls)
		step.Run = append(step.Run, plan.Entry{Name: c.name, Group: "vm", Active: 1, Rate: c.rate, Workload: plan.Workload{Name: c.name, Tool: "fio", File: c.name}})
	}
	lab := testenv.NewLab(t, testenv.Plan(1, files, testenv.PrefillStep(), step))
	// fio goes ahead of this machine's other work where it may, as it would in a guest of its own.
	startWith(t, lab, "vm-0", `chrt -f -p 1 $$ 2>/dev/null || renice -n -20 $$ >/dev/null 2>&1
[ ! -f job.fio ] || export STALLS="$(sed -n 's/^description=//p' job.fio | head -n 1)" LD_PRELOAD=`+library)
	return lab, published(t, lab, record.Complete)
}

func responseTimesMatchFiosLogThroughShortStalls(t *testing.T) {
	s := stalledRun(t, 15,
		stalledJob{name: "ms50", stalls: "500/230/50/60", rate: 400, workers: 1, reads: 400},
		stalledJob{name: "ms250", stalls: "700/1300/250/10", options: "numjobs=2 rate=800k", workers: 2, reads: 200},
		stalledJob{name: "ms800", stalls: "1000/2300/800/6", rate: 300, workers: 1, reads: 300, stallS: 0.8},
		// It ends in a stall, since fio 3.33 can abort when a mixed job sleeps past its end.
		stalledJob{name: "s3", stalls: "4000/10900/3000/2", options: "filename=${data} rw=randrw rwmixread=75 rate_iops=150,50", workers: 2, reads: 150, writes: 50, stallS: 3},
		stalledJob{name: "deep", stalls: "2000/5000/2000/2", options: "ioengine=libaio iodepth=32", rate: 300, workers: 1, reads: 300, stallS: 2},
		stalledJob{name: "flush", stalls: "3000/9000/2000/1", options: "rw=write fdatasync=10", rate: 50, workers: 1, writes: 50},
	)
	row := rowNamed(t, s, "s/flush")
	if row.Flush == nil || *row.Flush.Max < 1700 || *row.Flush.P50 > 1000 || *row.Service.P99 > 1000 {
		t.Errorf("flushes %+v beside a service time of %+v", row.Flush, row.Service)
	}
}

func responseTimesMatchFiosLogThroughLongStalls(t *testing.T) {
	testenv.OnlyInFull(t)
	stalledRun(t, 50,
		stalledJob{name: "s8", stalls: "12000/60000/8000/1", rate: 100, workers: 1, reads: 100, stallS: 8},
		stalledJob{name: "s20", stalls: "10000/60000/20000/1", options: "filename=${data} numjobs=2 ioengine=libaio iodepth=8", rate: 1000, workers: 4, reads: 250, stallS: 20},
		stalledJob{name: "twice", stalls: "3000/24000/18000/2", rate: 200, workers: 1, reads: 200, stallS: 18},
	)
}
