package analysis_test

import (
	"encoding/json"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/analysis/expect"
	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/impacts"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/rows"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/window"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// busy is the windows of a paced load with a bound, two directions and an action.
func busy(t *testing.T, seconds float64, rate sim.Curve) (*record.Run, *window.Step) {
	t.Helper()
	step := sim.Step("s", 2, 5, seconds)
	step.Run[0].Expect = []plan.Expect{{Metric: "iops", Min: new(900.0)}}
	run, _ := sim.Run(t, sim.Plan(2, 2, step), func(g *sim.Guest) {
		w := g.Work()
		g.Stream().Rate, g.Stream().LatencyMs, w.Loads[0].Uniform = rate, sim.Flat(0.5), true
		w.Streams = append(w.Streams, w.Streams[0])
		w.Streams[1].Direction = record.Write
		w.Paces = []record.Pace{{Job: "job", Role: "data", HoldsTicks: true, Copies: []record.Copy{{Workers: 4, Depth: 1, Rates: []record.Rate{{Ops: 2000}}}}}}
	})
	sim.Act(t, run, "move", action.VMMigrate, 20, 22, 0, "vm-0")
	windows, err := window.Find(t.Context(), run, window.Begun{StartedAt: sim.Start, Over: true}, nil, 10)
	if err != nil {
		t.Fatal(err)
	}
	return run, windows
}

func read(t *testing.T, run *record.Run, windows *window.Step) []*measure.Load {
	t.Helper()
	sums, err := measure.Read(t.Context(), run, windows)
	if err != nil {
		t.Fatal(err)
	}
	return sums.Results()
}

func TestAStageLeavesWhatItIsGivenAsItWas(t *testing.T) {
	run, windows := busy(t, 40, sim.During(21, 25, 0, 1000))
	rest := func(loads []*measure.Load) string {
		fleet := findings.Fleet{Plan: run.Plan}
		results, _ := rows.Of(loads, impacts.Of(loads, 2), nil, rows.Room{VMs: 10, HeatLines: 8})
		found := findings.List(&findings.Run{Fleet: fleet}, findings.OfStep(fleet, loads, results, nil))
		text, err := json.Marshal([]any{results, expect.OfEachVM(loads), found})
		if err != nil || len(results[0].Impacts) != 2 || len(found) == 0 {
			t.Fatalf("%v: %s", err, text)
		}
		return string(text)
	}
	loads := read(t, run, windows)
	want := rest(loads)
	if got := rest(loads); got != want {
		t.Errorf("the same sums gave\n%s\nand then\n%s", want, got)
	}
	if got := rest(read(t, run, windows)); got != want {
		t.Errorf("the same windows gave\n%s\nand then\n%s", want, got)
	}
}

func TestALineIsMeasuredWithoutAllocating(t *testing.T) {
	// beyondDecoding gives the allocations that measuring adds to those of reading the lines, and how many lines there were.
	beyondDecoding := func(seconds float64) (allocations, lines float64) {
		run, windows := busy(t, seconds, sim.Flat(1000))
		decoding := testing.AllocsPerRun(1, func() {
			lines = 0
			for _, vm := range windows.VMs {
				attempts, err := window.Attempts(t.Context(), run, 0, vm.Name)
				if err != nil || run.Lines(t.Context(), attempts[0], func(record.Line) { lines++ }) != nil {
					t.Fatal("the series cannot be read")
				}
			}
		})
		return testing.AllocsPerRun(1, func() { read(t, run, windows) }) - decoding, lines
	}
	few, short := beyondDecoding(60)
	many, long := beyondDecoding(900)
	if each := (many - few) / (long - short); each > 0.1 {
		t.Errorf("%.2f allocations for each line", each)
	}
	t.Log(many, few, long, short)
}
