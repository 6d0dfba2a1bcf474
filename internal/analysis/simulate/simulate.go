// Package simulate makes up the record of a run, for tests that need known
// answers, or a fleet or a fault that no test machine can give.
package simulate

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
	"hcilab/internal/store"
	"hcilab/internal/workload/tools"
)

// Curve is a figure at a number of seconds into the step.
type Curve func(s float64) float64

// Flat never changes.
func Flat(v float64) Curve { return func(float64) float64 { return v } }

// During is inside from one time until another, and outside at all others.
func During(from, to, inside, outside float64) Curve {
	return func(s float64) float64 {
		if s >= from && s < to {
			return inside
		}
		return outside
	}
}

// Stream is one job, role and direction.
type Stream struct {
	Job, Role, Direction string
	BlockBytes           float64
	Rate, LatencyMs      Curve
	NoHistogram          bool
}

// Work is one entry on one VM.
type Work struct {
	record.EntryResult
	Streams []Stream
	// TickMs is the length of its first interval, which sets the phase of the rest.
	TickMs int64
}

// Guest is one VM in one step. As given to a test it is faultless: each entry
// reads 4 KiB blocks at 1,000 IOPS and 8 ms, so at a depth of 8, from disks that
// hold random data.
type Guest struct {
	VM    plan.VM
	Step  plan.Step
	Works []*Work
	// Facts are stored as they stand after the last step. Set them to nil for a VM that never joins.
	Facts  *record.Facts
	Result record.Result
	// Killed leaves out the result, and Absent everything.
	Killed, Absent bool
	Busy, Steal    float64
	// DeviceShare and DepthShare are how much of the tool's I/O and depth the
	// disks see. With NoDevices they have no counters.
	DeviceShare, DepthShare float64
	NoDevices               bool
	// Background is I/O that the disks see and the tool does not report.
	Background []Stream
	Lines      []record.Line
	// Then is the VM's next boot in the step.
	Then *Guest
	// Like names a VM whose series this one shares, which makes a large fleet cheap.
	Like string
}

// Work is the VM's first entry, and Stream that entry's first stream.
func (g *Guest) Work() *Work     { return g.Works[0] }
func (g *Guest) Stream() *Stream { return &g.Works[0].Streams[0] }

// Reboot kills the VM, whose record ends at lastMs, and has it resume at backMs.
// It gives the new boot.
func (g *Guest) Reboot(lastMs, backMs int64) *Guest {
	next := *g
	next.Works, next.Result.ReadyMs = nil, backMs-500
	for _, w := range g.Works {
		again := *w
		again.Streams, again.StartMs, w.EndMs = slices.Clone(w.Streams), backMs, min(w.EndMs, lastMs)
		if g.Step.DurationS == 0 {
			again.EndMs += backMs
		}
		if backMs < again.EndMs {
			next.Works = append(next.Works, &again)
		}
	}
	g.Killed, g.Then = true, &next
	return &next
}

// Put adds an object to a run's record.
func Put(t testing.TB, run *record.Run, key string, v any) {
	t.Helper()
	if err := store.PutJSON(t.Context(), run.Store, key, v); err != nil {
		t.Fatal(err)
	}
}

// Finish stores every VM's last marker, for a run whose status will be read from its record.
func Finish(t testing.TB, run *record.Run) {
	t.Helper()
	for _, vm := range run.Plan.VMs() {
		Put(t, run, record.VMKey(record.FinishedFolder, vm.Name), struct{}{})
	}
}

// At is so many seconds into the first step.
func At(s float64) time.Time { return Start.Add(plan.Seconds(s)) }

// Act records that hcilab did an action of the first step, between two times, to some VMs.
func Act(t testing.TB, run *record.Run, name, do string, began, ended, ready float64, vms ...string) {
	t.Helper()
	step := &run.Plan.Steps[0]
	step.Actions = append(step.Actions, plan.Action{Name: name, Do: do, AtS: began, TimeoutS: 600})
	act := record.Act{Name: name, Do: do, By: record.ByOperator, VMs: vms, Due: At(began), Began: At(began), Ended: At(ended)}
	if ready > 0 {
		act.Ready = At(ready)
	}
	Put(t, run, record.OutcomeKey(0, name, act.By), act)
}

// Start is when a simulated run begins.
var Start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Plan is a run of one group, "vm", dealt over nodes.
func Plan(vms, nodes int, steps ...plan.Step) *plan.Plan {
	p := &plan.Plan{
		Format: plan.Format, RunID: "sim-20260101-120000-0a1b2c3d", FleetID: "0a1b2c3d", Name: "sim", Steps: steps,
		Platform: plan.Platform{Name: "simulated"}, Timeouts: plan.Timeouts{ArrivalS: 60, SilenceS: 60},
	}
	g := plan.Group{Count: vms, CPUs: 2, MemoryMiB: 1024, Disks: []plan.Disk{
		{Role: "data", SizeBytes: 1 << 30, Target: 1}, {Role: "log", SizeBytes: 1 << 30, Target: 2},
	}}
	for i := range nodes {
		p.Nodes, g.Nodes = append(p.Nodes, fmt.Sprintf("node-%d", i)), append(g.Nodes, i)
	}
	p.Groups = map[string]plan.Group{"vm": g}
	return p
}

// Step runs fio on so many VMs, as the entry "load".
func Step(phase string, active int, warmupS, durationS float64) plan.Step {
	return plan.Step{Phase: phase, WarmupS: warmupS, DurationS: durationS, Run: []plan.Entry{Entry("load", active)}}
}

// Entry runs fio on so many VMs of group "vm".
func Entry(name string, active int) plan.Entry {
	return plan.Entry{Name: name, Group: "vm", Active: active, Workload: plan.Workload{Name: name, Tool: "fio"}}
}

func newGuest(vm plan.VM, step plan.Step, facts *record.Facts) *Guest {
	g := &Guest{VM: vm, Step: step, Facts: facts, Busy: 20, DeviceShare: 1, DepthShare: 1}
	g.Result = record.Result{VM: vm.Name, Attempt: 1, Contents: map[string]string{"data": record.Random, "log": record.Random}}
	entries := step.Run
	if step.Prefill != nil {
		entries = []plan.Entry{{Name: record.PrefillEntry, Group: step.Prefill.Groups[0], Active: math.MaxInt}}
	}
	for _, e := range entries {
		if !e.Runs(vm) {
			continue
		}
		start, end := e.Offset(vm).Milliseconds(), step.Length().Milliseconds()
		if end == 0 {
			end = start + 10_000
		}
		w := &Work{TickMs: 1000, EntryResult: record.EntryResult{Name: e.Name, Tool: e.Workload.Tool, PlannedMs: start, StartMs: start, EndMs: end}}
		w.Loads = []record.Load{{Job: "job", Role: "data", Depth: 8, Reads: true, WorkingSetBytes: 1 << 30}}
		w.Streams = []Stream{{Job: "job", Role: "data", Direction: record.Read, BlockBytes: 4096, Rate: Flat(1000), LatencyMs: Flat(8)}}
		g.Works = append(g.Works, w)
	}
	return g
}

// Run makes up a complete run. change, which may be nil, alters each working VM in each step.
func Run(t testing.TB, p *plan.Plan, change func(*Guest)) (*record.Run, *record.Status) {
	t.Helper()
	s := &memory{objects: map[string][]byte{}}
	run := &record.Run{Store: s, Plan: p}
	Put(t, run, record.PlanKey, p)
	facts := map[string]*record.Facts{}
	for _, vm := range p.VMs() {
		facts[vm.Name] = &record.Facts{VM: vm.Name, CPUs: 2, MemoryBytes: 512 << 20, Disks: []record.DiskFacts{{Role: "data", Driver: "virtio_scsi"}}}
	}
	at := Start
	for i, step := range p.Steps {
		Put(t, run, record.StartKey(i), record.Start{At: at})
		at = at.Add(max(step.Length(), 10*time.Second) + 5*time.Second)
		chunks := map[string][][]byte{}
		for _, vm := range p.VMs() {
			g := newGuest(vm, step, facts[vm.Name])
			if len(g.Works) > 0 && change != nil {
				change(g)
			}
			if facts[vm.Name] = g.Facts; len(g.Works) == 0 || g.Absent {
				continue
			}
			for boot := 1; g != nil; boot, g = boot+1, g.Then {
				if chunks[vm.Name] = chunks[g.Like]; chunks[vm.Name] == nil {
					chunks[vm.Name] = g.chunks(t)
				}
				folder := record.AttemptFolder(i, vm.Name, boot)
				for n, chunk := range chunks[vm.Name] {
					s.objects[folder+record.SeriesName(n)] = chunk
				}
				for _, w := range g.Works {
					g.Result.Entries = append(g.Result.Entries, w.EntryResult)
				}
				if !g.Killed {
					Put(t, run, folder+record.ResultName, g.Result)
				}
			}
		}
	}
	for vm, f := range facts {
		if f != nil {
			Put(t, run, record.VMKey(record.FactsFolder, vm), f)
		}
	}
	return run, &record.Status{State: record.Complete, Started: len(p.Steps), Settled: true}
}

// sliceMs is the resolution at which curves are read.
const sliceMs = 100

func (s Stream) each(fromMs, toMs int64, do func(ops, latencyMs float64)) {
	for t := fromMs; t < toMs; t += sliceMs {
		length := float64(min(sliceMs, toMs-t))
		middle := (float64(t) + length/2) / 1000
		do(s.Rate(middle)*length/1000, s.LatencyMs(middle))
	}
}

// spread is the latencies of a slice, as multiples of its mean, and their shares.
var spread = [][2]float64{{0.5, 0.3}, {0.8, 0.3}, {1.2, 0.25}, {1.6, 0.1}, {2.5, 0.035}, {4, 0.013}, {5.25, 0.002}}

func (w *Work) interval(s Stream, from, to int64) *record.Interval {
	iv := &record.Interval{Entry: w.Name, Job: s.Job, Role: s.Role, Direction: s.Direction, StartMs: from, EndMs: to, Latency: &hist.Histogram{}}
	var ops, binned float64
	counts := make([]float64, len(spread))
	s.each(from, to, func(n, ms float64) {
		ops += n
		iv.LatencySumNs += n * ms * 1e6
		for i, part := range spread {
			binned, counts[i] = math.Round(counts[i]), counts[i]+n*part[1]
			iv.Latency.Add(uint64(ms*part[0]*1e6), uint64(math.Round(counts[i])-binned))
		}
	})
	iv.Ops = uint64(math.Round(ops))
	iv.Bytes, iv.LatencySumNs = iv.Ops*uint64(s.BlockBytes), iv.LatencySumNs*float64(iv.Ops)/max(ops, 1e-9)
	if s.NoHistogram {
		iv.Latency = nil
	}
	return iv
}

// lines ticks as fio does: not at all while it is stalled.
func (w *Work) lines() []record.Line {
	var lines []record.Line
	since := w.StartMs
	for tick := w.StartMs + w.TickMs; since < w.EndMs; tick += 1000 {
		tick = min(tick, w.EndMs)
		stalled := true
		for _, s := range w.Streams {
			stalled = stalled && s.Rate(float64(tick-1)/1000) == 0
		}
		if stalled && tools.Traits(w.Tool).HoldsTicks && tick < w.EndMs {
			continue
		}
		for _, s := range w.Streams {
			if iv := w.interval(s, since, tick); iv.Ops > 0 {
				lines = append(lines, record.Line{Interval: iv})
			}
		}
		since = tick
	}
	return lines
}

func (g *Guest) sample(from, to int64) *record.Sample {
	sample := &record.Sample{StartMs: from, EndMs: to, BusyPercent: g.Busy, StealPercent: g.Steal, MemoryUsedBytes: 200 << 20, MemoryCacheBytes: 90 << 20}
	if g.NoDevices {
		return sample
	}
	sample.Disks = []record.DiskSample{{Role: "data"}, {Role: "log"}}
	add := func(s Stream, from, to int64) {
		var ops, queueMs float64
		s.each(from, to, func(n, ms float64) { ops, queueMs = ops+n*g.DeviceShare, queueMs+n*ms*g.DepthShare })
		for i := range sample.Disks {
			d := &sample.Disks[i]
			if d.Role != s.Role {
				continue
			}
			if d.QueueMs += uint64(queueMs); s.Direction == record.Read {
				d.Reads, d.ReadBytes = d.Reads+uint64(ops), d.ReadBytes+uint64(ops*s.BlockBytes)
			} else {
				d.Writes, d.WriteBytes = d.Writes+uint64(ops), d.WriteBytes+uint64(ops*s.BlockBytes)
			}
		}
	}
	for _, w := range g.Works {
		for _, s := range w.Streams {
			add(s, max(from, w.StartMs), min(to, w.EndMs))
		}
	}
	for _, s := range g.Background {
		add(s, from, to)
	}
	return sample
}

func (g *Guest) chunks(t testing.TB) [][]byte {
	var lines []record.Line
	var end int64
	for _, w := range g.Works {
		lines, end = append(lines, w.lines()...), max(end, w.EndMs)
	}
	for from := g.Result.ReadyMs / 1000 * 1000; from < end; from += 1000 {
		lines = append(lines, record.Line{Sample: g.sample(from, min(from+1000, end))})
	}
	var chunks [][]byte
	for lines = append(lines, g.Lines...); len(lines) > 0; lines = lines[min(len(lines), 100):] {
		chunk, err := record.EncodeLines(lines[:min(len(lines), 100)])
		if err != nil {
			t.Fatal(err)
		}
		chunks = append(chunks, chunk)
	}
	return chunks
}
