package fio

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

// caseSpec runs a file of testdata/cases on two disks.
func caseSpec(t *testing.T, name string, d time.Duration) workload.Spec {
	t.Helper()
	spec, second := fileSpec(t, Read(t, "testdata", "cases", name+".fio"), d), fileSpec(t, "", 0).Volumes[0]
	second.Index = 1
	spec.Volumes = append(spec.Volumes, second)
	return spec
}

func runCase(t *testing.T, spec workload.Spec) (record.Outcome, *Recorder) {
	t.Helper()
	rec := &Recorder{}
	out, err := rec.Run(t.Context(), t, New(), spec)
	Must(t, err)
	return out, rec
}

func TestEachFilenameLineAddsADisk(t *testing.T) {
	Slow(t)
	spec := caseSpec(t, "filename-lines", 0)
	spec.Files["a.fio"] += "number_ios=8\n"
	runCase(t, spec)
	for _, v := range spec.Volumes {
		if bytes.Equal([]byte(Read(t, v.Path)), make([]byte, testDisk)) {
			t.Errorf("%s was not written", v.Name())
		}
	}
}

func TestFilesForOtherMachinesRun(t *testing.T) {
	Slow(t)
	for name, jobs := range map[string]int{"nvme": 2, "zonesize": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if out, _ := runCase(t, caseSpec(t, name, 300*time.Millisecond)); len(out.Totals) != jobs {
				t.Errorf("got %+v", out.Totals)
			}
		})
	}
}

func TestAJobThatVerifiesDoesSoOrIsRefused(t *testing.T) {
	Slow(t)
	Fails(t, Tool{}.Validate(caseSpec(t, "verify-timed", 6*time.Second)), "nothing verified", "verify_backlog")
	Fails(t, Tool{}.Validate(caseSpec(t, "verify-cut-short", 4*time.Second)), "[lay]", "without a duration")

	spec := caseSpec(t, "verify-timed", time.Second)
	spec.Files["a.fio"] += "verify_backlog=8\n"
	if out, _ := runCase(t, spec); len(out.Totals) != 2 || out.Totals[0].Direction != record.Read {
		t.Errorf("with a backlog it gave %+v", out.Totals)
	}
	spec = caseSpec(t, "verify-cut-short", 0)
	spec.Files["a.fio"] = strings.Replace(spec.Files["a.fio"], "16m", "1m", 1)
	if out, _ := runCase(t, spec); len(out.Totals) != 2 || out.Totals[1].Ops != 256 {
		t.Errorf("without a duration it gave %+v", out.Totals)
	}
	spec = caseSpec(t, "verify-timed", 0)
	spec.Files["a.fio"] += "time_based\nruntime=500ms\n"
	_, err := new(Recorder).Run(t.Context(), t, New(), spec)
	Fails(t, err, "nothing was verified")
}

func TestWaitForOnTwoDisks(t *testing.T) {
	Slow(t)
	out, rec := runCase(t, caseSpec(t, "wait-for", 0))
	if len(out.Totals) != 4 || rec.Ops() != 4*128 || out.Loads[1].Stage != 1 || out.Loads[1].FromMs < out.Loads[0].FromMs {
		t.Errorf("%d operations, with %+v", rec.Ops(), out.Loads)
	}
}

func TestADelayedJobHasItsOwnTurn(t *testing.T) {
	Slow(t)
	out, _ := runCase(t, caseSpec(t, "startdelay", 0))
	early, late := out.Loads[0], out.Loads[1]
	for i, l := range out.Loads {
		Near(t, l.Job+"'s turn", float64(l.ToMs-l.FromMs), out.Totals[i].Seconds*1000, 0.01)
	}
	if early.ToMs > late.FromMs || late.FromMs < 3000 {
		t.Errorf("got %+v", out.Loads)
	}
}

func TestLatencyTargetGivesFiosOwnResult(t *testing.T) {
	Slow(t)
	for name, duration := range map[string]time.Duration{"for a duration": 4 * time.Second, "until it has found a depth": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := caseSpec(t, "latency-target", duration)
			// No machine is too busy for this target.
			spec.Files["a.fio"] = strings.NewReplacer("target=50ms", "target=30s", "iodepth=8", "iodepth=2").Replace(spec.Files["a.fio"])
			out, rec := runCase(t, spec)
			own, took := out.Totals[0], out.Ended.Sub(out.Began)
			Near(t, "the time", took.Seconds(), own.Seconds, 0.01)
			if rec.Ops() != own.Latency.Count() || took < duration || out.Values["latency_depth"] != 2 {
				t.Errorf("%d operations in %s, with %v; fio has %d", rec.Ops(), took, out.Values, own.Latency.Count())
			}
		})
	}
}

func TestASmallRateKeepsItsMixOrIsRefused(t *testing.T) {
	spec := guestSpec("[a]\nfilename=${data}\nrw=randrw\nrwmixread=90\nnumjobs=8")
	spec.Entry.Rate = 20
	Fails(t, Tool{}.Validate(spec), "cannot hold rate: 20", "16 workers", "such as 160")

	spec.Duration = 10 * time.Minute // long enough for each worker's few writes
	b := mustBuild(t, spec)
	var rates [3]float64
	for _, j := range b.jobs {
		for d, bytes := range j.byDirection("rate") {
			rates[d] += bytes / 4096 * float64(j.workers())
		}
	}
	if rates != [3]float64{18, 2, 0} || b.loads()[0].RateOps != 20 {
		t.Errorf("fio is given %v, and the load is %+v", rates, b.loads())
	}
}

func TestFioHoldsARateThatIsNoWholeNumber(t *testing.T) {
	Slow(t)
	spec := fileSpec(t, "[a]\nfilename=${data}\nnumjobs=4\nnumber_ios=6\nwrite_lat_log=each", 0)
	spec.Entry.Rate = 10
	runCase(t, spec)
	logs, _ := filepath.Glob(filepath.Join(spec.RawDir, "each_lat.*.log"))
	// At 2.5 a second, a worker's operations are due 400 ms apart. A busy machine makes some late, and none early.
	prompt := 0
	for _, log := range logs {
		for n, line := range slices.Collect(strings.Lines(Read(t, log))) {
			var ms int
			_, err := fmt.Sscanf(line, "%d,", &ms)
			if Must(t, err); ms < n*400*95/100 {
				t.Errorf("operation %d came at %d ms", n, ms)
			} else if n > 0 && ms <= n*400*110/100 {
				prompt++
			}
		}
	}
	if len(logs) != 4 || prompt == 0 {
		t.Errorf("in %d logs, no operation came when it was due", len(logs))
	}
}

func TestFilesAreLaidOutWithoutWaitingOrRunningCommands(t *testing.T) {
	t.Parallel()
	spec, folder := fileSpec(t, "[a]\ndirectory=${files}/new\nsize=1m\nstartdelay=1h\nexec_prerun=touch ${files}/ran", 0), t.TempDir()
	spec.Volumes = []workload.Volume{{Role: "files", Path: folder, Mounted: true, SizeBytes: testDisk}}
	job, err := New().Prepare(t.Context(), spec)
	Must(t, err)
	Must(t, job.Close())
	if _, err := os.Stat(filepath.Join(folder, "ran")); err == nil || len(Read(t, folder, "new", "a.0.0")) != 1<<20 {
		t.Error("the command ran, or the file is not whole")
	}
}
