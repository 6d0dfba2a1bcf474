package bench_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
	"hcilab/test/lab"
)

const (
	hourS = 3600
	// logRate is the schedule of the paced stream, which has one worker.
	logRate = 300
)

// tick is a second of one stream. Each operation has a latency of its own, from a log-normal
// distribution with a slow tail, which fills some 250 buckets at 1,000 IOPS.
func tick(random *rand.Rand, iv record.Interval, ops int, blockBytes uint64, medianMs float64) *record.Interval {
	iv.Entry, iv.Ops, iv.Bytes, iv.Latency = "load", uint64(ops), uint64(ops)*blockBytes, &hist.Histogram{}
	for range ops {
		ns := medianMs * 1e6 * math.Exp(0.6*random.NormFloat64())
		if random.IntN(100) == 0 {
			ns *= 5
		}
		iv.Latency.Add(uint64(ns), 1)
		iv.LatencySumNs += ns
	}
	return &iv
}

// second is what a VM records in one: reads and writes at full speed, a paced log, and the kernel's counters.
func second(random *rand.Rand, fromMs int64) (lines []record.Line) {
	sample := &record.Sample{
		StartMs: fromMs, EndMs: fromMs + 1000, BusyPercent: float64(100+random.IntN(200)) / 10, IOWaitPercent: float64(random.IntN(400)) / 10,
		MemoryUsedBytes: 200<<20 + random.Uint64N(100)<<12, MemoryCacheBytes: 90 << 20,
	}
	stream := func(job, direction string) record.Interval {
		return record.Interval{Job: job, Role: job, Direction: direction, StartMs: fromMs, EndMs: fromMs + 1000}
	}
	reads := tick(random, stream("data", record.Read), 900+random.IntN(200), 8<<10, 4)
	writes := tick(random, stream("data", record.Write), 400+random.IntN(100), 8<<10, 6)
	log := tick(random, stream("log", record.Write), logRate, 32<<10, 0.7)
	ms := func(iv *record.Interval) uint64 { return uint64(iv.LatencySumNs / 1e6) }
	sample.Disks = []record.DiskSample{
		{Role: "data", Reads: reads.Ops, Writes: writes.Ops, ReadBytes: reads.Bytes, WriteBytes: writes.Bytes, ReadMs: ms(reads), WriteMs: ms(writes), QueueMs: ms(reads) + ms(writes), BusyMs: 1000},
		{Role: "log", Writes: log.Ops, WriteBytes: log.Bytes, WriteMs: ms(log), QueueMs: ms(log), BusyMs: ms(log)},
	}
	return []record.Line{{Interval: reads}, {Interval: writes}, {Interval: log}, {Sample: sample}}
}

// hour is one VM's series.
func hour(b *testing.B, seed uint64, chunkS int) (chunks [][]byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	for from := 0; from < hourS; from += chunkS {
		var lines []record.Line
		for s := from; s < min(from+chunkS, hourS); s++ {
			lines = append(lines, second(random, int64(s)*1000)...)
		}
		chunk, err := record.EncodeLines(lines)
		check(b, err)
		chunks = append(chunks, chunk)
	}
	return chunks
}

// realisticHour is the record of a fleet whose series are as full as real ones. It also lists their chunks.
func realisticHour(b *testing.B, vms int) (dir string, series []string) {
	const kinds, chunkS = 5, 10 // as often as the agents of up to 250 VMs store one
	simulated, _ := sim.Run(b, sim.Plan(vms, 32, sim.Step("hour", vms, 0, hourS)), func(g *sim.Guest) {
		g.Like, g.Result.Chunks = "vm-0", hourS/chunkS
		g.Work().Loads = []record.Load{
			{Job: "data", Role: "data", Depth: 8, Reads: true, Writes: true},
			{Job: "log", Role: "log", Depth: 1, Writes: true, Paced: true, RateOps: logRate},
		}
		worker := record.Copy{Workers: 1, Depth: 1, Rates: []record.Rate{{Direction: record.Write, Ops: logRate}}}
		g.Work().Paces = []record.Pace{{Job: "log", Role: "log", HoldsTicks: true, Copies: []record.Copy{worker}}}
	})
	var hours [][][]byte
	for kind := range uint64(kinds) {
		hours = append(hours, hour(b, kind, chunkS))
	}
	// These take the place of the simulated chunks, which are fewer.
	for i, vm := range simulated.Plan.VMs() {
		for n, chunk := range hours[i%kinds] {
			key := record.AttemptFolder(0, vm.Name, 1) + record.SeriesName(n)
			check(b, simulated.Store.Put(b.Context(), key, chunk))
			series = append(series, key)
		}
	}
	return folderOf(b, simulated), series
}

// lightHour is the record of a fleet with a read and a write stream for each VM, and few buckets in its histograms.
func lightHour(b *testing.B, vms int) string {
	const kinds = 20
	simulated, _ := sim.Run(b, sim.Plan(vms, 32, sim.Step("hour", vms, 0, hourS)), func(g *sim.Guest) {
		kind := g.VM.Index % kinds
		g.Like = fmt.Sprint("vm-", kind)
		g.Stream().Rate = func(s float64) float64 { return float64(900 + 10*kind + int(s*s*7)%50) }
		g.Work().Streams = append(g.Work().Streams, sim.Stream{Job: "log", Role: "log", Direction: record.Write, BlockBytes: 32 << 10, Rate: sim.Flat(300), LatencyMs: sim.Flat(2)})
	})
	return folderOf(b, simulated)
}

// folderOf writes out a simulated run. VMs of one kind have the same series, as hard links.
func folderOf(b *testing.B, simulated *record.Run) string {
	sim.Finish(b, simulated)
	objects, err := simulated.Store.List(b.Context(), "")
	check(b, err)
	dir, written := b.TempDir(), map[[sha256.Size]byte]string{}
	for _, o := range objects {
		data, err := simulated.Store.Get(b.Context(), o.Key)
		check(b, err)
		path, sum := filepath.Join(dir, o.Key), sha256.Sum256(data)
		check(b, os.MkdirAll(filepath.Dir(path), 0o755))
		if same, ok := written[sum]; !ok || os.Link(same, path) != nil {
			written[sum] = path
			check(b, os.WriteFile(path, data, 0o644))
		}
	}
	// What making it left behind must not be cleared up during the first runs.
	debug.FreeOSMemory()
	syscall.Sync()
	return dir
}

// cost is what one run of a program took.
type cost struct{ seconds, cpuSeconds, peakMiB float64 }

// costOf runs a program. Its peak memory is read while it runs, since
// the figure that it leaves on exit includes this process's.
func costOf(b *testing.B, cmd *exec.Cmd) (c cost) {
	cmd.Stderr = os.Stderr
	began := time.Now()
	check(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	process, err := procfs.NewProc(cmd.Process.Pid)
	check(b, err)
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			if status, err := process.NewStatus(); err == nil {
				c.peakMiB = max(c.peakMiB, float64(status.VmHWM)/(1<<20))
			}
		case err := <-ended:
			check(b, err)
			c.seconds, c.cpuSeconds = time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return c
		}
	}
}

// report writes a run's page.
func report(b *testing.B, dir string) (c cost, pageMB float64) {
	page := filepath.Join(b.TempDir(), "report.html")
	c = costOf(b, exec.CommandContext(b.Context(), lab.Hcilab(b), "report", dir, "-o", page))
	info, err := os.Stat(page)
	check(b, err)
	return c, float64(info.Size()) / 1e6
}

// zcat expands chunks into the null device, with thousands to each process.
func zcat(b *testing.B, dir string, series []string) cost {
	cmd := exec.CommandContext(b.Context(), "xargs", "zcat")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(strings.Join(series, "\n"))
	return costOf(b, cmd)
}

func BenchmarkReportSpeed(b *testing.B) {
	dir, series := realisticHour(b, 50)
	var ours, theirs []float64
	for range 3 {
		c, _ := report(b, dir)
		ours, theirs = append(ours, c.cpuSeconds), append(theirs, zcat(b, dir, series).cpuSeconds)
	}
	atMost("report-speed", median(ours)/median(theirs), 3, "%.1f s of CPU for the report of 50 VMs, %.1f s for zcat", ours, theirs)
}

func BenchmarkReportScaling(b *testing.B) {
	small, large := lightHour(b, 100), lightHour(b, 1000)
	var few, many []float64
	var peak, size float64
	for range 3 {
		c, _ := report(b, small)
		few = append(few, c.seconds)
		c, size = report(b, large)
		many, peak = append(many, c.seconds), max(peak, c.peakMiB)
	}
	atMost("report-scaling", median(many)/median(few), 12, "%.1f s for 100 VMs, %.1f s for 1,000", few, many)
	atMost("report-memory", peak, 512, "MiB at 1,000 VMs; the page is %.1f MB", size)
}
