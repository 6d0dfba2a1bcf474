package bench_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptrace"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hcilab/internal/agent"
	"hcilab/internal/agent/guest"
	"hcilab/internal/agent/publish"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
	"hcilab/internal/testenv"
	"hcilab/internal/workload"
	"hcilab/test/lab"
)

// standIn takes fio's place. It records 100 reads a second, does none, and counts them for the whole fleet.
type standIn struct {
	ops      *atomic.Uint64
	duration time.Duration
}

func (s standIn) Prepare(_ context.Context, spec workload.Spec) (workload.Job, error) {
	return standIn{s.ops, spec.Duration}, nil
}

func (standIn) Parse(string) ([]record.Total, error) { return nil, workload.ErrForeign }
func (standIn) Close() error                         { return nil }

func (s standIn) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	for began, done := time.Now(), time.Duration(0); done < s.duration; done += time.Second {
		from, to := began.Add(done), began.Add(done+time.Second)
		if store.Sleep(ctx, time.Until(to)) == nil {
			s.ops.Add(100)
			rec.Record(record.Line{Interval: &record.Interval{Direction: record.Read, StartMs: rec.Ms(from), EndMs: rec.Ms(to), Ops: 100, Bytes: 100 << 12, LatencySumNs: 100e6}})
		}
	}
	return record.Outcome{}, nil
}

// inOneProcess runs a fleet against hcilab's own store, each agent with its own connections and clock. It ends the
// benchmark unless the store's files hold all that was measured, and gives the requests for each VM.
func inOneProcess(b *testing.B, n int) (requests float64, took time.Duration) {
	const count, seconds = 3, 20
	p := testenv.Plan(n, map[string]string{"a.fio": light}, steps(count, n, seconds)...)
	p.Timeouts = plan.Timeouts{ArrivalS: 1200, SilenceS: 180} // the planner's defaults
	group := p.Groups["vm"]
	group.Disks = []plan.Disk{{Role: "data", Target: 1, SizeBytes: 1}}
	p.Groups["vm"] = group
	text, err := json.Marshal(p)
	check(b, err)
	folder, _ := lab.OwnStore(b)
	config, top := lab.FleetKey(b, folder, p), b.TempDir()

	var sent, measured atomic.Uint64
	began := time.Now()
	agents, ctx := errgroup.WithContext(httptrace.WithClientTrace(b.Context(), &httptrace.ClientTrace{WroteHeaders: func() { sent.Add(1) }}))
	for _, vm := range p.VMs() {
		dir := filepath.Join(top, vm.Name)
		check(b, store.Dir(dir).Put(ctx, "0-1", []byte{0}))
		bucket, err := store.NewGuestS3(config)
		check(b, err)
		agents.Go(func() error {
			return agent.Run(ctx, agent.Options{
				Plan: p, PlanJSON: text, VM: vm, Store: bucket, Machine: guest.Machine{DiskDir: dir}, StateDir: dir,
				Tools: map[string]workload.Tool{"fio": standIn{ops: &measured}}, Publish: publish.Report, Log: log.New(io.Discard, "", 0),
			})
		})
	}
	check(b, agents.Wait())
	took = time.Since(began)

	files := &record.Run{Store: store.Dir(folder.Path(builtin.Objects, config.Bucket, record.RunFolder(p.RunID))), Plan: p}
	sum, err := store.GetJSON[summary.Summary](b.Context(), files.Store, record.SummaryKey)
	check(b, err)
	if sum.Status != record.Complete || len(sum.Results) != count {
		b.Fatalf("the run of %d is %s, with %d rows: %+v", n, sum.Status, len(sum.Results), sum.Failures)
	}
	var stored uint64
	for step := range count {
		for _, vm := range p.VMs() {
			attempts, err := files.Attempts(b.Context(), step, vm.Name)
			check(b, err)
			if len(attempts) != 1 || attempts[0].Result == nil {
				b.Fatalf("%s has no single result of step %d", vm.Name, step)
			}
			check(b, files.Lines(b.Context(), attempts[0], func(line record.Line) {
				if line.Interval != nil {
					stored += line.Interval.Ops
				}
			}))
		}
	}
	if planned := uint64(n * count * seconds * 100); stored != planned || measured.Load() != planned {
		b.Fatalf("%d agents were to do %d operations, did %d and stored %d", n, planned, measured.Load(), stored)
	}
	for _, finding := range sum.Findings {
		b.Log(fmt.Sprint(n, " agents: ", finding.ID))
	}
	return float64(sent.Load()) / float64(n), took
}

func BenchmarkFleet2000(b *testing.B) {
	few, _ := inOneProcess(b, 20)
	many, took := inOneProcess(b, 2000)
	atMost("fleet-2000", many/few, 1.5, "requests for each VM: %.0f at 20 agents, %.0f at 2,000, which took %.0f s and lost nothing", few, many, took.Seconds())
}
