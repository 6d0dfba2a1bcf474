package findings_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/analysis"
	"hcilab/internal/analysis/findings"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

type scenario struct {
	name string
	// id is the one finding that it must give, and seen is part of its text.
	id, seen string
	// beside is a milder finding that must come with it.
	beside string
	plan   func(*plan.Plan)
	// all changes every VM, and one changes vm-1.
	all, one func(*sim.Guest)
	// placed is where the platform saw VMs.
	placed map[string]string
	// more adds to the record.
	more func(*testing.T, *record.Run)
	// trials makes it a search on 2 VMs, whose limit is 1,000 IOPS each.
	trials []float64
}

func unpin(p *plan.Plan) {
	g := p.Groups["vm"]
	g.Unpinned = true
	p.Groups["vm"] = g
}

func load(g *sim.Guest) *record.Load { return &g.Work().Loads[0] }

// at sets a VM's rate, with the latency that keeps its queue full.
func at(g *sim.Guest, rate sim.Curve) {
	g.Stream().Rate, g.Stream().LatencyMs = rate, func(s float64) float64 { return 8000 / max(rate(s), 1) }
}

func limit(bytesPerS float64) func(*plan.Plan) {
	return func(p *plan.Plan) { p.NodeLimits = map[string]float64{"link": bytesPerS} }
}

func logDisk(rate sim.Curve) func(*sim.Guest) {
	return func(g *sim.Guest) {
		g.Work().Streams = append(g.Work().Streams, sim.Stream{Job: "wal", Role: "log", Direction: record.Write, Rate: rate, LatencyMs: sim.Flat(1)})
	}
}

// Each runs 12 VMs on 3 nodes for 60 s, after 10 s of warm-up.
var provoking = []scenario{
	{name: "trials with no latency", id: "search-unjudged", seen: "no p99 latency", trials: []float64{500, 500, 500}, all: func(g *sim.Guest) { g.Stream().NoHistogram = true }},
	{name: "the lowest rate misses", id: "search-out-of-range", seen: "even 100 IOPS", trials: []float64{100, 100}, all: func(g *sim.Guest) { g.Stream().LatencyMs = sim.Flat(30) }},
	{name: "all rests on one miss", id: "search-unsettled", seen: "anywhere from 990 to", trials: []float64{1020, 990, 990}},
	{name: "a miss with quick service", id: "search-waited", seen: "1,100 IOPS", trials: []float64{1100, 1100, 1000, 1000}, all: func(g *sim.Guest) {
		g.Stream().Rate, g.Stream().LatencyMs = sim.Flat(1000), sim.Flat(1)
	}},
	{name: "Little's law", id: "queue-depth", seen: "kept 1 of 8", all: func(g *sim.Guest) { g.Stream().LatencyMs = sim.Flat(1) }},
	{name: "the device's depth", id: "queue-depth", seen: "data disks saw 1.", all: func(g *sim.Guest) { g.DepthShare = 0.13 }},
	{name: "no prefill", id: "unwritten-blocks", seen: "12 of 12 VMs", all: func(g *sim.Guest) { g.Result.Contents["data"] = record.Unwritten }},
	{name: "a prefill of zeros", id: "zeroed-blocks", seen: "data disks", all: func(g *sim.Guest) { g.Result.Contents["data"] = record.Zeros }},
	{name: "null filler", id: "null-data", seen: "job job", all: func(g *sim.Guest) { load(g).Writes, load(g).WritesNulls = true, true }},
	{name: "page cache", id: "served-from-cache", seen: "saw 410 kB/s", all: func(g *sim.Guest) { g.DeviceShare = 0.1 }},
	{name: "small working set", id: "fits-in-memory", seen: "64 MiB", all: func(g *sim.Guest) { load(g).Buffered, load(g).WorkingSetBytes = true, 64<<20 }},
	{name: "small database", id: "fits-in-memory", seen: "a database of 64 MiB",
		plan: func(p *plan.Plan) { p.Steps[0].Run[0].Workload.Tool = "pgbench" }, all: func(g *sim.Guest) { load(g).WorkingSetBytes = 64 << 20 }},
	{name: "rising", id: "still-warming-up", seen: "first third", all: func(g *sim.Guest) { at(g, func(s float64) float64 { return 1000 * (1 - math.Exp(-s/15)) }) }},
	{name: "falling", id: "still-warming-up", seen: "first third", all: func(g *sim.Guest) { at(g, sim.During(0, 25, 3000, 1000)) }},
	{name: "a quarter of a pass", id: "few-passes", seen: "0.267 passes", all: func(g *sim.Guest) { load(g).Uniform = true }},
	{name: "busy", id: "cpu-saturated", seen: "vm-1 kept its CPUs 97%", one: func(g *sim.Guest) { g.Busy = 97 }},
	{name: "steal", id: "cpu-steal", seen: "25%", one: func(g *sim.Guest) { g.Steal = 25 }},
	{name: "the blueprint's rate", id: "rate-missed", seen: "1,000 of 1,200 IOPS", plan: func(p *plan.Plan) { p.Steps[0].Run[0].Rate = 1200 }},
	{name: "a job's rate", id: "rate-missed", seen: "1,000 of 1,100 IOPS", one: func(g *sim.Guest) { load(g).Paced, load(g).RateOps = true, 1100 }},
	{name: "a job's throughput", id: "rate-missed", seen: "of 5 MB/s", one: func(g *sim.Guest) { load(g).Paced, load(g).RateBytes = true, 5e6 }},
	{name: "a VM stalls", id: "stall", seen: "vm-1 completed nothing for 4s, from 30s", one: func(g *sim.Guest) { g.Stream().Rate = sim.During(30, 34, 0, 1000) }},
	{name: "one role stalls", id: "stall", seen: "on its log disks for 5s", one: logDisk(sim.During(40, 45, 0, 100))},
	{name: "a guest is paused", id: "stall", seen: "was paused", one: func(g *sim.Guest) {
		g.Lines = []record.Line{{Event: &record.Event{Kind: record.ClockJump, StartMs: 20000, EndMs: 23000}}}
	}},
	{name: "errors", id: "io-errors", seen: "3 failed operations", one: func(g *sim.Guest) { g.Work().Totals = []record.Total{{Errors: 3}} }},
	{name: "late", id: "start-skew", seen: "vm-1 began 2.5s late", one: func(g *sim.Guest) { g.Work().StartMs = 2500 }},
	{name: "a vague clock", id: "start-skew", seen: "within 4s", one: func(g *sim.Guest) { g.Result.Clock.UncertaintyMs = 4000 }},
	{name: "absent", id: "missing-vm", seen: "vm-1 never joined", one: func(g *sim.Guest) { g.Absent, g.Facts = true, nil }},
	{name: "killed", id: "missing-vm", seen: "stop at 40s", one: func(g *sim.Guest) { g.Killed, g.Work().EndMs = true, 40000 }},
	{name: "a late start", id: "missing-time", seen: "lost up to 20s", all: func(g *sim.Guest) { g.Work().StartMs = 30000 }, beside: "start-skew"},
	{name: "a silent script", id: "no-figures", seen: "no VM completed", plan: func(p *plan.Plan) { p.Steps[0].Run[0].Workload.Tool = "script" },
		all: func(g *sim.Guest) { g.Work().Streams, g.Work().Loads = nil, nil }},
	{name: "a reboot in warm-up", id: "unplanned-reboot", seen: "vm-1 rebooted", one: func(g *sim.Guest) { g.Reboot(2000, 8000) }},
	{name: "a lost write", id: findings.DataMismatch, seen: "vm-1, disk data_0, offset 8192 (lost)", one: func(g *sim.Guest) {
		g.Work().Verified = &record.Verified{Blocks: 9, Mismatched: 1, Mismatches: []record.Mismatch{{Disk: "data_0", Offset: 8192, Kind: "lost"}}}
	}},
	{name: "moved", id: "misplaced-vm", seen: "vm-1 was on node-2, not node-1", placed: map[string]string{"vm-1": "node-2"}},
	{name: "unpinned, and moved", id: "moved-by-platform", seen: "vm-1 went from node-1 to node-2", plan: unpin, placed: map[string]string{"vm-1": "node-2"}},
	{name: "unpinned, and never seen", id: "placement-unknown", seen: "could move vm-0", plan: unpin},
	{name: "a failover", id: "failed-over", seen: "vm-1 came back on node-2 after fail cut node-1", plan: unpin, placed: map[string]string{"vm-1": "node-1"},
		one: func(g *sim.Guest) { g.Reboot(2000, 8000) }, more: func(t *testing.T, run *record.Run) {
			sim.Act(t, run, "fail", action.NodePowerOff, 2, 3, 0, "vm-1")
			sim.Put(t, run, record.TimedKey(record.PlacementFolder, sim.At(60)), record.Placement{At: sim.At(60), Nodes: map[string]string{"vm-1": "node-2"}})
		}},
	{name: "a slow VM", id: "outlier-vm", seen: "vm-1 ran at 600 IOPS", one: func(g *sim.Guest) { at(g, sim.Flat(600)) }},
	{name: "a fast VM", id: "outlier-vm", seen: "vm-1 ran at 1,600 IOPS", one: func(g *sim.Guest) { at(g, sim.Flat(1600)) }},
	{name: "a paced VM's latency", id: "outlier-vm", seen: "mean latency of 20 ms", one: func(g *sim.Guest) { g.Stream().LatencyMs = sim.Flat(20) }},
	{name: "a slow node", id: "outlier-node", seen: "node node-2 ran at 750", all: func(g *sim.Guest) {
		if g.VM.Node == "node-2" {
			at(g, sim.Flat(750))
		}
	}},
	{name: "LSI", id: "emulated-controller", seen: "mptsas", one: func(g *sim.Guest) { g.Facts.Disks[0].Driver = "mptsas" }},
	{name: "TCG", id: "emulated-cpu", seen: "vm-1", one: func(g *sim.Guest) { g.Facts.EmulatedCPU = true }},
	{name: "at a link's limit", id: "at-limit", seen: "96.4% of the limit of link", plan: limit(17e6)},
	{name: "two loads fill a link", id: "at-limit", seen: "32.8 MB/s", plan: func(p *plan.Plan) {
		limit(34e6)(p)
		p.Steps[0].Run = append(p.Steps[0].Run, sim.Entry("other", 12))
	}},
	{name: "past a link's limit", id: "above-limit", seen: "16.4 MB/s", plan: limit(5e6)},
}

var clean = []scenario{
	{name: "faultless"},
	{name: "a search that meets the storage's limit", trials: []float64{1100, 1100, 1000, 1000}, all: func(g *sim.Guest) {
		g.Stream().Rate, g.Stream().LatencyMs = sim.Flat(1000), sim.Flat(map[bool]float64{false: 1, true: 4}[g.Step.Searched().Rate > 1000])
	}},
	{name: "noisy", all: func(g *sim.Guest) {
		noise := rand.New(rand.NewPCG(1, uint64(g.VM.Index)))
		rates := make([]float64, 71)
		for i := range rates {
			rates[i] = 600 + 800*noise.Float64()
		}
		at(g, func(s float64) float64 { return rates[int(s)] })
	}},
	{name: "paced, so the queue is short", plan: func(p *plan.Plan) { p.Steps[0].Run[0].Rate = 1010 }, all: func(g *sim.Guest) { g.Stream().LatencyMs = sim.Flat(0.1) }},
	{name: "too light to work in every second", all: func(g *sim.Guest) {
		load(g).Paced, load(g).RateOps, g.Work().Tool = true, 0.25, "vdbench"
		g.Stream().Rate = func(s float64) float64 { return max(1-float64(int(s)%4), 0) }
	}},
	{name: "trouble in warm-up alone", all: func(g *sim.Guest) { at(g, sim.During(2, 8, 0, 1000)) }},
	{name: "a role that begins late", one: logDisk(sim.During(0, 40, 0, 100))},
	{name: "a paced job with a delay of its own", all: func(g *sim.Guest) {
		logDisk(sim.During(0, 40, 0, 50))(g)
		g.Work().Loads = append(g.Work().Loads, record.Load{Job: "wal", Role: "log", Paced: true, RateOps: 50})
	}},
	{name: "writing to fresh disks", all: func(g *sim.Guest) {
		load(g).Reads, load(g).Writes, g.Result.Contents["data"] = false, true, record.Unwritten
	}},
	{name: "verify reads back its own writes", plan: func(p *plan.Plan) { p.Steps[0].Run[0].Workload.Tool = "verify" },
		all: func(g *sim.Guest) { g.Result.Contents["data"] = record.Unwritten }},
	{name: "many passes", all: func(g *sim.Guest) { load(g).Uniform, load(g).WorkingSetBytes = true, 64<<20 }},
	{name: "a staggered start", plan: func(p *plan.Plan) { p.Steps[0].Run[0].StaggerS = 3 }},
	{name: "on its own node", placed: map[string]string{"vm-1": "node-1"}},
	{name: "unpinned, and on its own node", plan: unpin, placed: map[string]string{"vm-1": "node-1"}},
	{name: "well under a link's limit", plan: limit(25e6)},
	{name: "disks with no counters", all: func(g *sim.Guest) { g.NoDevices = true }},
}

func (c scenario) findings(t *testing.T) []summary.Finding {
	t.Helper()
	p := sim.Plan(12, 3, sim.Step("s", 12, 10, 60))
	if c.plan != nil {
		c.plan(p)
	}
	var run *record.Run
	var status *record.Status
	if c.trials != nil {
		run, status = sim.Searched(t, sim.SearchPlan(2, 100, 10_000), 1000, c.trials, c.all)
	} else {
		run, status = sim.Run(t, p, func(g *sim.Guest) {
			if c.all != nil {
				c.all(g)
			}
			if c.one != nil && g.VM.Index == 1 {
				c.one(g)
			}
		})
	}
	if c.placed != nil {
		sim.Put(t, run, record.TimedKey(record.PlacementFolder, sim.Start), record.Placement{At: sim.Start, Nodes: c.placed})
	}
	if c.more != nil {
		c.more(t, run)
	}
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	return s.Findings
}

func TestEachFindingIsProvokedAlone(t *testing.T) {
	for _, c := range provoking {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			found := slices.DeleteFunc(c.findings(t), func(f summary.Finding) bool { return f.ID == c.beside })
			if len(found) != 1 || found[0].ID != c.id || !strings.Contains(found[0].Seen, c.seen) || found[0].Why == "" || found[0].Fix == "" {
				t.Errorf("want only %s with %q, got %+v", c.id, c.seen, found)
			}
		})
	}
	for _, k := range findings.Kinds() {
		if !slices.ContainsFunc(provoking, func(c scenario) bool { return c.id == k.ID }) {
			t.Errorf("nothing provokes %s", k.ID)
		}
	}
}

func TestCleanRunsHaveNone(t *testing.T) {
	for _, c := range clean {
		if found := c.findings(t); len(found) > 0 {
			t.Errorf("%s: %+v", c.name, found)
		}
	}
}

func TestReadingWhatAnEarlierJobWroteNeedsNoPrefill(t *testing.T) {
	const wrote = 10 * 1000 * 4096
	for name, c := range map[string]struct {
		writeSet, readSet int64
		disk, job         string
		want              bool
	}{
		"all of it":     {wrote, wrote, "data_0", "", false},
		"more":          {wrote, 2 * wrote, "data_0", "", true},
		"half written":  {2 * wrote, wrote, "data_0", "", true},
		"another disk":  {wrote, wrote, "data_1", "", true},
		"at its offset": {wrote, wrote, "data_0", "offset=1g\n", true},
	} {
		run, status := sim.Run(t, sim.Plan(1, 1, sim.Step("write", 1, 0, 10), sim.Step("read", 1, 0, 10)), func(g *sim.Guest) {
			g.Result.Contents["data"], load(g).WorkingSetBytes, g.Work().Totals = record.Unwritten, c.readSet, []record.Total{{Name: "job." + c.disk}}
			if g.Step.Phase == "write" {
				load(g).Reads, load(g).Writes, load(g).WorkingSetBytes, g.Stream().Direction = false, true, c.writeSet, record.Write
				g.Work().Totals[0].Name, g.Work().AsRun = "job.data_0", map[string]string{"job.fio": c.job}
			}
		})
		s, err := analysis.Analyze(t.Context(), run, status)
		if err != nil || s.Passed() == c.want {
			t.Errorf("%s: %v, %+v", name, err, s.Findings)
		}
	}
}
