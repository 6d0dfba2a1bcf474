package analysis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/action"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// unpinned has vm-0 on node-0 and vm-1 on node-1, for two steps. The second begins at 305 s.
func unpinned() *plan.Plan {
	p := sim.Plan(2, 2, sim.Step("a", 2, 0, 300), sim.Step("b", 2, 0, 300))
	g := p.Groups["vm"]
	g.Unpinned = true
	p.Groups["vm"] = g
	return p
}

// sighted records vm-1's node at each time.
func sighted(t *testing.T, run *record.Run, nodes map[float64]string) {
	for at, node := range nodes {
		sim.Put(t, run, record.TimedKey(record.PlacementFolder, sim.At(at)), record.Placement{At: sim.At(at), Nodes: map[string]string{"vm-0": "node-0", "vm-1": node}})
	}
}

func nodesOf(s *summary.Summary) string {
	var rows []string
	for _, row := range s.Results {
		var nodes []string
		for _, n := range row.ByNode {
			nodes = append(nodes, fmt.Sprint(n.Node, ": ", n.VMs))
		}
		rows = append(rows, strings.Join(nodes, ", "))
	}
	return strings.Join(rows, "; ")
}

func rebootInFirstStep(lastMs, backMs int64) func(*sim.Guest) {
	return func(g *sim.Guest) {
		if g.VM.Index == 1 && g.Step.Phase == "a" {
			g.Reboot(lastMs, backMs)
		}
	}
}

func TestANodeGetsNoWorkThatAVMMayHaveDoneElsewhere(t *testing.T) {
	const home, both = "node-0: 1, node-1: 1", "node-0: 1, node-1 → node-0: 1"
	for name, c := range map[string]struct {
		seen  map[float64]string
		nodes string
		moves int
	}{
		"put in place before the answer": {map[float64]string{-60: "node-0", -10: "node-1"}, home + "; " + home, 0},
		"and seen only after the start":  {map[float64]string{-60: "node-0", 1: "node-1"}, home + "; " + home, 0},
		"never put in place":             {map[float64]string{-60: "node-0"}, "node-0: 2; node-0: 2", 1},
		"moved in the first step":        {map[float64]string{-60: "node-1", 100: "node-0"}, both + "; node-0: 2", 1},
		"moved in either":                {map[float64]string{-60: "node-1", 330: "node-0"}, both + "; " + both, 1},
		"moved in the second":            {map[float64]string{-60: "node-1", 500: "node-0"}, home + "; " + both, 1},
	} {
		run, status := sim.Run(t, unpinned(), nil)
		sim.Put(t, run, record.AnswerKey(0), record.Call{At: sim.At(-2)})
		sighted(t, run, c.seen)
		s := analyzed(t, run, status)
		if nodesOf(s) != c.nodes || len(s.Moves) != c.moves || slices.Contains(ids(s), "moved-by-platform") != (c.moves > 0) {
			t.Errorf("%s: nodes %q, moves %+v, findings %v", name, nodesOf(s), s.Moves, ids(s))
		}
	}
}

func TestARestartByHAIsNoPowerOnsDoing(t *testing.T) {
	for name, c := range map[string]struct {
		nodeOnAt, vmOnAt float64
		backOn           string
		booted           string
	}{
		"long before the node returns": {200, 210, "node-0", "fail 79.5"},
		"while the node returns":       {90, 210, "node-0", "fail 79.5"},
		"perhaps at the request":       {90, 100, "node-0", ""},
		"at the request, without HA":   {90, 100, "node-1", "boot 9.5"},
	} {
		run, status := sim.Run(t, unpinned(), rebootInFirstStep(30_000, 110_000))
		sim.Act(t, run, "fail", action.NodePowerOff, 30, 31, 0, "vm-1")
		sim.Act(t, run, "return", action.NodePowerOn, c.nodeOnAt, c.nodeOnAt+1, 0, "vm-1")
		sim.Act(t, run, "boot", action.VMPowerOn, c.vmOnAt, c.vmOnAt+1, 0, "vm-1")
		sighted(t, run, map[float64]string{-5: "node-1", 150: c.backOn})
		s, booted := analyzed(t, run, status), ""
		for _, a := range s.Steps[0].Actions {
			if a.BootS != nil {
				booted += fmt.Sprint(a.Name, " ", *a.BootS)
			}
		}
		if booted != c.booted || slices.Contains(ids(s), "failed-over") != (c.backOn == "node-0") || len(s.Critical()) > 0 || slices.Contains(ids(s), "moved-by-platform") {
			t.Errorf("%s: booted %q, findings %v", name, booted, ids(s))
		}
	}
}

func TestAFailoverThatNoActionCausedFailsTheRun(t *testing.T) {
	run, status := sim.Run(t, unpinned(), rebootInFirstStep(30_000, 110_000))
	sighted(t, run, map[float64]string{-5: "node-1", 150: "node-0"})
	s := analyzed(t, run, status)
	if critical := s.Critical(); len(critical) != 1 || !strings.Contains(critical[0].Seen, "vm-1 also went from node-1 to node-0, as when HA restarts") {
		t.Errorf("%+v", s.Findings)
	}
}
