package analysis_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func analyze(t *testing.T, p *plan.Plan, change func(*sim.Guest)) *summary.Summary {
	t.Helper()
	run, status := sim.Run(t, p, change)
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// near checks a figure to within 1%, which allows for a histogram's buckets.
func near(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %g", what, want)
	} else if math.Abs(*got-want) > 0.01*math.Abs(want)+1e-9 || math.IsNaN(*got) {
		t.Errorf("%s is %g, want %g", what, *got, want)
	}
}

func unknown(t *testing.T, what string, got *float64) {
	t.Helper()
	if got != nil {
		t.Errorf("%s is %g, want it unknown", what, *got)
	}
}

func TestTheCommonWindow(t *testing.T) {
	staggered := sim.Step("s", 3, 0, 30)
	staggered.Run[0].StaggerS = 5
	on := func(index int, change func(*sim.Guest)) func(*sim.Guest) {
		return func(g *sim.Guest) {
			if g.VM.Index == index {
				change(g)
			}
		}
	}
	for name, c := range map[string]struct {
		step           plan.Step
		change         func(*sim.Guest)
		from, to, iops float64
		vms            int
		partial        bool
		finish         float64
	}{
		"warm-up is left out": {step: sim.Step("s", 3, 10, 20), from: 10, to: 30, iops: 3000, vms: 3,
			change: func(g *sim.Guest) { g.Stream().Rate = sim.During(0, 10, 50, 1000) }},
		"a staggered start counts from the last VM": {step: staggered, from: 10, to: 30, iops: 3000, vms: 3},
		"a late VM moves the start": {step: sim.Step("s", 3, 0, 30), from: 3, to: 30, iops: 3000, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Work().StartMs, g.Work().EndMs = 3000, 33000 })},
		"a VM late by most of the step reads as zeros": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 2100, vms: 3, partial: true,
			change: on(1, func(g *sim.Guest) { g.Work().StartMs, g.Work().EndMs = 27000, 57000 })},
		"a fleet that is all late has not stalled": {step: sim.Step("s", 3, 0, 30), from: 20, to: 30, iops: 3000, vms: 3, partial: true,
			change: func(g *sim.Guest) { g.Work().StartMs, g.Work().EndMs = 20000, 31000 }},
		"a stall in the middle": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 2500, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Stream().Rate = sim.During(5, 20, 0, 1000) })},
		"a stall from the start": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 2500, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Stream().Rate = sim.During(0, 15, 0, 1000) })},
		"a stall past the end": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 2500, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Stream().Rate, g.Work().EndMs = sim.During(15, 39, 0, 1000), 40000 })},
		"a stall throughout": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 2000, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Stream().Rate = sim.Flat(0) })},
		"a stall across the end of warm-up": {step: sim.Step("s", 3, 10, 10), from: 10, to: 20, iops: 2200, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Stream().Rate = sim.During(8, 18, 0, 1000) })},
		"a killed VM ends the window": {step: sim.Step("s", 3, 0, 30), to: 12, iops: 3000, vms: 3, partial: true,
			change: on(1, func(g *sim.Guest) { g.Killed, g.Work().EndMs = true, 12000 })},
		"a VM killed in warm-up is left out": {step: sim.Step("s", 3, 10, 20), from: 10, to: 30, iops: 2000, vms: 2, partial: true,
			change: on(1, func(g *sim.Guest) { g.Killed, g.Work().EndMs = true, 4000 })},
		"a VM killed before the last began is left out": {step: staggered, from: 10, to: 30, iops: 2000, vms: 2, partial: true,
			change: on(0, func(g *sim.Guest) { g.Killed, g.Work().EndMs = true, 7000 })},
		"a VM killed after its work is whole": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 3000, vms: 3,
			change: on(1, func(g *sim.Guest) { g.Killed = true })},
		"a VM killed while stalled reads as zeros": {step: sim.Step("s", 3, 0, 30), to: 20, iops: 2500, vms: 3, partial: true,
			change: on(1, func(g *sim.Guest) {
				g.Killed, g.Work().EndMs = true, 10000
				for s := int64(10); s < 20; s++ {
					g.Lines = append(g.Lines, record.Line{Sample: &record.Sample{StartMs: s * 1000, EndMs: s*1000 + 1000, Disks: []record.DiskSample{{Role: "data"}}}})
				}
			})},
		"an absent VM is left out": {step: sim.Step("s", 3, 0, 30), to: 30, iops: 2000, vms: 2, partial: true,
			change: on(2, func(g *sim.Guest) { g.Absent = true })},
		"a stop ends the window at the first VM's end": {step: sim.Step("s", 3, 0, 30), to: 8, iops: 3000, vms: 3, partial: true,
			change: func(g *sim.Guest) { g.Work().Interrupted, g.Work().EndMs = true, 8000+int64(g.VM.Index)*700 }},
		"work until done runs to the last VM's end": {step: sim.Step("s", 3, 0, 0), to: 40, iops: 30000.0 / 40, vms: 3, finish: 40,
			change: func(g *sim.Guest) { // each does 10,000 operations, in 10, 20 and 40 s
				g.Work().EndMs, g.Stream().Rate = 10000<<g.VM.Index, sim.Flat(float64(int(1000)>>g.VM.Index))
			}},
		"work of under a second": {step: sim.Step("s", 3, 0, 0), from: 0.02, to: 0.22, iops: 3000, vms: 3, finish: 0.2,
			change: func(g *sim.Guest) { g.Work().StartMs, g.Work().EndMs = 20, 220 }},
		"timed work that ends early": {step: sim.Step("s", 3, 0, 60), to: 10, iops: 3000, vms: 3, finish: 10,
			change: func(g *sim.Guest) { g.Work().EndMs = 10000 }},
	} {
		t.Run(name, func(t *testing.T) {
			row := analyze(t, sim.Plan(3, 3, c.step), c.change).Results[0]
			if row.Window == nil || *row.Window != (summary.Window{FromS: c.from, ToS: c.to}) || row.VMs != c.vms || row.Partial != c.partial {
				t.Errorf("window %v, %d VMs, partial %v; want %g to %g, %d, %v", row.Window, row.VMs, row.Partial, c.from, c.to, c.vms, c.partial)
			}
			near(t, "iops", row.IOPS, c.iops)
			near(t, "bytes_per_s", row.BytesPerS, c.iops*4096)
			if c.finish > 0 {
				near(t, "time to finish", row.FinishS, c.finish)
			} else {
				unknown(t, "time to finish", row.FinishS)
			}
		})
	}
}

func TestNoWarmupLatencyLeaksThroughATickThatStraddlesIt(t *testing.T) {
	for _, tick := range []int64{100, 400, 600, 900, 1000} {
		row := analyze(t, sim.Plan(2, 1, sim.Step("s", 2, 5, 10)), func(g *sim.Guest) {
			g.Work().TickMs, g.Stream().LatencyMs = tick, sim.During(0, 5, 800, 8)
		}).Results[0]
		near(t, "mean", row.Latency.Mean, 8)
		near(t, "max", row.Latency.Max, 42)
		near(t, "iops", row.IOPS, 2000)
	}
}

func TestTheLatencyOfAStallAtTheEndIsKept(t *testing.T) {
	row := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 10)), func(g *sim.Guest) {
		g.Work().EndMs = 31000
		g.Stream().Rate, g.Stream().LatencyMs = sim.During(9, 30.9, 0, 1000), sim.During(30, 31, 10_000, 8)
	}).Results[0]
	near(t, "iops", row.IOPS, 900)
	near(t, "max", row.Latency.Max, 40_000)
}

func TestAStallIsZerosOnTheTimeline(t *testing.T) {
	for name, change := range map[string]func(*sim.Guest){
		"placed by the kernel's counters": func(*sim.Guest) {},
		"with no counters":                func(g *sim.Guest) { g.NoDevices = true },
		"of a tool that leaves gaps":      func(g *sim.Guest) { g.Work().Tool = "pgbench" },
	} {
		line := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 20)), func(g *sim.Guest) {
			g.Stream().Rate = sim.During(5.5, 12.5, 0, 1000)
			change(g)
		}).Results[0].Timeline
		want := slices.Concat(slices.Repeat([]float64{1000}, 5), []float64{500, 0, 0, 0, 0, 0, 0, 500}, slices.Repeat([]float64{1000}, 7))
		if !slices.EqualFunc(line.Rate, want, func(a, b float64) bool { return math.Abs(a-b) < 1 }) {
			t.Errorf("%s: the rates are %v", name, line.Rate)
		}
	}
}

func TestAStreamHeldUpByAnothersStallKeepsItsRate(t *testing.T) {
	line := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 10)), func(g *sim.Guest) {
		g.NoDevices, g.Work().Streams = true, nil
		for _, iv := range [][3]int64{{0, 1000, 100}, {1000, 9000, 800}, {9000, 10000, 100}} {
			g.Lines = append(g.Lines, record.Line{Interval: &record.Interval{Entry: "load", Direction: record.Read, StartMs: iv[0], EndMs: iv[1], Ops: uint64(iv[2])}})
		}
	}).Results[0].Timeline
	if slices.Min(line.Rate) < 99.9 {
		t.Errorf("the rates are %v", line.Rate)
	}
}

func TestAGuestTooBusyToTickIsToldFromOneThatStoodStill(t *testing.T) {
	for ops, least := range map[int64]float64{800: 100, 100: 0} {
		line := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 10)), func(g *sim.Guest) {
			g.NoDevices, g.Work().Streams = true, nil
			for _, iv := range [][3]int64{{0, 1000, 100}, {1000, 9000, ops}, {9000, 10000, 100}} {
				g.Lines = append(g.Lines,
					record.Line{Interval: &record.Interval{Entry: "load", Direction: record.Read, StartMs: iv[0], EndMs: iv[1], Ops: uint64(iv[2])}},
					record.Line{Sample: &record.Sample{StartMs: iv[0], EndMs: iv[1], Disks: []record.DiskSample{{ReadBytes: uint64(iv[2])}}}})
			}
		}).Results[0].Timeline
		near(t, "the worst second", new(slices.Min(line.Rate)), least)
	}
}

func TestAShortStallShowsInWideBins(t *testing.T) {
	line := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 3600)), func(g *sim.Guest) { g.Stream().Rate = sim.During(1001, 1004, 0, 1000) }).Results[0].Timeline
	if line.BinS < 5 || slices.Min(line.Rate) < 500 || slices.Min(line.Floor) != 0 {
		t.Errorf("bins of %g s, least mean %g, worst second %g", line.BinS, slices.Min(line.Rate), slices.Min(line.Floor))
	}
}

func TestStonewalledJobsAreMeasuredOverTheirOwnTurns(t *testing.T) {
	row := analyze(t, sim.Plan(2, 1, sim.Step("s", 2, 0, 5)), func(g *sim.Guest) {
		w := g.Work()
		w.Loads = []record.Load{{Job: "a", Role: "data", Depth: 8}, {Job: "a.b", Role: "data", Depth: 8, Stage: 1}}
		w.Totals = []record.Total{{Name: "a.data_0", Seconds: 2.5}, {Name: "a.b.data_0", Seconds: 2.5}}
		w.Streams = []sim.Stream{
			{Job: "a", Role: "data", Direction: record.Write, Rate: sim.During(0, 2.5, 400, 0), LatencyMs: sim.Flat(20)},
			{Job: "a.b", Role: "data", Direction: record.Read, Rate: sim.During(0, 2.5, 0, 2000), LatencyMs: sim.Flat(4)},
		}
	}).Results[0]
	near(t, "the first job", row.ByJob["a"].IOPS, 800)
	near(t, "the second job", row.ByJob["a.b"].IOPS, 4000)
	near(t, "the row", row.IOPS, 2400)
	if !strings.Contains(strings.Join(row.Notes, " "), "one after another") || row.Concurrency != 0 {
		t.Errorf("notes %q, concurrency %d", row.Notes, row.Concurrency)
	}
}

func TestNothingMeasuredIsNull(t *testing.T) {
	s := analyze(t, sim.Plan(2, 1, sim.Step("s", 2, 10, 10)), func(g *sim.Guest) { g.Work().Interrupted, g.Work().EndMs = true, 5000 })
	row := s.Results[0]
	data, err := row.MarshalJSON()
	for _, want := range []string{`"iops":null`, `"bytes_per_s":null`, `"p99":null`, `"mean":null`, `"vms":0`} {
		if err != nil || !strings.Contains(string(data), want) {
			t.Errorf("no %s in %s (%v)", want, data, err)
		}
	}
	if len(s.Points) != 0 || row.Timeline == nil {
		t.Errorf("%d points, timeline %v", len(s.Points), row.Timeline)
	}
}

func TestADamagedRecordIsRefusedByName(t *testing.T) {
	for name, key := range map[string]string{"damaged": record.SeriesName(0), "missing": record.SeriesName(2)} {
		run, status := sim.Run(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 5)), nil)
		if err := run.Store.Put(t.Context(), record.AttemptFolder(0, "vm-0", 1)+key, []byte("junk")); err != nil {
			t.Fatal(err)
		}
		if _, err := analysis.Analyze(t.Context(), run, status); err == nil || !strings.Contains(err.Error(), ".jsonl.gz is "+name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
