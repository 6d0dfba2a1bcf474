package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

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
