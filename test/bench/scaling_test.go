package bench_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/record"
	"hcilab/test/lab"
)

const fleetBlueprint = `version: 1
name: fleet
params: {vms: 1}
groups:
  vms: {count: "${vms}", disks: {data: {count: 4, size: 1GiB}, log: {count: 2, size: 1GiB}}}
workloads:
  read: {tool: fio, file: read.fio}
phases:
  - {name: fill, prefill: [vms]}
  - {name: read, duration: 1m, sweep: {depth: [1, 2, 4, 8]}, repeat: 3, run: [{group: vms, workload: read}]}
`

func BenchmarkPlanScaling(b *testing.B) {
	root, blueprint := lab.CopyRoot(b, "modules/experiment"), b.TempDir()
	check(b, os.WriteFile(filepath.Join(blueprint, "blueprint.yaml"), []byte(fleetBlueprint), 0o644))
	check(b, os.WriteFile(filepath.Join(blueprint, "read.fio"), []byte("[read]\nfilename=${data}\niodepth=${depth}\n"), 0o644))
	run(b, root, "terraform", "init")
	var nodes []string
	for i := range 20 {
		nodes = append(nodes, fmt.Sprint("node-", i))
	}
	seconds := map[int][]float64{}
	for range 3 {
		for _, vms := range []int{100, 1000} {
			lab.SetVars(b, root, map[string]any{
				"blueprint": blueprint, "nodes": nodes, "params": map[string]string{"vms": strconv.Itoa(vms)},
				"store": map[string]string{"endpoint": "http://127.0.0.1:1", "bucket": "results", "access_key": "key", "secret_key": "secret"},
			})
			began := time.Now()
			run(b, root, "terraform", "plan")
			seconds[vms] = append(seconds[vms], time.Since(began).Seconds())
		}
	}
	atMost("plan-scaling", median(seconds[1000])/median(seconds[100]), 10, "%.1f s for 100 VMs, %.1f s for 1,000", median(seconds[100]), median(seconds[1000]))
}

// simulatedHour writes the record of a fleet's hour to a folder. Each VM has a
// read and a write stream. There are 20 kinds of VM, whose series are hard links.
func simulatedHour(b *testing.B, vms int) string {
	const kinds = 20
	simulated, _ := sim.Run(b, sim.Plan(vms, 32, sim.Step("hour", vms, 0, 3600)), func(g *sim.Guest) {
		kind := g.VM.Index % kinds
		g.Like = fmt.Sprint("vm-", kind)
		g.Stream().Rate = func(s float64) float64 { return float64(900 + 10*kind + int(s*s*7)%50) }
		g.Work().Streams = append(g.Work().Streams, sim.Stream{Job: "log", Role: "log", Direction: record.Write, BlockBytes: 32 << 10, Rate: sim.Flat(300), LatencyMs: sim.Flat(2)})
	})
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
	return dir
}

// timeReport runs hcilab report. Its peak memory is read while it runs, since
// the figure that it leaves on exit includes this process's.
func timeReport(b *testing.B, dir string) (seconds, peakMiB, reportMB float64) {
	page := filepath.Join(b.TempDir(), "report.html")
	cmd := exec.CommandContext(b.Context(), lab.Hcilab(b), "report", dir, "-o", page)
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
				peakMiB = max(peakMiB, float64(status.VmHWM)/(1<<20))
			}
		case err := <-ended:
			check(b, err)
			info, err := os.Stat(page)
			check(b, err)
			return time.Since(began).Seconds(), peakMiB, float64(info.Size()) / 1e6
		}
	}
}

func BenchmarkReportScaling(b *testing.B) {
	small, large := simulatedHour(b, 100), simulatedHour(b, 1000)
	// What making them left behind must not be cleared up during the first runs.
	debug.FreeOSMemory()
	syscall.Sync()
	var few, many []float64
	var peak, size float64
	for range 3 {
		seconds, _, _ := timeReport(b, small)
		few = append(few, seconds)
		seconds, mib, mb := timeReport(b, large)
		many, peak, size = append(many, seconds), max(peak, mib), mb
	}
	atMost("report-scaling", median(many)/median(few), 12, "%.1f s for 100 VMs, %.1f s for 1,000", few, many)
	atMost("report-memory", peak, 512, "MiB at 1,000 VMs; the page is %.1f MB", size)
}
