package fio

import (
	"bytes"
	"compress/flate"
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

const testDisk = 32 << 20

func TestMain(m *testing.M) { Main(m) }

type memory struct {
	mu        sync.Mutex
	origin    time.Time
	intervals []*record.Interval
}

func (m *memory) Record(l record.Line) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intervals = append(m.intervals, l.Interval)
}

func (m *memory) Ms(t time.Time) int64 { return t.Sub(m.origin).Milliseconds() }

func fileSpec(t *testing.T, text string, d time.Duration) workload.Spec {
	t.Helper()
	disk := filepath.Join(t.TempDir(), "disk")
	Must(t, os.WriteFile(disk, nil, 0o644))
	Must(t, os.Truncate(disk, testDisk))
	return workload.Spec{
		Entry: plan.Entry{Workload: plan.Workload{File: "a.fio"}}, Files: map[string]string{"a.fio": text}, Duration: d, RawDir: t.TempDir(), Seed: 1,
		Volumes: []workload.Volume{{Role: "data", Path: disk, SizeBytes: testDisk}},
	}
}

func finish(t *testing.T, job workload.Job, err error) (record.Outcome, *memory) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = job.Close() })
	rec := &memory{origin: time.Now()}
	out, err := job.Run(t.Context(), rec)
	if err != nil {
		t.Fatal(err)
	}
	return out, rec
}

func TestRealJobFiles(t *testing.T) {
	Slow(t)
	for name, c := range map[string]struct {
		text     string
		duration time.Duration
		jobs     []string
	}{
		"stages and workers": {"[global]\nfilename=/dev/sdb\nrate_iops=200\ngroup_reporting\n[my reads]\nnumjobs=3\n[writes]\nstonewall\nrw=write", 3 * time.Second, []string{"my reads", "writes"}},
		"own runtime":        {"[a]\nfilename=${data}\nrate_iops=200\nramp_time=1\nruntime=2\ntime_based\nexec_prerun=echo hello", 0, []string{"a"}},
		"late job":           {"[global]\nfilename=${data}\nrate_iops=200\n[a]\n[b]\nstartdelay=1", 3 * time.Second, []string{"a", "b"}},
		"forked, same names": {"[global]\nfilename=${data}\nthread=0\nnumber_ios=50\n[a]\n[a]\nrw=write", 0, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := fileSpec(t, c.text, c.duration)
			job, err := New().Prepare(t.Context(), spec)
			out, rec := finish(t, job, err)
			var own, got uint64
			for _, total := range out.Totals {
				own += total.Latency.Count()
			}
			seen := map[string]bool{}
			for _, iv := range rec.intervals {
				got, seen[iv.Job] = got+iv.Ops, true
				if iv.StartMs < out.Ramp.Milliseconds()-1 || iv.EndMs > rec.Ms(out.Ended)+1 {
					t.Errorf("%+v lies outside the load, which ended at %d", iv, rec.Ms(out.Ended))
				}
			}
			if got == 0 || got != own || len(seen) != len(c.jobs) || !seen[c.jobs[0]] {
				t.Errorf("the series has %d operations of %v; fio has %d of %v", got, seen, own, c.jobs)
			}
			parsed, err := New().Parse(spec.RawDir)
			if err != nil || len(parsed) != len(out.Totals) || parsed[0].OpsPerS != out.Totals[0].OpsPerS {
				t.Errorf("the raw output reads as %+v (%v)", parsed, err)
			}
		})
	}
}

func TestHeldJobDoesNoIOUnlessItIsRun(t *testing.T) {
	Slow(t)
	spec := fileSpec(t, "[w]\nfilename=${data}\nrw=write\nnumjobs=2", time.Minute)
	job, err := New().Prepare(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(300 * time.Millisecond)
	if err := job.Close(); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(spec.Volumes[0].Path); !bytes.Equal(data, make([]byte, testDisk)) {
		t.Error("the disk was written")
	}
}

func TestJobThatCannotStartGivesFiosWords(t *testing.T) {
	Slow(t)
	for text, want := range map[string]string{
		"[a]\nfilename=${data}\niodepht=4":                                "iodepht",
		"[a]\nfilename=${data}\nioengine=warp":                            "warp",
		"[a]\nfilename=${data}\n[b]\nfilename=${data}\ncpus_allowed=999":  "999",
		"[a]\nfilename=${data}\n[b]\nfilename=${data}\nexec_prerun=false": "exec_prerun",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			if _, err := New().Prepare(ctx, fileSpec(t, text, time.Minute)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestPrefillWritesTheDataAskedFor(t *testing.T) {
	Slow(t)
	for _, c := range []struct {
		prefill                    plan.Prefill
		compressed, unique, zeroed float64
	}{
		{plan.Prefill{Data: "random"}, 1, 1, 0},
		{plan.Prefill{Data: "random", CompressPercent: 75}, 0.25, 1, 0},
		{plan.Prefill{Data: "random", DedupePercent: 50}, 1, 0.5, 0},
		{plan.Prefill{Data: "random", CompressPercent: 50, DedupePercent: 75}, 0.5, 0.25, 0},
		{plan.Prefill{Data: "pattern", Pattern: "0xdeadbeef"}, 0, 0, 0},
		{plan.Prefill{Data: "zeros"}, 0, 0, 1},
	} {
		t.Run(fmt.Sprint(c.prefill), func(t *testing.T) {
			t.Parallel()
			spec := fileSpec(t, "", 0)
			size := 16 << 20
			if c.prefill.DedupePercent > 0 { // fio decides for each MiB, so the share needs many
				size = 128 << 20
			}
			spec.Volumes[0].SizeBytes = int64(size)
			Must(t, os.WriteFile(spec.Volumes[0].Path, bytes.Repeat([]byte{1, 0}, size/2), 0o644))
			job, err := Tool{}.Prefill(t.Context(), spec, c.prefill)
			finish(t, job, err)
			data, err := os.ReadFile(spec.Volumes[0].Path)
			if err != nil {
				t.Fatal(err)
			}
			blocks, seed := map[uint64]bool{}, maphash.MakeSeed()
			for at := 0; at < len(data); at += 4096 {
				blocks[maphash.Bytes(seed, data[at:at+4096])] = true
			}
			var packed bytes.Buffer
			w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
			if _, err := w.Write(data[:2<<20]); err != nil || w.Close() != nil {
				t.Fatal(err)
			}
			compressed := float64(packed.Len()) / (2 << 20)
			unique := float64(len(blocks)) * 4096 / float64(len(data))
			zeroed := float64(bytes.Count(data, []byte{0})) / float64(len(data))
			if math.Abs(compressed-c.compressed) > 0.03 || math.Abs(unique-c.unique) > 0.1 || math.Abs(zeroed-c.zeroed) > 0.01 {
				t.Errorf("it compresses to %.2f, %.2f is unique and %.2f is zeros; want %+v", compressed, unique, zeroed, c)
			}
		})
	}
}

func TestBytesThatFioCountsLateStayWithTheirOperations(t *testing.T) {
	type tick struct{ second, ops, countedOps uint64 }
	varied := options{{"bssplit", "2k/50:6k/50"}}
	for name, c := range map[string]struct {
		options options
		ticks   []tick
		want    []uint64 // each interval's bytes, in blocks
	}{
		"a stall":                      {varied, []tick{{1, 100, 100}, {6, 600, 200}, {7, 700, 700}}, []uint64{100, 500, 100}},
		"the last dump has only bytes": {varied, []tick{{1, 100, 90}, {2, 100, 100}}, []uint64{90, 10}},
		"one block size":               {nil, []tick{{1, 100, 0}, {2, 200, 150}, {3, 200, 200}}, []uint64{100, 100}},
	} {
		rec := &memory{origin: time.Now()}
		series := newReducer(rec, []*job{{name: "a", section: "a", options: c.options}}, rec.origin)
		for _, at := range c.ticks {
			stats := &directionStats{Issued: at.ops, Bytes: at.countedOps * 4096, Latency: latencyStats{Mean: 1000, Bins: bins{{1000, at.ops}}}}
			series.add(&dump{Jobs: []jobStats{{Name: "a", Read: stats}}}, rec.origin.Add(time.Duration(at.second)*time.Second))
		}
		var got []uint64
		for _, iv := range rec.intervals {
			if got = append(got, iv.Bytes/4096); iv.LatencySumNs != float64(iv.Ops*1000) {
				t.Errorf("%s: %+v", name, iv)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
