package planner

import (
	"encoding/json"
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/plan"
)

var ablePlatform = object{"name": "able", "features": []string{
	"lsi-controller", plan.ClusterReady, action.VMPowerOff, action.VMPowerOn, action.VMMigrate, action.VMSnapshot,
	action.NodeEnterMaintenance, action.NodeExitMaintenance, action.NodePowerOff, action.NodePowerOn,
}}

func willingOperator(nodeCount int) object {
	return object{"present": true, "allow_node_actions": true, "hooks": []string{"disturb", "pause"}, "powered_nodes": nodes(nodeCount)}
}

var allowed = object{"platform": ablePlatform, "operator": willingOperator(4)}

func acting(actions string) string { return phase("duration: 1h, actions: [" + actions + "]") }

func badAction(want, actions string, sections ...string) refusal {
	return refusal{blueprint(append(sections, acting(actions))...), allowed, "blueprint.yaml: phases[p].actions" + want}
}

func forbidden(want, action string, platform, operator object) refusal {
	return refusal{blueprint(acting(action)), object{"platform": platform, "operator": operator}, "blueprint.yaml: phases[p].actions[0]" + want}
}

const (
	verifyTools = "workloads: {w: {tool: fio, file: w.fio}, v: {tool: verify}, put: {tool: verify, mode: write_pattern}, get: {tool: verify, mode: read_pattern}}"
	putPattern  = "{name: put, run: [{group: vms, workload: put}]}"
	getPattern  = "{name: get, run: [{group: vms, workload: get}]}"
	mirrored    = "groups: {vms: {disks: {data: {count: 2, size: 1G, raid: raid1}}}}"
)

var faultRefusals = []refusal{
	badAction("[0].do: \"vm_poweroff\" is not allowed. Did you mean \"vm_power_off\"?", "{do: vm_poweroff}"),
	badAction("[0]: needs either `do` or `chain`.", "{at: 1m}"),
	badAction("[0].group: cannot stand beside `chain`.", "{group: vms, chain: [{do: drop_caches}]}"),
	badAction("[0].group: is missing, and vm_snapshot needs it.", "{do: vm_snapshot}"),
	badAction("[0].to: means nothing to vm_snapshot.", "{do: vm_snapshot, group: vms, to: 1}"),
	badAction("[0].delay: counts from the action named in `after`.", "{do: drop_caches, group: vms, delay: 1m}"),
	badAction("[0].after: no action before it in this step is named \"b\".", "{do: drop_caches, group: vms, after: b}, {name: b, do: drop_caches, group: vms}"),
	badAction("[1]: another action of this step is also named \"drop_caches\".", "{do: drop_caches, group: vms}, {do: drop_caches, group: vms}"),
	badAction("[0]: vm_snapshot.3 is due at 3600s, and the step ends at 3600s.", "{do: vm_snapshot, group: vms, at: 20m, every: 20m, repeat: 3}"),
	badAction("[0]: there is no node 4:", "{do: vm_migrate, group: vms, to: 4}"),
	badAction("[0]: member_fail needs a RAID with redundancy, and the role data has none.", "{do: member_fail, group: vms}"),
	badAction("[0].member: there is no disk 2: the role data has 2", "{do: member_fail, group: vms, member: 2}", mirrored),
	badAction("[0].hook: no command has the name \"disturbe\". Map it in the module's `hooks`. Did you mean \"disturb\"?", "{do: hook, hook: disturbe}"),
	badAction("[0]: the step must bring back all that vm_power_off takes away. Add a vm_power_on for the same VMs after it.",
		"{do: vm_power_off, group: vms}, {do: vm_power_on, group: vms, active: 3, after: vm_power_off}"),
	badAction("[0]: the step must bring back all that node_power_off takes away.", "{do: node_power_off, at: 2m}, {do: node_power_on, at: 1m}"),
	badAction("[0].chain[0]: the step must bring back all that node_enter_maintenance takes away.",
		"{nodes: [0, 1], chain: [{do: node_enter_maintenance}, {do: node_exit_maintenance, nodes: [1]}]}"),
	forbidden(": the platform \"plain\" lacks vm_migrate.", "{do: vm_migrate, group: vms}", object{"name": "plain"}, willingOperator(4)),
	forbidden(": vm_migrate is carried out by hcilab, which must stay running. Set `wait = true`", "{do: vm_migrate, group: vms}", ablePlatform, object{}),
	forbidden(": node_power_on affects every VM on a node, this run's or not. If that is safe here, set `allow_node_actions = true`",
		"{do: node_power_on}", ablePlatform, object{"present": true}),
	forbidden(": nothing can switch the power of node-3.", "{do: node_power_on}", ablePlatform, willingOperator(3)),
	bad("phases: they expand to 999999 actions, and the limit is 1000.", acting("{do: drop_caches, group: vms, repeat: 999999}")),
	bad("phases[p].run[0]: verify needs raw disks", mirrored, tool("tool: verify")),
	bad("phases[p].run[1]: the load w also uses the role data", verifyTools, entry("at: 0s}, {group: vms, workload: v")),
	bad("phases[get]: read_pattern has nothing to read on vms.", verifyTools, "phases: ["+getPattern+"]"),
	bad("phases[get]: read_pattern would not find the pattern on vms: it is overwritten in phases[fill].",
		verifyTools, "phases: ["+putPattern+", {name: fill, prefill: [vms]}, "+getPattern+"]"),
}

var manyActions = blueprint("groups: {vms: {nodes: [0], per_node: 2, disks: {data: {count: 2, size: 1G, raid: raid1}}}, other: {nodes: [2]}, still: {nodes: [3]}}", acting(`
  {name: outage, at: 1m, repeat: 2, pause: 5m, chain: [
    {name: cut, do: node_power_off, nodes: [1]},
    {name: restore, do: node_power_on, nodes: [1], delay: 10s, wait_for: cluster_ready}]},
  {name: roll, after: outage, delay: 30s, nodes: [2, 1], each_node: true, chain: [
    {name: out, do: node_enter_maintenance, timeout: 90s},
    {name: in, do: node_exit_maintenance}]},
  {do: vm_snapshot, group: vms, active: 1, at: 10m, every: 15m, repeat: 2},
  {do: vm_migrate, group: vms, to: 0, after: cut.1, delay: 1s, repeat: 2, pause: 2s},
  {do: member_fail, group: vms, member: 1}`))

var patternCheck = blueprint(verifyTools, "phases: ["+putPattern+", {name: pause, actions: [{do: hook, hook: disturb}]}, "+getPattern+"]")

func TestActions(t *testing.T) {
	calls := map[string]call{"all": {manyActions, allowed}, "pattern": {patternCheck, allowed}}
	var want []plan.Action
	if err := json.Unmarshal([]byte(`[
		{"name": "cut.1", "do": "node_power_off", "at_s": 60, "nodes": [1], "timeout_s": 300},
		{"name": "restore.1", "do": "node_power_on", "after": "cut.1", "delay_s": 10, "nodes": [1], "wait_for": "cluster_ready", "timeout_s": 3600},
		{"name": "cut.2", "do": "node_power_off", "after": "restore.1", "delay_s": 300, "nodes": [1], "timeout_s": 300},
		{"name": "restore.2", "do": "node_power_on", "after": "cut.2", "delay_s": 10, "nodes": [1], "wait_for": "cluster_ready", "timeout_s": 3600},
		{"name": "out.node2", "do": "node_enter_maintenance", "after": "restore.2", "delay_s": 30, "nodes": [2], "timeout_s": 90},
		{"name": "in.node2", "do": "node_exit_maintenance", "after": "out.node2", "nodes": [2], "timeout_s": 1800},
		{"name": "out.node1", "do": "node_enter_maintenance", "after": "in.node2", "nodes": [1], "timeout_s": 90},
		{"name": "in.node1", "do": "node_exit_maintenance", "after": "out.node1", "nodes": [1], "timeout_s": 1800},
		{"name": "vm_snapshot.1", "do": "vm_snapshot", "at_s": 600, "group": "vms", "active": 1, "timeout_s": 1200},
		{"name": "vm_snapshot.2", "do": "vm_snapshot", "at_s": 1500, "group": "vms", "active": 1, "timeout_s": 1200},
		{"name": "vm_migrate.1", "do": "vm_migrate", "after": "cut.1", "delay_s": 1, "group": "vms", "active": 2, "to": 0, "timeout_s": 1800},
		{"name": "vm_migrate.2", "do": "vm_migrate", "after": "vm_migrate.1", "delay_s": 2, "group": "vms", "active": 2, "to": 0, "timeout_s": 1800},
		{"name": "member_fail", "do": "member_fail", "group": "vms", "active": 2, "disks": "data", "member": 1, "timeout_s": 300}
	]`), &want); err != nil {
		t.Fatal(err)
	}
	eachEngine(t, func(t *testing.T, r *root) {
		got := r.apply(calls)
		r.goldenOutputs("actions", got)
		equal(t, "actions", got["all"].Plan.Steps[0].Actions, want)
		equal(t, "affected nodes", got["all"].Actions.Nodes, []string{"node-1", "node-2"})
		equal(t, "mobile groups", got["all"].Actions.MobileGroups, []string{"other", "vms"})

		steps := got["pattern"].Plan.Steps
		equal(t, "kinds", got["pattern"].Actions.Kinds, []string{"hook"})
		equal(t, "a step of actions", steps[1], plan.Step{Phase: "pause", Actions: []plan.Action{{Name: "hook", Do: "hook", Hook: "disturb", TimeoutS: 3600}}})
		equal(t, "verify", steps[2].Run[0].Workload, plan.Workload{Name: "get", Tool: "verify", Mode: "read_pattern", Disks: "data"})
	})
}

func TestKeptFleet(t *testing.T) {
	kept := func(inputs object, sections ...string) call {
		inputs["keep_fleet"] = true
		return call{blueprint(sections...), inputs}
	}
	// Those whose names start with "run" change only the run.
	changes := map[string]call{
		"run-param":   kept(object{"params": object{"depth": 8}}),
		"run-layout":  kept(object{}, disks("count: 2, size: 1GiB, filesystem: xfs")),
		"disk":        kept(object{}, disks("count: 2, size: 2GiB")),
		"fingerprint": kept(object{"fingerprint": "another image"}),
		"mobility":    kept(object{"platform": ablePlatform, "operator": willingOperator(4)}, acting("{do: vm_migrate, group: vms}")),
	}
	first := map[string]call{}
	for name := range changes {
		first[name] = kept(object{})
	}
	first["mobility"] = kept(object{"platform": ablePlatform})
	eachEngine(t, func(t *testing.T, r *root) {
		before := r.apply(first)
		r.goldenOutputs("kept", before)
		r.set(changes)
		// User-data that is unknown at plan time would make a platform change its VMs.
		equal(t, "the planned user-data of a new run", r.plannedUserData("run-param"), before["run-param"].UserData)
		for name, after := range r.apply(changes) {
			stays := strings.HasPrefix(name, "run")
			equal(t, name+" keeps the fleet", after.FleetID == before[name].FleetID, stays)
			equal(t, name+" keeps the user-data", after.UserData == before[name].UserData, stays)
			equal(t, name+" has its plan in the user-data", strings.Contains(after.UserData, after.PlanGz), !stays)
			if p := after.Plan; after.RunID == before[name].RunID || p.RunID != after.RunID || p.FleetID != after.FleetID || !p.KeepFleet {
				t.Errorf("%s: after %s came %s of fleet %s", name, before[name].RunID, p.RunID, p.FleetID)
			}
		}
		r.ok("plan", "-detailed-exitcode")
	})
}
