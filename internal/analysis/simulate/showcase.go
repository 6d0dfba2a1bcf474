package simulate

import (
	"math"
	"strconv"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// wobble is a curve with a few percent of repeatable noise.
func wobble(seed int, c Curve) Curve {
	return func(s float64) float64 {
		_, noise := math.Modf(math.Abs(math.Sin(math.Floor(s)*12.9898+float64(seed)*78.233) * 43758.5453))
		return c(s) * (0.94 + 0.12*noise)
	}
}

// Showcase is a run that has something for every part of the report. Each name
// and text that a user or a tool supplies ends in suffix.
func Showcase(t testing.TB, suffix string) (*record.Run, *record.Status) {
	least, most := 900.0, 40.0
	colocate := Step("colocate"+suffix, 4, 20, 220)
	colocate.Run[0].Name = "oltp" + suffix
	colocate.Run[0].Expect = []plan.Expect{{Metric: "iops", Disks: "data", Min: &least}, {Metric: "p99_ms", Direction: "write", Max: &most}}
	colocate.Run = append(colocate.Run, Entry("dss", 2))
	colocate.Run[1].AtS = 120
	colocate.Run[0].Headline = []string{"mean_ms", "p99_ms", "rate"}
	database := Step("database", 2, 10, 170)
	database.Run[0].Name, database.Run[0].Workload.Tool = "db", "pgbench"
	database.Run[0].Headline = []string{"rate", "disk_io", "metric:checkpoints" + suffix}
	ramp := Step("ramp", 4, 0, 80)
	ramp.Run[0].StaggerS = 20
	steps := []plan.Step{{Phase: "fill", Prefill: &plan.Prefill{Groups: []string{"vm"}}}, colocate, database, ramp}
	for repeat := 1; repeat <= 3; repeat++ {
		for _, depth := range []string{"1", "2", "4", "8", "16", "32"} {
			step := Step("depth", 4, 2, 8)
			step.Values, step.Baseline, step.Repeat = map[string]string{"depth": depth}, map[string]string{"depth": "1"}, repeat
			step.Run[0].Headline = []string{"rate", "concurrency", "scalability"}
			steps = append(steps, step)
		}
	}
	for _, block := range []string{"16k", "64k" + suffix} {
		step := Step("promote", 1, 0, 90)
		step.Values, step.Run[0].Headline = map[string]string{"block": block}, []string{"time_to_steady", "mean_ms"}
		steps = append(steps, step)
	}
	p := Plan(4, 2, steps...)
	p.Name, p.Description, p.RunLabel = "showcase"+suffix, "Does a reporting load on other nodes hurt a database?"+suffix, "baseline"+suffix
	p.Blueprint, p.Nodes[1] = "version: 1\nname: showcase\n"+suffix, p.Nodes[1]+suffix
	p.Params, p.Labels, p.Files = map[string]string{"runtime": "4m" + suffix}, map[string]string{"rack" + suffix: "7"}, map[string]string{"oltp.fio" + suffix: "[oltp]\n" + suffix}
	return Run(t, p, func(g *Guest) {
		seed, s, w := g.VM.Index+10*g.Step.Repeat, g.Stream(), g.Work()
		g.Facts.CPUModel, g.Facts.Kernel = "Simulated CPU"+suffix, "6.12"
		w.Version, w.AsRun, w.Notes = "fio-3.39"+suffix, map[string]string{"oltp.fio": "[oltp]\n" + suffix}, []string{"time_based was added" + suffix}
		switch g.Step.Phase {
		case "fill":
			s.Direction, s.BlockBytes, s.Rate = record.Write, 1<<20, wobble(seed, Flat(12))
		case colocate.Phase:
			s.Rate, s.LatencyMs = wobble(seed, During(0, 120, 1000, 800)), wobble(seed+1, During(0, 120, 8, 10))
			w.Streams = append(w.Streams, Stream{Job: "log" + suffix, Role: "log", Direction: record.Write, BlockBytes: 32768, Rate: wobble(seed+2, Flat(300)), LatencyMs: wobble(seed, Flat(2))})
			if len(g.Works) > 1 {
				late := &g.Works[1].Streams[0]
				late.BlockBytes, late.Rate, late.LatencyMs = 1<<16, wobble(seed, Flat(400)), wobble(seed+1, Flat(20))
			}
		case "database":
			simulateDatabase(g, seed, suffix)
		case "ramp":
			s.LatencyMs = wobble(seed, func(t float64) float64 { return 8 + math.Floor(t/20) })
			s.Rate = func(t float64) float64 { return 8000 / s.LatencyMs(t) }
		case "depth":
			depth, _ := strconv.ParseFloat(g.Step.Values["depth"], 64)
			n := 4 * depth
			rate := 300 * depth / (1 + 0.02*(n-1) + 0.0002*n*(n-1)) * (0.96 + 0.02*float64(g.Step.Repeat))
			w.Loads[0].Depth, s.Rate, s.LatencyMs = int(depth), wobble(seed, Flat(rate)), wobble(seed+1, Flat(1000*depth/rate))
		case "promote":
			w.Loads[0].Uniform, w.Loads[0].WorkingSetBytes = true, 128<<20
			s.Rate = wobble(seed, func(t float64) float64 { return 2000 - 1700*math.Exp(-t/15) })
			s.LatencyMs = func(t float64) float64 { return 8000 / s.Rate(t) }
		}
	})
}

// simulateDatabase has a steady log, and data that is written in bursts at checkpoints.
func simulateDatabase(g *Guest, seed int, suffix string) {
	checkpoint := func(inside, outside float64) Curve {
		return wobble(seed, func(t float64) float64 { return During(35, 55, inside, outside)(math.Mod(t, 60)) })
	}
	w := g.Work()
	w.Version, w.AsRun, w.Loads, w.Values = "17.2", nil, nil, map[string]float64{"checkpoints" + suffix: 3}
	w.Streams = []Stream{{Direction: record.Transaction, Rate: checkpoint(700, 900), LatencyMs: checkpoint(14, 11)}}
	g.Background = []Stream{
		{Role: "log", Direction: record.Write, BlockBytes: 8192, Rate: checkpoint(700, 900), LatencyMs: Flat(1)},
		{Role: "data", Direction: record.Write, BlockBytes: 16384, Rate: checkpoint(4000, 40), LatencyMs: Flat(3)},
	}
	for from := int64(35_000); from < 180_000; from += 60_000 {
		g.Lines = append(g.Lines, record.Line{Event: &record.Event{Kind: record.Checkpoint, StartMs: from, EndMs: from + 20_000}})
	}
}

// NodeFailure is a run on a warm fleet in which node-1, with vm-1 and vm-3, is
// cut at 60 s and restored at 70 s. Their records end at 57 s. They resume at
// 130 s and 135 s, and are at half their rate until 150 s. The other two stall
// from 61 s to 66 s, and are at 60% of theirs until 90 s.
func NodeFailure(t testing.TB) (*record.Run, *record.Status) {
	step := Step("outage", 4, 10, 230)
	step.Run = append(step.Run, Entry("checked", 2))
	step.Run[1].Workload.Tool = "verify"
	p := Plan(4, 2, step)
	p.Name = "node-failure"
	run, status := Run(t, p, func(g *Guest) {
		g.Facts.Earlier = []record.EarlierRun{{RunID: "sim-20260101-090000-11111111", Name: "oltp", Steps: 2}}
		if len(g.Works) > 1 {
			checked := &g.Works[1].Streams[0]
			checked.Role, checked.Direction, g.Works[1].Loads = "log", record.Write, nil
		}
		if g.VM.Node == "node-0" {
			g.Stream().Rate = func(s float64) float64 { return During(61, 66, 0, During(66, 90, 600, 1000)(s))(s) }
		} else {
			g = g.Reboot(57_000, 127_500+2500*int64(g.VM.Index))
			g.Stream().Rate = During(0, 150, 500, 1000)
		}
		g.Stream().LatencyMs = func(s float64) float64 { return 8000 / max(g.Stream().Rate(s), 1) }
		if len(g.Works) > 1 {
			index := int64(g.VM.Index)
			g.Works[1].Verified = &record.Verified{Blocks: 1000, BlockBytes: 4096, AfterReboot: index == 1, UncheckedWrites: uint64(40 * index), UncheckedMs: 800 * index}
		}
	})
	Act(t, run, "cut", action.NodePowerOff, 60, 62, 0, "vm-1", "vm-3")
	Act(t, run, "restore", action.NodePowerOn, 70, 73, 115, "vm-1", "vm-3")
	Put(t, run, record.PlatformFactsKey, record.PlatformFacts{
		Version: "AOS 7.5", Nodes: []record.NodeFacts{{Name: "node-0", Model: "NX-3060", Cores: 32}, {Name: "node-1"}},
		Storage: []record.StorageFacts{{Name: "bench", Replication: "RF2"}}, Unavailable: map[string]string{record.ControllerCPU: "the API does not offer it"},
	})
	for s := 20.0; s <= 240; s += 20 {
		samples := []record.PlatformSample{
			{Metric: record.NodeCPU, Of: "node-0", At: At(s), Seconds: 20, Value: During(61, 141, 70, 40)(s)},
			{Metric: record.StorageIOPS, Of: "bench", At: At(s), Seconds: 20, Value: During(61, 141, 2600, 6000)(s)},
		}
		if s <= 60 || s > 120 {
			samples = append(samples, record.PlatformSample{Metric: record.NodeCPU, Of: "node-1", At: At(s), Seconds: 20, Value: 30})
		}
		Put(t, run, record.TimedKey(record.PlatformSeriesFolder, At(s)), samples)
		if s == 80 { // stored again by a restarted hcilab
			Put(t, run, record.TimedKey(record.PlatformSeriesFolder, At(s+5)), samples)
		}
	}
	return run, status
}
