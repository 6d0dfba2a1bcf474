package bench_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// light does next to nothing, so that the harness is what is measured.
const light = "[light]\nfilename=${data_0}\nrw=randread\nrate_iops=10\n"

// logged also logs each I/O at the machine's own time, which both sides share.
const logged = light + "write_lat_log=first\nlog_unix_epoch=1\n"

// spread is the time between the earliest and the latest first I/O, in milliseconds.
func spread(b *testing.B, logs [][]byte) float64 {
	b.Helper()
	var firsts []float64
	for _, log := range logs {
		stamp, _, _ := strings.Cut(string(log), ",")
		ms, err := strconv.ParseFloat(stamp, 64)
		check(b, err)
		firsts = append(firsts, ms)
	}
	return slices.Max(firsts) - slices.Min(firsts)
}

func agentsSkew(b *testing.B, n int) float64 {
	p := testenv.Plan(n, map[string]string{"a.fio": logged}, testenv.FioStep("one", "a.fio", n, 1))
	lab, _ := testenv.Run(b, p)
	var logs [][]byte
	for _, vm := range p.VMs() {
		log, err := lab.Run.Store.Get(b.Context(), record.AttemptFolder(0, vm.Name, 1)+"raw/load/first_lat.1.log")
		check(b, err)
		logs = append(logs, log)
	}
	return spread(b, logs)
}

func clientServerSkew(b *testing.B, n int) float64 {
	ctx, stop := context.WithCancel(b.Context())
	dir := b.TempDir()
	var servers []*exec.Cmd
	defer func() {
		stop()
		for _, s := range servers {
			_ = s.Wait() // killed
		}
	}()
	var args []string
	for i := range n {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		check(b, err)
		check(b, free.Close())
		address := strings.Replace(free.Addr().String(), ":", ",", 1)
		server := exec.CommandContext(ctx, "fio", "--server=ip:"+address)
		check(b, server.Start())
		servers = append(servers, server)
		for try := 0; ; try++ {
			c, err := net.Dial("tcp", free.Addr().String())
			if err == nil && c.Close() == nil {
				break
			}
			if time.Sleep(50 * time.Millisecond); try > 600 {
				b.Fatal(err)
			}
		}
		name := filepath.Join(dir, fmt.Sprint("worker", i))
		job := strings.NewReplacer("${data_0}", name, "=first", "="+name).Replace(logged) + "runtime=1\ntime_based\n"
		check(b, os.WriteFile(name, make([]byte, 1<<20), 0o644))
		check(b, os.WriteFile(name+".fio", []byte(job), 0o644))
		args = append(args, "--client="+address, name+".fio")
	}
	run(b, dir, "fio", args...)
	names, _ := filepath.Glob(filepath.Join(dir, "worker*_lat.*"))
	if len(names) != n {
		b.Fatalf("fio left %d logs for %d servers", len(names), n)
	}
	var logs [][]byte
	for _, name := range names {
		log, err := os.ReadFile(name)
		check(b, err)
		logs = append(logs, log)
	}
	return spread(b, logs)
}

func BenchmarkStartSkew(b *testing.B) {
	for _, n := range []int{8, 32} {
		var ours, fios []float64
		for range 5 {
			ours, fios = append(ours, agentsSkew(b, n)), append(fios, clientServerSkew(b, n))
		}
		atMost(fmt.Sprint("start-skew-", n), median(ours)/max(median(fios), 1), 0.25, "agents %v ms; fio client/server %v ms", ours, fios)
	}
}

func steps(count, vms int, seconds float64) []plan.Step {
	var all []plan.Step
	for i := range count {
		all = append(all, testenv.FioStep(fmt.Sprint("step", i), "a.fio", vms, seconds))
	}
	return all
}

func BenchmarkStepGap(b *testing.B) {
	p := testenv.Plan(8, map[string]string{"a.fio": light}, steps(6, 8, 2)...)
	lab, _ := testenv.Run(b, p)
	var gaps []float64
	var lastEnd int64
	for i := range p.Steps {
		start, err := store.GetJSON[record.Start](b.Context(), lab.Run.Store, record.StartKey(i))
		check(b, err)
		var begins, ends []int64
		for _, vm := range p.VMs() {
			result, _ := lab.Step(i, vm.Name)
			begins, ends = append(begins, result.Entries[0].StartMs), append(ends, result.Entries[0].EndMs)
		}
		if i > 0 {
			gaps = append(gaps, float64(start.At.UnixMilli()+slices.Max(begins)-lastEnd)/1000)
		}
		lastEnd = start.At.UnixMilli() + slices.Max(ends)
	}
	atMost("step-gap", median(gaps), 2, "gaps %v s", gaps)
}

func BenchmarkStoreTraffic(b *testing.B) {
	const count = 3
	traffic := func(n int) (requests, bytes float64) {
		p := testenv.Plan(n, map[string]string{"a.fio": light}, steps(count, n, 20)...)
		p.Timeouts = plan.Timeouts{ArrivalS: 1200, SilenceS: 180} // the planner's defaults
		lab := testenv.NewLab(b, p)
		front := lab.Front()
		lab.Start()
		if status := lab.Wait(); status.State != record.Complete {
			b.Fatalf("%+v", status.Failures)
		}
		return float64(front.Requests.Load()) / float64(n*count), float64(front.Bytes.Load()) / float64(n*count)
	}
	fewRequests, fewBytes := traffic(20)
	manyRequests, manyBytes := traffic(200)
	atMost("store-traffic", max(manyRequests/fewRequests, manyBytes/fewBytes), 1.5,
		"for each VM and step: %.0f requests and %.0f kB at 20 agents, %.0f and %.0f kB at 200", fewRequests, fewBytes/1e3, manyRequests, manyBytes/1e3)
}
