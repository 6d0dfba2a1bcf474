package analysis_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"hcilab/internal/action"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// about wants a time within 10% or 20 ms.
func about(t *testing.T, what string, got *float64, wantMs float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %.4g ms", what, wantMs)
	} else if math.Abs(*got-wantMs) > max(0.1*wantMs, 20) {
		t.Errorf("%s is %.4g ms, want %.4g", what, *got, wantMs)
	}
}

func agrees(t *testing.T, what string, l summary.Latency, ops []operation) {
	t.Helper()
	var ms []float64
	var sum float64
	for _, op := range ops {
		ms, sum = append(ms, op.done-op.due), sum+op.done-op.due
	}
	slices.Sort(ms)
	at := func(q float64) float64 { return ms[int(math.Ceil(q*float64(len(ms))))-1] }
	about(t, what+"'s mean", l.Mean, sum/float64(len(ms)))
	about(t, what+"'s p50", l.P50, at(0.5))
	about(t, what+"'s p95", l.P95, at(0.95))
	about(t, what+"'s p99", l.P99, at(0.99))
	about(t, what+"'s p99.9", l.P999, at(0.999))
	about(t, what+"'s max", l.Max, at(1))
}

func playing(t *testing.T, step plan.Step, p pacer, seed uint64) (s *summary.Summary, ops []operation) {
	t.Helper()
	s = analyze(t, sim.Plan(1, 1, step), func(g *sim.Guest) { ops = p.play(g, seed) })
	return s, ops
}

func TestResponseTimeRunsFromWhenEachOperationWasDue(t *testing.T) {
	long := every(1, 12_000, 0, 8000)
	for name, c := range map[string]struct {
		pacer
		stallS float64
	}{
		"one stall":                   {pacer{writes: 100, serviceMs: 1, stalls: long}, 8},
		"stalls under a second":       {pacer{reads: 300, serviceMs: 0.2, stalls: every(13, 1500, 2300, 800)}, 0.8},
		"stalls of 50 ms":             {pacer{reads: 500, serviceMs: 0.2, stalls: every(100, 500, 370, 50)}, 0},
		"stalls of 300 ms":            {pacer{reads: 200, jobs: 4, serviceMs: 1, stalls: every(20, 500, 1700, 300)}, 0.3},
		"stalls of all lengths":       {pacer{reads: 300, serviceMs: 0.5, stalls: [][2]float64{{2000, 2100}, {2400, 3900}, {4000, 4500}, {9000, 14_000}, {30_000, 30_400}}}, 5},
		"beyond the last bin":         {pacer{reads: 300, serviceMs: 0.2, stalls: every(1, 3000, 0, 22_000)}, 22},
		"a slow recovery":             {pacer{reads: 300, serviceMs: 2, stalls: every(1, 5000, 0, 5000)}, 5},
		"a stall in the recovery":     {pacer{reads: 300, serviceMs: 2, stalls: every(2, 5000, 5000, 3000)}, 3},
		"a deep queue":                {pacer{reads: 2000, depth: 32, serviceMs: 2, stalls: long}, 8},
		"a deep queue, briefly":       {pacer{reads: 2000, depth: 32, serviceMs: 2, stalls: every(20, 700, 1900, 250)}, 0.25},
		"many jobs and disks":         {pacer{reads: 50, disks: 4, jobs: 4, depth: 4, serviceMs: 1, stalls: long}, 8},
		"one disk of four":            {pacer{reads: 200, disks: 4, serviceMs: 1, stalls: long, sickOnly: true}, 0},
		"one of four, not told which": {pacer{reads: 200, disks: 4, serviceMs: 1, stalls: long, sickOnly: true, merged: true}, 0},
		"reads and writes":            {pacer{reads: 450, writes: 50, disks: 2, serviceMs: 0.5, stalls: long}, 8},
		"overload":                    {pacer{reads: 300, serviceMs: 5}, 0},
		"slight overload":             {pacer{reads: 300, jobs: 2, serviceMs: 3.7}, 0},
		"overload of a deep queue":    {pacer{reads: 1000, depth: 16, serviceMs: 30}, 0},
		"overload of one disk":        {pacer{reads: 100, disks: 4, serviceMs: 1, slowMs: 20}, 0},
		"random arrivals":             {pacer{reads: 250, writes: 250, disks: 2, depth: 16, random: true, serviceMs: 1, stalls: every(1, 9000, 0, 15_000)}, 15},
		"random arrivals, briefly":    {pacer{reads: 1000, depth: 16, random: true, serviceMs: 0.2, stalls: every(13, 1500, 2300, 800)}, 0.8},
		"random arrivals in overload": {pacer{reads: 1000, random: true, serviceMs: 2}, 0},
		"few random arrivals":         {pacer{reads: 25, writes: 25, disks: 4, depth: 8, random: true, serviceMs: 2, stalls: every(1, 9000, 0, 15_000)}, 15},
		"a frozen tool, briefly":      {pacer{reads: 300, serviceMs: 0.1, stalls: every(13, 1500, 2300, 800), frozen: true}, 0.8},
		"a frozen tool":               {pacer{reads: 300, jobs: 2, serviceMs: 0.2, stalls: long, frozen: true}, 8},
		"think time":                  {pacer{reads: 100, thinkMs: 2, serviceMs: 1, stalls: long}, 8},
		"a tool that ticks on":        {pacer{writes: 100, jobs: 2, serviceMs: 1, stalls: long, ticks: true}, 8},
		"a tool that skips":           {pacer{writes: 100, serviceMs: 1, stalls: long, ticks: true, skips: true}, 8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(4) {
				s, ops := playing(t, sim.Step("s", 1, 0, 40), c.pacer, seed)
				row := s.Results[0]
				agrees(t, "the row", row.Latency, ops)
				if c.reads > 0 && c.writes > 0 {
					agrees(t, "the writes", row.ByDirection[record.Write].Latency, slices.DeleteFunc(ops, func(op operation) bool { return op.direction != record.Write }))
				}
				about(t, "the service time's p50", row.Service.P50, c.serviceMs)
				if math.Abs(*row.StallS-c.stallS) > 0.2 || slices.Contains(ids(s), "stall") != (c.stallS >= 0.5) {
					t.Errorf("a stall of %g s and the findings %v, want %g s", *row.StallS, ids(s), c.stallS)
				}
			}
		})
	}
}

func TestACalmLoadWaitsForNothing(t *testing.T) {
	for name, p := range map[string]pacer{
		"even":                        {reads: 300, writes: 100, disks: 2, serviceMs: 1},
		"a starved reporter":          {reads: 25, writes: 25, disks: 4, depth: 8, random: true, serviceMs: 5, tickLateMs: 2200},
		"light":                       {reads: 1, jobs: 3, serviceMs: 5},
		"a deep queue of slow reads":  {reads: 200, depth: 32, serviceMs: 30},
		"random arrivals":             {reads: 100, writes: 20, disks: 2, depth: 8, random: true, serviceMs: 1},
		"few random arrivals":         {reads: 2, random: true, serviceMs: 1},
		"random arrivals, half busy":  {reads: 200, random: true, serviceMs: 2.5},
		"think time that sets a pace": {reads: 500, thinkMs: 10, serviceMs: 1},
	} {
		s, _ := playing(t, sim.Step("s", 1, 5, 300), p, 1)
		if row := s.Results[0]; *row.Latency.Mean != *row.Service.Mean || *row.Latency.Max != *row.Service.Max || *row.StallS != 0 {
			t.Errorf("%s: a mean of %g ms for %g, a worst of %g for %g, and a stall of %g s", name, *row.Latency.Mean, *row.Service.Mean, *row.Latency.Max, *row.Service.Max, *row.StallS)
		}
	}
}

func TestABacklogFromWarmupRaisesNoRate(t *testing.T) {
	for name, c := range map[string]struct {
		pacer
		worstMs float64
	}{
		"sent at once":     {pacer{reads: 300, serviceMs: 0.1, stalls: every(1, 2000, 0, 9900)}, 1000},
		"sent slowly":      {pacer{reads: 300, serviceMs: 1.5, stalls: every(1, 5000, 0, 6000)}, 3900},
		"a stall across":   {pacer{reads: 300, serviceMs: 0.1, stalls: every(1, 8000, 0, 8000)}, 8000},
		"across, and tick": {pacer{reads: 300, serviceMs: 0.1, stalls: every(1, 8000, 0, 8000), ticks: true}, 8000},
	} {
		for seed := range uint64(4) {
			s, _ := playing(t, sim.Step("s", 1, 12, 10), c.pacer, seed)
			if row := s.Results[0]; *row.IOPS > 301.5 || *row.IOPS < 297 || *row.Latency.Max > 1.1*c.worstMs {
				t.Errorf("%s: %g IOPS, and a worst of %g ms", name, *row.IOPS, *row.Latency.Max)
			}
		}
	}
	s, ops := playing(t, sim.Step("s", 1, 10, 10), pacer{reads: 400, serviceMs: 5}, 1)
	if iops := *s.Results[0].IOPS; math.Abs(iops-200) > 4 {
		t.Errorf("%g IOPS in overload, of the 200 that were done", iops)
	}
	agrees(t, "overload", s.Results[0].Latency, slices.DeleteFunc(ops, func(op operation) bool { return op.done < 10_000 }))
}

func TestAStallBelongsToEveryWindowThatItOverlaps(t *testing.T) {
	step := sim.Step("s", 1, 0, 25)
	windows := [][2]float64{{1, 4}, {3, 12}, {10, 14}, {18, 23}, {22, 25}}
	for _, metric := range []string{"max_ms", "service_max_ms", "p99_ms"} {
		for _, w := range windows {
			step.Run[0].Expect = append(step.Run[0].Expect, plan.Expect{Metric: metric, Max: new(1000.0), FromS: w[0], ToS: w[1]})
		}
	}
	for _, ticks := range []bool{false, true} {
		s, _ := playing(t, step, pacer{reads: 300, serviceMs: 0.1, stalls: every(1, 6000, 0, 14_000), ticks: ticks}, 1)
		for _, e := range s.Expectations {
			if (e.Verdict == summary.Missed) != (e.ToS > 6 && e.FromS < 20) || e.Verdict == summary.Unmeasured {
				t.Errorf("%s: %s", e.Text, e.Detail)
			}
		}
		about(t, "the timeline's mean at 10.5 s", &s.Results[0].Timeline.MeanMs[10], 9650)
		about(t, "the timeline's p99 at 23.5 s", &s.Results[0].Timeline.P99Ms[23], 0)
	}
}

func TestWhatAFinalStallKeptFromBeingSentHasWaited(t *testing.T) {
	s, _ := playing(t, sim.Step("s", 1, 0, 40), pacer{writes: 100, serviceMs: 1, stalls: every(1, 32_000, 0, 10_000)}, 1)
	row := s.Results[0]
	about(t, "p95", row.Latency.P95, 8000)
	about(t, "the mean", row.Latency.Mean, 1200)
	if row.Ops > 3201 {
		t.Errorf("%d operations", row.Ops)
	}
	s, _ = playing(t, sim.Step("s", 1, 0, 40), pacer{writes: 100, serviceMs: 20, stalls: every(1, 32_000, 0, 10_000)}, 1)
	about(t, "the worst, after overload", s.Results[0].Latency.Max, 26_000)
}

func TestAVMThatIsOffWaitsForNothing(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 60)), func(g *sim.Guest) {
		next := g.Reboot(20_000, 40_000)
		pacer{reads: 200, serviceMs: 1, stalls: every(1, 5000, 0, 2000)}.play(g, 1)
		pacer{reads: 200, serviceMs: 1}.play(next, 2)
	})
	sim.Act(t, run, "off", action.VMPowerOff, 21, 22, 0, "vm-0")
	row := analyzed(t, run, status).Results[0]
	about(t, "the worst, from the stall before the cut", row.Latency.Max, 2000)
	about(t, "p99", row.Latency.P99, 1680)
	about(t, "the worst after the cut", impact(t, row, "off", summary.Affected).After.Latency.Max, 1)
}

func TestWhatWasDueInAPauseHasWaited(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 60)), func(g *sim.Guest) {
		g.Work().EndMs -= 3000
		pacer{reads: 200, serviceMs: 1}.play(g, 1)
		g.Work().EndMs += 3000
		// The series skips the pause where the guest finds it.
		for _, line := range g.Lines[40:] {
			line.Interval.StartMs, line.Interval.EndMs = line.Interval.StartMs+3000, line.Interval.EndMs+3000
		}
		found := g.Lines[39].Interval.EndMs
		g.Lines = slices.Insert(g.Lines, 40, record.Line{Event: &record.Event{Kind: record.ClockJump, StartMs: found, EndMs: found + 3000, BeganWithin: &[2]int64{34_000, 36_000}}})
	})
	sim.Act(t, run, "move", action.VMMigrate, 30, 37, 0, "vm-0")
	row := analyzed(t, run, status).Results[0]
	x := impact(t, row, "move", summary.Affected)
	about(t, "p99", row.Latency.P99, 2400)
	about(t, "the mean, with the pause once", row.Latency.Mean, 76)
	about(t, "p99 after the action", x.After.Latency.P99, 2700)
	about(t, "p99 before it", x.Before.Latency.P99, 1)
	about(t, "the worst service time", row.Service.Max, 1)
}

func TestAnActionsStallIsMeasuredByTheWorstLatency(t *testing.T) {
	for _, ms := range []float64{400, 3060, 12_500} {
		run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 60)), func(g *sim.Guest) {
			pacer{reads: 200, disks: 2, serviceMs: 1, stalls: every(1, 32_300, 0, ms)}.play(g, 1)
		})
		sim.Act(t, run, "snap", action.Hook, 30, 37, 0, "vm-0")
		row := analyzed(t, run, status).Results[0]
		x := impact(t, row, "snap", summary.Affected)
		about(t, "the stall", new(x.StallS*1000), ms)
		about(t, "p99 after", x.After.Latency.P99, ms-240)
		near(t, "the row's own stall", row.StallS, 0)
	}
}

func TestAHiccupAfterAnActionIsAStallAndNoTimeToFirstIO(t *testing.T) {
	for atMs, stopped := range map[float64]bool{30_300: true, 55_300: false} {
		run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 90)), func(g *sim.Guest) {
			pacer{reads: 200, disks: 2, serviceMs: 1, stalls: every(1, atMs, 0, 450)}.play(g, 1)
		})
		sim.Act(t, run, "move", action.VMMigrate, 30, 31, 0, "vm-0")
		x := impact(t, analyzed(t, run, status).Results[0], "move", summary.Affected)
		about(t, "the stall", new(x.StallS*1000), 450)
		if (x.FirstIOS != nil) != stopped || (x.AllIOS != nil) != stopped {
			t.Errorf("a stall at %g ms gives a first I/O at %v", atMs, x.FirstIOS)
		}
	}
}

func TestTroubleLongAfterAnActionIsNotChargedToIt(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 300)), func(g *sim.Guest) {
		g.Stream().Rate = func(s float64) float64 { return sim.During(30, 40, 800, sim.During(200, 206, 0, 1000)(s))(s) }
	})
	sim.Act(t, run, "move", action.VMMigrate, 30, 32, 0, "vm-0")
	s := analyzed(t, run, status)
	x := impact(t, s.Results[0], "move", summary.Affected)
	near(t, "the dip", x.DipPercent, 20)
	near(t, "time to full rate", x.FullRateS, 10)
	near(t, "the action's stall", &x.StallS, 0)
	near(t, "the row's stall", s.Results[0].StallS, 6)
	if x.FirstIOS != nil || !slices.Contains(ids(s), "stall") {
		t.Errorf("first I/O at %v, and the findings %v", x.FirstIOS, ids(s))
	}
}

// vdbench has no histogram for a tick, one schedule for all its threads and directions, and one worst latency.
func TestVdbenchWaitsAreAddedToItsBuckets(t *testing.T) {
	for _, stalls := range [][][2]float64{nil, every(1, 12_000, 0, 8000), every(13, 1500, 2300, 800)} {
		step := sim.Step("s", 1, 0, 40)
		step.Run[0].Workload.Tool = "vdbench"
		var ops []operation
		s := analyze(t, sim.Plan(1, 1, step), func(g *sim.Guest) {
			ops = pacer{reads: 70, writes: 30, jobs: 8, random: true, serviceMs: 1, stalls: stalls, ticks: true}.play(g, 1)
			worst := map[int64]uint64{}
			for _, line := range g.Lines {
				worst[line.Interval.StartMs] = max(worst[line.Interval.StartMs], line.Interval.Latency.Top())
			}
			for _, line := range g.Lines {
				line.Interval.Latency, line.Interval.Copies, line.Interval.TickMaxNs = nil, nil, worst[line.Interval.StartMs]
			}
			for _, direction := range []string{record.Read, record.Write} {
				g.Work().Totals = append(g.Work().Totals, record.Total{Name: "job", Direction: direction, Ops: 1000, MaxNs: 2e6, Buckets: []record.Bucket{{HighNs: 2e6, Count: 1000}}})
			}
		})
		agrees(t, "vdbench", s.Results[0].Latency, ops)
		near(t, "the service time's p99", s.Results[0].Service.P99, 2)
	}
}

func TestAJobWhoseTurnIsOverWaitsForNothing(t *testing.T) {
	row := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 40)), func(g *sim.Guest) {
		w := g.Work()
		w.EndMs = 20_000
		pacer{reads: 200, serviceMs: 1}.play(g, 1)
		w.EndMs, w.Loads[0].ToMs = 40_000, 20_000
	}).Results[0]
	about(t, "the worst", row.Latency.Max, 1)
}

func TestAToolThatIsSlowToEndHasNotStalled(t *testing.T) {
	row := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 40)), func(g *sim.Guest) {
		pacer{reads: 200, serviceMs: 1}.play(g, 1)
		g.Work().EndMs, g.Lines[len(g.Lines)-1].Interval.EndMs = 43_000, 43_000
	}).Results[0]
	about(t, "the worst", row.Latency.Max, 1)
	near(t, "the stall", row.StallS, 0)
}

// The first operations find the queue empty, and are quick. All later ones wait equally long, and may make ticks late.
func TestAQueueThatStaysFullHasNotStalled(t *testing.T) {
	const depth = 24
	for ms, tickMs := range map[uint64]int64{250: 1000, 400: 1000, 780: 1000, 1050: 1250, 1500: 1000} {
		row := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 20)), func(g *sim.Guest) {
			s := *g.Stream()
			g.Stream().Rate = sim.Flat(0)
			for at := range 20_000 / tickMs {
				ns := cmp.Or(uint64(min(at, 1))*ms, 10) * 1e6
				iv := &record.Interval{Entry: g.Work().Name, Job: s.Job, Role: s.Role, Direction: s.Direction, StartMs: tickMs * at, EndMs: tickMs * (at + 1), Ops: depth * uint64(tickMs) / ms}
				iv.Bytes, iv.LatencySumNs, iv.LatencyMaxNs, iv.Latency = 4096*iv.Ops, float64(ns*iv.Ops), ns, &hist.Histogram{}
				iv.Latency.Add(ns, iv.Ops)
				g.Lines = append(g.Lines, record.Line{Interval: iv})
			}
		}).Results[0]
		near(t, fmt.Sprintf("the stall at a steady %d ms", ms), row.StallS, 0)
	}
}

// A light load's ticks are long, and tell only roughly when a stall began.
func TestTheStallThatAnActionCausedIsNoPartOfTheTimeBefore(t *testing.T) {
	for seed := range uint64(30) {
		run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 90)), func(g *sim.Guest) {
			pacer{writes: 1, disks: 2, depth: 2, random: true, serviceMs: 40, stalls: every(1, 30_100, 0, 22_000)}.play(g, seed)
		})
		sim.Act(t, run, "fail", action.NodePowerOff, 30, 31, 0, "vm-9")
		x := impact(t, analyzed(t, run, status).Results[0], "fail", summary.Others)
		if before, after := *x.Before.Latency.Max, *x.After.Latency.Max; before > 1000 || after < 15_000 {
			t.Errorf("seed %d: the worst latency is %.0f ms before, and %.0f ms after", seed, before, after)
		}
	}
}
