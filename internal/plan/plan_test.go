package plan

import (
	"strings"
	"testing"
)

const valid = `{"format": 1, "run_id": "r", "fleet_id": "0a1b2c3d", "nodes": ["a", "b", "c"], "timeouts": {"arrival_s": 1, "silence_s": 1},
	"groups": {"db_1": {"count": 3, "nodes": [2, 0]}},
	"steps": [{"phase": "p", "part": "read", "values": {"z": "1", "bs": "4k"}, "repeat": 2, "run": [{"name": "e", "group": "db_1", "active": 2}]}]}`

func TestNamesAndPlacement(t *testing.T) {
	p, err := Parse([]byte(valid))
	if err != nil {
		t.Fatal(err)
	}
	for _, instance := range []string{"db_1-2", "lab-0a1b2c3d-db_1-2"} {
		if vm, err := p.FindVM(instance); err != nil || vm != (VM{Name: "db_1-2", Group: "db_1", Index: 2, Node: "c"}) {
			t.Errorf("%s is %+v (%v)", instance, vm, err)
		}
	}
	if _, err := p.FindVM("lab-ffffffff-db_1-2"); err == nil {
		t.Error("another fleet's VM was accepted")
	}
	if got := p.Steps[0].Name(); got != "p/read[bs=4k,z=1]#2" {
		t.Errorf("the step is named %q", got)
	}
}

func TestParseIsStrict(t *testing.T) {
	for _, c := range [][3]string{
		{`"format": 1`, `"format": 99`, "format 99"},
		{`"repeat"`, `"duration_s": 1e308, "repeat"`, "limit of 30 years"},
		{`"repeat"`, `"rounds"`, `unknown field "rounds"`},
		{`"run_id": "r"`, `"run_id": "../r"`, "run_id"},
		{`[2, 0]`, `[3]`, "nodes that the plan lists"},
		{`"active": 2`, `"active": 4`, "does not have 4 VMs"},
	} {
		if _, err := Parse([]byte(strings.Replace(valid, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}
