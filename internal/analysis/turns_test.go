package analysis_test

import (
	"testing"

	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// inTurns has a job write from 0 to 4 s and another read from later until the end, each at 400 IOPS. A record of the release has only their lengths.
func inTurns(later float64, timed bool) func(*sim.Guest) {
	return func(g *sim.Guest) {
		w := g.Work()
		w.EndMs = int64(later+4) * 1000
		w.Loads = []record.Load{
			{Job: "early", Role: "data", Writes: true, Paced: true, RateOps: 400},
			{Job: "late", Role: "data", Reads: true, Paced: true, RateOps: 400, Stage: 1},
		}
		if timed {
			w.Loads[0].ToMs, w.Loads[1].FromMs, w.Loads[1].ToMs = 4000, int64(later)*1000, w.EndMs
		}
		w.Totals = []record.Total{{Name: "early", Seconds: 4}, {Name: "late", Seconds: 4}}
		w.Streams = []sim.Stream{
			{Job: "early", Role: "data", Direction: record.Write, Rate: sim.During(0, 4, 400, 0), LatencyMs: sim.Flat(1)},
			{Job: "late", Role: "data", Direction: record.Read, Rate: sim.During(later, later+4, 400, 0), LatencyMs: sim.Flat(1)},
		}
		w.Tool = "ticking" // fio goes on ticking while no job runs
	}
}

func TestABoundHoldsAJobToItsOwnTurn(t *testing.T) {
	for _, later := range []float64{4, 10} {
		step := sim.Step("s", 1, 0, 0)
		step.Run[0].Expect = []plan.Expect{
			{Metric: "iops", Min: new(390.0), Direction: record.Read}, {Metric: "write_iops", Min: new(390.0)}, {Metric: "iops", Min: new(390.0)},
			{Metric: "iops", Min: new(410.0), Direction: record.Read}, {Metric: "iops", Max: new(300.0), Direction: record.Read},
		}
		for i, x := range analyze(t, sim.Plan(1, 1, step), inTurns(later, true)).Expectations {
			if want := map[bool]string{true: summary.Met, false: summary.Missed}[i < 3]; x.Verdict != want {
				t.Errorf("with the second turn at %v s, %s: %s", later, x.Text, x.Detail)
			}
		}
	}
}

func TestABreakBetweenTurnsIsNoStall(t *testing.T) {
	for _, timed := range []bool{true, false} {
		s := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 0)), func(g *sim.Guest) {
			inTurns(10, timed)(g)
			// The first job's last operation is told of a tick late.
			g.Lines = []record.Line{{Interval: &record.Interval{Entry: "load", Job: "early", Role: "data", Direction: record.Write, StartMs: 4100, EndMs: 5100, Ops: 1}}}
			if !timed {
				g.Work().Tool = "fio"
			}
		})
		row := s.Results[0]
		near(t, "the first job", row.ByJob["early"].IOPS, 400)
		near(t, "the second job", row.ByJob["late"].IOPS, 400)
		if *row.StallS != 0 {
			t.Errorf("a stall of %v s", *row.StallS)
		}
		for _, f := range s.Findings {
			if f.ID == "rate-missed" {
				t.Errorf("%+v", f)
			}
		}
	}
}

func TestAStallWithinATurnStillCounts(t *testing.T) {
	row := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 0)), func(g *sim.Guest) {
		inTurns(10, true)(g)
		g.Work().Streams[1].Rate = sim.During(13, 14, 400, 0)
	}).Results[0]
	near(t, "the stall", row.StallS, 3)
	near(t, "the second job", row.ByJob["late"].IOPS, 100)
}
