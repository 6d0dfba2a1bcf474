// Package agents_test runs agents as processes, against real fio and a real store.
package agents_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

const mixed = `[global]
ioengine=libaio
direct=1
[mixed]
filename=${data}
rw=randrw
rwmixread=70
bs=4k
iodepth=2
rate_iops=140,60
`

var files = map[string]string{"mixed.fio": mixed}

type fioDirection struct {
	Bytes   uint64 `json:"io_bytes"`
	Ops     uint64 `json:"total_ios"`
	Latency struct {
		Mean float64
		N    float64
	} `json:"lat_ns"`
}

func TestSeriesAgreesWithFiosOwnOutput(t *testing.T) {
	t.Parallel()
	step := testenv.FioStep("mixed", "mixed.fio", 2, 3)
	step.WarmupS = 1
	step.Run[0].StaggerS = 1.5
	p := testenv.Plan(3, files, testenv.PrefillStep(), step)
	lab, status := testenv.Run(t, p)
	if status.Started != 2 || len(status.Finished) != 3 {
		t.Errorf("status: %+v", status)
	}

	for i, vm := range []string{"vm-0", "vm-1"} {
		result, lines := lab.Step(1, vm)
		raw, err := lab.Run.Store.Get(t.Context(), record.AttemptFolder(1, vm, 1)+"raw/load/fio.json")
		if err != nil {
			t.Fatal(err)
		}
		var own struct {
			Jobs []struct{ Read, Write fioDirection }
		}
		if err := json.Unmarshal(raw, &own); err != nil || len(own.Jobs) != 2 {
			t.Fatalf("%s: %d jobs, %v", vm, len(own.Jobs), err)
		}
		var wantOps, wantBytes, ops, binned, size uint64
		var wantNs, ns float64
		for _, j := range own.Jobs {
			for _, d := range []fioDirection{j.Read, j.Write} {
				wantOps, wantBytes, wantNs = wantOps+d.Ops, wantBytes+d.Bytes, wantNs+d.Latency.Mean*d.Latency.N
			}
		}
		entry, samples := result.Entries[0], 0
		for _, l := range lines {
			if l.Sample != nil {
				samples++
			}
			if iv := l.Interval; iv != nil {
				ops, binned, size, ns = ops+iv.Ops, binned+iv.Latency.Count(), size+iv.Bytes, ns+iv.LatencySumNs
				if iv.Entry != "load" || iv.Job != "mixed" || iv.Role != "data" || iv.StartMs < entry.StartMs-1 || iv.EndMs > entry.EndMs+2 {
					t.Errorf("%s: interval %+v in %d to %d", vm, iv, entry.StartMs, entry.EndMs)
				}
			}
		}
		if ops == 0 || ops != wantOps || binned != wantOps || size != wantBytes || math.Abs(ns/wantNs-1) > 0.01 {
			t.Errorf("%s: the series has %d ops (%d binned), %d bytes, %.0f ns; fio has %d, %d, %.0f", vm, ops, binned, size, ns, wantOps, wantBytes, wantNs)
		}
		if want := int64(1500 * i); entry.PlannedMs != want || entry.StartMs < want-1 {
			t.Errorf("%s was due at %d ms and began at %d; want no earlier than %d", vm, entry.PlannedMs, entry.StartMs, want)
		}
		if want := []string{"runtime=4s", "runtime=2500ms"}[i]; !strings.Contains(entry.AsRun["mixed.fio"], want) {
			t.Errorf("%s ran without %s:\n%s", vm, want, entry.AsRun["mixed.fio"])
		}
		if samples == 0 || result.Contents["data"] != record.Random || entry.Loads[0].RateOps != 400 {
			t.Errorf("%s: %d samples, contents %v, loads %+v", vm, samples, result.Contents, entry.Loads)
		}
	}
	if result, _ := lab.Step(1, "vm-2"); result != nil {
		t.Error("vm-2 is not active, yet has a result")
	}

	// No block is a hole, and none repeats within a disk, across disks or across VMs.
	seen := map[string]bool{string(make([]byte, 4096)): true}
	for _, vm := range p.VMs() {
		for _, d := range p.Groups["vm"].Disks {
			data, err := os.ReadFile(lab.Disk(vm.Name, d))
			if err != nil || len(data) != testenv.DiskBytes {
				t.Fatalf("%d bytes, %v", len(data), err)
			}
			for at := 0; at < len(data); at += 4096 {
				block := string(data[at : at+4096])
				if seen[block] {
					t.Fatalf("%s, disk %d: the block at %d is zeros or a repeat", vm.Name, d.Index, at)
				}
				seen[block] = true
			}
		}
	}
}

func TestEntriesOfOneVMRunSideBySideOnTheirOwnDisks(t *testing.T) {
	t.Parallel()
	job := func(disk, pattern string) string {
		return "[w]\nfilename=${" + disk + "}\nrw=write\nbs=1M\nbuffer_pattern=" + pattern + "\n"
	}
	step := plan.Step{Phase: "both", Run: []plan.Entry{
		{Name: "a", Group: "vm", Active: 1, Workload: plan.Workload{Tool: "fio", File: "a.fio"}},
		{Name: "b", Group: "vm", Active: 1, AtS: 1, Workload: plan.Workload{Tool: "fio", File: "b.fio"}},
	}}
	p := testenv.Plan(1, map[string]string{"a.fio": job("data_0", "0xaa"), "b.fio": job("data_1", "0xbb")}, step)
	lab, _ := testenv.Run(t, p)
	for i, want := range []byte{0xaa, 0xbb} {
		data, err := os.ReadFile(lab.Disk("vm-0", p.Groups["vm"].Disks[i]))
		if err != nil || bytes.Count(data, []byte{want}) != testenv.DiskBytes {
			t.Errorf("disk %d does not hold %#x throughout (%v)", i, want, err)
		}
	}
	result, _ := lab.Step(0, "vm-0")
	if b := result.Entries[1]; b.StartMs < 999 || result.Contents["data"] != record.Unwritten {
		t.Errorf("b began at %d ms; contents %v", b.StartMs, result.Contents)
	}
}

// fio runs exec_prerun as it is launched, which is the last of a VM's preparation.
func TestNoVMPreparesAStepWhileAnotherIsStillMeasuring(t *testing.T) {
	t.Parallel()
	for name, seconds := range map[string]float64{"timed": 3, "until done": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prepared := filepath.Join(t.TempDir(), "prepared")
			jobs := map[string]string{
				"first.fio": "[first]\nfilename=${data_0}\nrw=read\nbs=4k\nsize=1200k\nrate_iops=100\n",
				"next.fio":  "[next]\nfilename=${data_0}\nrw=read\nexec_prerun=touch " + prepared + ".$$\n",
			}
			lab := testenv.NewLab(t, testenv.Plan(2, jobs, testenv.FioStep("first", "first.fio", 1, seconds), testenv.FioStep("next", "next.fio", 2, 1)))
			lab.Start()
			if status := lab.Wait(); status.State != record.Complete {
				t.Fatalf("%+v", status)
			}
			start, err := store.GetJSON[record.Start](t.Context(), lab.Run.Store, record.StartKey(0))
			marks, _ := filepath.Glob(prepared + ".*")
			if err != nil || len(marks) != 2 {
				t.Fatal(marks, err)
			}
			for _, mark := range marks {
				info, err := os.Stat(mark)
				if err != nil {
					t.Fatal(err)
				}
				// The first load takes 3 s, and the agents know the store's time to well within one.
				if after := info.ModTime().Sub(start.At); after < 2*time.Second {
					t.Errorf("a VM prepared the next step %s into the first", after)
				}
			}
		})
	}
}
