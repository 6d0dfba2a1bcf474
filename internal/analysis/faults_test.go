package analysis_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/action"
	"hcilab/internal/analysis"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func analyzed(t *testing.T, run *record.Run, status *record.Status) *summary.Summary {
	t.Helper()
	s, err := analysis.Analyze(t.Context(), run, status)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func impact(t *testing.T, row summary.Row, action, side string) summary.Impact {
	t.Helper()
	i := slices.IndexFunc(row.Impacts, func(x summary.Impact) bool { return x.Action == action && x.Side == side })
	if i < 0 {
		t.Fatalf("no impact of %s on the %s", action, side)
	}
	return row.Impacts[i]
}

func ids(s *summary.Summary) (all []string) {
	for _, f := range s.Findings {
		all = append(all, f.ID)
	}
	return all
}

func TestANodeFailure(t *testing.T) {
	run, status := sim.NodeFailure(t)
	s := analyzed(t, run, status)
	row := s.Results[0]
	if len(s.Findings) > 0 || row.Partial || *row.Window != (summary.Window{FromS: 10, ToS: 240}) || !s.WarmFleet {
		t.Errorf("findings %+v, partial %v, window %v", s.Findings, row.Partial, row.Window)
	}
	survivors, victims := 2*(230_000-5000-24*400), 2*(47_000+90_000)+(20+15)*500
	if row.Ops != uint64(survivors+victims) {
		t.Errorf("%d operations, want %d: those recorded, each once", row.Ops, survivors+victims)
	}
	if want := float64(survivors+victims+2*3000) / 230; math.Abs(*row.IOPS-want) > 0.01 {
		t.Errorf("%g IOPS, want %g: the three lost seconds are no stall", *row.IOPS, want)
	}
	if rate := row.Timeline.Rate; rate[56] != 4000 || !math.IsNaN(rate[58]) || rate[63] != 0 || rate[100] != 2000 {
		t.Errorf("the timeline has %v", rate[55:101])
	}

	cut := impact(t, row, "cut", summary.Affected)
	near(t, "their stall", &cut.StallS, 75)
	near(t, "their dip", cut.DipPercent, 100)
	near(t, "their rate before", cut.Before.IOPS, 2000)
	near(t, "their rate while down", cut.After.IOPS, 0)
	restore := impact(t, row, "restore", summary.Affected)
	near(t, "first I/O", restore.FirstIOS, 60)
	near(t, "all I/O", restore.AllIOS, 65)
	near(t, "full rate", restore.FullRateS, 80)
	near(t, "a stall of the restore's own", &restore.StallS, 0)
	others := impact(t, row, "cut", summary.Others)
	near(t, "the survivors' stall", &others.StallS, 5)
	near(t, "their first I/O", others.FirstIOS, 6)
	near(t, "their full rate", others.FullRateS, 30)
	near(t, "their dip after the restore", impact(t, row, "restore", summary.Others).DipPercent, 40)

	action := s.Steps[0].Actions[1]
	near(t, "cluster ready", action.ReadyS, 45)
	near(t, "boot", action.BootS, 64.5)
	if v := s.Results[1].Verified; v.VMs != 2 || v.VMsAfterReboot != 1 || v.Blocks != 2000 || v.UncheckedWrites != 40 || v.UncheckedS != 0.8 {
		t.Errorf("verified %+v", v)
	}
	cpu := s.Steps[0].Platform[0]
	near(t, "the busiest node's CPU, with a repeated sample once", cpu.Highest, (4*70+7*40)/11.0)
	if cpu.Metric != record.NodeCPU || cpu.HighestOf != "node-0" || !math.IsNaN(cpu.Series["node-1"][90]) || cpu.Series["node-0"][90] != 70 {
		t.Errorf("%+v", cpu)
	}
}

func TestAVMThatIsBackAfterTheStepWasDownToItsEnd(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("s", 2, 0, 40)), func(g *sim.Guest) {
		if g.VM.Index == 1 {
			g.Reboot(20_000, 90_000)
		}
	})
	sim.Act(t, run, "off", action.VMPowerOff, 20, 21, 0, "vm-1")
	sim.Act(t, run, "on", action.VMPowerOn, 30, 31, 0, "vm-1")
	s := analyzed(t, run, status)
	row := s.Results[0]
	near(t, "iops", row.IOPS, 1500)
	off, others := impact(t, row, "off", summary.Affected), impact(t, row, "off", summary.Others)
	near(t, "stall", &off.StallS, 20)
	unknown(t, "first I/O", off.FirstIOS)
	unknown(t, "full rate", off.FullRateS)
	near(t, "the other's dip", others.DipPercent, 0)
	near(t, "the other's time to full rate", others.FullRateS, 0)
	near(t, "boot", s.Steps[0].Actions[1].BootS, 59.5)
	if row.Partial || len(s.Findings) > 0 {
		t.Errorf("partial %v, findings %+v", row.Partial, s.Findings)
	}
}

func TestWorkThatStartsOverIsCountedOnce(t *testing.T) {
	s := analyze(t, sim.Plan(1, 1, sim.Step("s", 1, 0, 0)), func(g *sim.Guest) { g.Reboot(6000, 30_000) })
	if row := s.Results[0]; row.Ops != 10_000 || row.Partial || row.Timeline.Rate[2] != 1000 || !slices.Contains(ids(s), "unplanned-reboot") {
		t.Errorf("%d operations, partial %v, findings %v", row.Ops, row.Partial, ids(s))
	}
	near(t, "time to finish", s.Results[0].FinishS, 40)
}

func TestEachOfSeveralActionsHasItsOwnImpact(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 120)), func(g *sim.Guest) {
		g.Stream().Rate = func(s float64) float64 { return sim.During(33, 36, 0, sim.During(72, 120, 700, 1000)(s))(s) }
	})
	sim.Act(t, run, "there", action.VMMigrate, 30, 37, 0, "vm-0")
	sim.Act(t, run, "back", action.VMMigrate, 70, 75, 0, "vm-0")
	for at, node := range map[float64]string{-5: "node-0", 37: "node-1", 75: "node-0"} {
		sim.Put(t, run, record.TimedKey(record.PlacementFolder, sim.At(at)), record.Placement{At: sim.At(at), Nodes: map[string]string{"vm-0": node}})
	}
	s := analyzed(t, run, status)
	there, back := impact(t, s.Results[0], "there", summary.Affected), impact(t, s.Results[0], "back", summary.Affected)
	near(t, "the first stall", &there.StallS, 3)
	near(t, "the first recovery", there.FullRateS, 6)
	near(t, "the second stall", &back.StallS, 0)
	near(t, "the second dip", back.DipPercent, 30)
	unknown(t, "the second recovery", back.FullRateS)
	if len(s.Moves) != 2 || !s.Moves[0].Planned || len(s.Findings) > 0 {
		t.Errorf("moves %+v, findings %+v", s.Moves, s.Findings)
	}
}

func TestFiguresGoByTheNodeThatAVMReallyRanOn(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("s", 2, 0, 5)), nil)
	sim.Put(t, run, record.TimedKey(record.PlacementFolder, sim.At(1)), record.Placement{At: sim.At(1), Nodes: map[string]string{"vm-0": "node-0", "vm-1": "node-0"}})
	s := analyzed(t, run, status)
	if nodes := s.Results[0].ByNode; len(nodes) != 1 || nodes[0].VMs != 2 || !slices.Equal(ids(s), []string{"misplaced-vm"}) {
		t.Errorf("nodes %+v, findings %+v", nodes, s.Findings)
	}
}

func TestASkippedPrefillIsNotTimed(t *testing.T) {
	for skipped, seconds := range map[int]*float64{1: new(10.0), 2: nil} {
		s := analyze(t, sim.Plan(2, 1, plan.Step{Phase: "fill", Prefill: &plan.Prefill{Groups: []string{"vm"}}}), func(g *sim.Guest) {
			if w := g.Work(); g.VM.Index < skipped {
				w.Skipped, w.EndMs = true, 0
			}
		})
		if p := s.Steps[0].Prefill; p.VMsSkipped != skipped || p.VMs != 2-skipped || (p.Seconds == nil) != (seconds == nil) || len(s.Findings) > 0 {
			t.Errorf("%+v, findings %+v", p, s.Findings)
		}
	}
}

func TestAStepOfActionsAlone(t *testing.T) {
	p := sim.Plan(2, 1, plan.Step{Phase: "scrub", Actions: []plan.Action{{Name: "scrub", Do: action.Scrub, Group: "vm", Active: 2}, {Name: "later", Do: action.Hook}}})
	run, status := sim.Run(t, p, nil)
	for i, vm := range []string{"vm-0", "vm-1"} {
		sim.Put(t, run, record.OutcomeKey(0, "scrub", vm), record.Act{By: vm, Due: sim.At(0), Began: sim.At(1 + float64(i)), Ended: sim.At(9 - float64(i))})
	}
	step := analyzed(t, run, status).Steps[0]
	near(t, "began", step.Actions[0].BeganS, 1)
	near(t, "ended", step.Actions[0].EndedS, 9)
	near(t, "the step's length", &step.Seconds, 9)
	unknown(t, "an action that never began", step.Actions[1].BeganS)
}

func TestAnActionThatEndedAndNeverBeganIsRefused(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 1, plan.Step{Phase: "p", Actions: []plan.Action{{Name: "pull", Do: action.Hook}}}), nil)
	sim.Put(t, run, record.OutcomeKey(0, "pull", record.ByOperator), record.Act{By: record.ByOperator, Ended: sim.At(9), Ready: sim.At(10)})
	if _, err := analysis.Analyze(t.Context(), run, status); err == nil || !strings.Contains(err.Error(), "actions/000/pull/") {
		t.Errorf("got %v", err)
	}
}

// A starved guest records its tool's ticks late. Its disks' counters tell that from a stall.
func TestARecordThatLaggedBeforeAPowerCutIsNoStall(t *testing.T) {
	for working, want := range map[bool]float64{true: 1000 * 90.0 / 100, false: 1000 * 70.0 / 100} {
		step := sim.Step("s", 1, 0, 100)
		step.Run = append(step.Run, sim.Entry("log", 1))
		run, status := sim.Run(t, sim.Plan(1, 1, step), func(g *sim.Guest) {
			g.Works[1].Streams[0].Role = "log"
			g.Reboot(30_000, 40_000)
			if g.Work().EndMs = 10_000; working {
				g.Background = []sim.Stream{*g.Stream()}
			}
		})
		sim.Act(t, run, "off", action.VMPowerOff, 30, 31, 0, "vm-0")
		s := analyzed(t, run, status)
		near(t, "iops", s.Results[0].IOPS, want)
		if slices.Contains(ids(s), "stall") == working {
			t.Errorf("with the disks at work: %v, the findings are %v", working, ids(s))
		}
	}
}

func TestAnActionInWarmupLeavesATimeBeforeTheNext(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("s", 1, 15, 100)), func(g *sim.Guest) { g.Stream().Rate = sim.During(50, 60, 600, 1000) })
	sim.Act(t, run, "night", action.VMPowerOff, 5, 6, 0, "vm-1")
	sim.Act(t, run, "morning", action.VMPowerOn, 45, 46, 0, "vm-1")
	row := analyzed(t, run, status).Results[0]
	x := impact(t, row, "morning", summary.Others)
	near(t, "dip", x.DipPercent, 40)
	if len(row.Impacts) != 1 || x.Before.Window != (summary.Window{FromS: 15, ToS: 45}) {
		t.Errorf("%+v", row.Impacts)
	}
}

func TestLeavingMaintenanceAffectsTheVMsThatComeBack(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("s", 2, 0, 100)), nil)
	sim.Act(t, run, "empty", action.NodeEnterMaintenance, 20, 25, 0, "vm-0")
	sim.Act(t, run, "return", action.NodeExitMaintenance, 50, 55, 0)
	sim.Put(t, run, record.OutcomeKey(0, "return", record.ByOperator), record.Act{
		Name: "return", Do: action.NodeExitMaintenance, By: record.ByOperator, Nodes: []string{"node-0"}, Due: sim.At(50), Began: sim.At(50), Ended: sim.At(55),
	})
	for at, node := range map[float64]string{-5: "node-0", 25: "node-1", 55.1: "node-0"} {
		sim.Put(t, run, record.TimedKey(record.PlacementFolder, sim.At(at)), record.Placement{At: sim.At(at), Nodes: map[string]string{"vm-0": node}})
	}
	if got := analyzed(t, run, status).Steps[0].Actions[1].VMs; !slices.Equal(got, []string{"vm-0"}) {
		t.Errorf("it was done to %v", got)
	}
}

func TestALoneWeakSecondLongAfterIsNotTheRecovery(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 300)), func(g *sim.Guest) {
		g.Stream().Rate = func(s float64) float64 { return sim.During(30, 40, 850, sim.During(200, 201, 800, 1000)(s))(s) }
	})
	sim.Act(t, run, "move", action.VMMigrate, 30, 32, 0, "vm-0")
	near(t, "time to full rate", impact(t, analyzed(t, run, status).Results[0], "move", summary.Affected).FullRateS, 10)
}

func TestPoweringOnAGroupAffectsOnlyTheVMsThatWereOff(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(2, 2, sim.Step("a", 2, 0, 300)), rebootInFirstStep(30_000, 110_000))
	sim.Act(t, run, "fail", action.NodePowerOff, 30, 31, 0, "vm-1")
	sim.Act(t, run, "boot", action.VMPowerOn, 100, 101, 0, "vm-0", "vm-1")
	s := analyzed(t, run, status)
	boot := s.Steps[0].Actions[1]
	near(t, "the time to boot", boot.BootS, 9.5)
	if !slices.Equal(boot.VMs, []string{"vm-1"}) || impact(t, s.Results[0], "boot", summary.Others).VMs != 1 {
		t.Errorf("it was done to %v", boot.VMs)
	}
}

// As on Ceph, where a rebuild brings a second stall soon after the first.
func TestCatchingUpDoesNotMakeUpForALaterStall(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 200)), func(g *sim.Guest) {
		g.Stream().Rate = func(s float64) float64 {
			second := sim.During(65, 75, 0, sim.During(75, 77, 6000, 1000)(s))(s)
			return sim.During(30, 54, 0, sim.During(54, 58, 7000, second)(s))(s)
		}
	})
	sim.Act(t, run, "fail", action.NodePowerOff, 30, 31, 0, "vm-0")
	near(t, "time to full rate", impact(t, analyzed(t, run, status).Results[0], "fail", summary.Affected).FullRateS, 45)
}

// At 50 random arrivals a second, one second in four is a tenth short.
func TestRandomArrivalsAreNoDip(t *testing.T) {
	fullRate := func(seed uint64, dip sim.Curve) float64 {
		arrivals, counts := distuv.Poisson{Lambda: 50, Src: rand.NewPCG(seed, 1)}, make([]float64, 150)
		for i := range counts {
			counts[i] = arrivals.Rand()
		}
		run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 150)), func(g *sim.Guest) {
			g.Stream().Rate = func(s float64) float64 { return counts[min(int(s), 149)] * dip(s) }
		})
		sim.Act(t, run, "move", action.VMMigrate, 30, 31, 0, "vm-0")
		return summary.Value(impact(t, analyzed(t, run, status).Results[0], "move", summary.Affected).FullRateS)
	}
	for seed := range uint64(20) {
		if got := fullRate(seed, sim.Flat(1)); got != 0 {
			t.Errorf("seed %d: with no dip, the full rate is back after %g s", seed, got)
		}
		if got := fullRate(seed, sim.During(30, 50, 0.5, 1)); !(got >= 19) {
			t.Errorf("seed %d: after 20 s at half the rate, it is back after %g s", seed, got)
		}
	}
}

// Ticks that straddle seconds can make a light load look even for a while.
func TestALoadThatSaysItsArrivalsAreRandomIsBelieved(t *testing.T) {
	fullRate := func(job string) *float64 {
		run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 60)), func(g *sim.Guest) {
			g.Stream().Rate = sim.During(0, 20, 6, 5)
			g.Works[0].AsRun = map[string]string{"log.fio": job}
		})
		sim.Act(t, run, "move", action.VMMigrate, 20, 21, 0, "vm-0")
		return impact(t, analyzed(t, run, status).Results[0], "move", summary.Affected).FullRateS
	}
	near(t, "time to full rate", fullRate("rate_process=poisson"), 0)
	unknown(t, "that of an even pace", fullRate("rate_process=linear"))
}

func TestAnActionWithNoDipIsNotChargedWithThatOfTheReturn(t *testing.T) {
	run, status := sim.Run(t, sim.Plan(1, 2, sim.Step("s", 1, 0, 120)), func(g *sim.Guest) {
		g.Stream().Rate = sim.During(42, 62, 500, 1000)
	})
	sim.Act(t, run, "empty", action.NodeEnterMaintenance, 30, 36, 0, "vm-0")
	sim.Act(t, run, "return", action.NodeExitMaintenance, 42, 50, 0, "vm-0")
	row := analyzed(t, run, status).Results[0]
	near(t, "time to full rate after emptying", impact(t, row, "empty", summary.Affected).FullRateS, 0)
	near(t, "time to full rate after the return", impact(t, row, "return", summary.Affected).FullRateS, 20)
}
