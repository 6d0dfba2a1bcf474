package cli

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/record"
	"hcilab/internal/run"
	"hcilab/internal/store"
	"hcilab/internal/workload/workloadtest"
)

func TestTargets(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	p := plan.Plan{Format: plan.Format, RunID: "pg-1", FleetID: "0a1b2c3d", Nodes: []string{"a", "b"}, Timeouts: plan.Timeouts{ArrivalS: 1, SilenceS: 1},
		Groups: map[string]plan.Group{"db": {Count: 3, Nodes: []int{0, 1}}},
		Steps:  []plan.Step{{Phase: "run", Run: []plan.Entry{{Name: "db", Group: "db", Active: 1, Workload: plan.Workload{Tool: "pgbench"}}}}}}
	put := func(key string, v any) { workloadtest.Must(t, store.PutJSON(t.Context(), store.Dir(folder), key, v)) }
	check := func(wantCode int, want, says string) {
		t.Helper()
		file := filepath.Join(t.TempDir(), "targets.json")
		var said bytes.Buffer
		code := Main(t.Context(), []string{"targets", folder, "--output", file}, &said, &said)
		var got []string
		if code == ExitOK {
			var groups []run.TargetGroup
			workloadtest.Must(t, json.Unmarshal([]byte(workloadtest.Read(t, file)), &groups))
			for _, g := range groups {
				got = append(got, strings.Join(append(g.Targets, g.Labels["vm"], g.Labels["node"], g.Labels["exporter"]), " "))
			}
		}
		if code != wantCode || strings.Join(got, ", ") != want || !strings.Contains(said.String(), says) {
			t.Errorf("exit code %d, targets %q, message %q", code, got, &said)
		}
	}
	put(record.PlanKey, p)
	check(ExitUsage, "", "set exporters = true")
	p.Exporters = true
	put(record.PlanKey, p)
	check(ExitUsage, "", "has joined yet")
	put(record.VMKey(record.FactsFolder, "db-0"), record.Facts{Addresses: []string{"192.0.2.1"}})
	put(record.VMKey(record.FactsFolder, "db-1"), record.Facts{Addresses: []string{"example.com/x", "2001:db8::1"}})
	check(ExitOK, "192.0.2.1:9464 db-0 a agent, 192.0.2.1:9100 db-0 a node, 192.0.2.1:9187 db-0 a postgres, "+
		"[2001:db8::1]:9464 db-1 b agent, [2001:db8::1]:9100 db-1 b node", "left out db-2")
	put(fleet.ForwardsKey, fleet.Forwards{"db-1": {9464: "127.0.0.1:1", 9100: "127.0.0.1:2"}})
	check(ExitOK, "127.0.0.1:1 db-1 b agent, 127.0.0.1:2 db-1 b node", "left out db-0, db-2")
}
