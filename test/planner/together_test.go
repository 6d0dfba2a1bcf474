package planner

import (
	"fmt"
	"strings"
	"testing"
)

func phases(each ...string) string { return "phases: [" + strings.Join(each, ", ") + "]" }

// The golden file holds which mistakes show together, which hide others, and their order.
func TestSeveralMistakesAtOnce(t *testing.T) {
	const (
		roles   = "groups: {vms: {disks: {data: {count: 3, size: 1G, raid: mirror, filesystem: zfs}, log: {size: 9M, filesystem: xfs}, raw: {size: 1G, mount_options: x}}}, bare: {}}"
		several = "workloads: {w: {tool: fio, file: w.fio}, pg: {tool: pgbench, data_disks: '', wal_disks: log}, s: {tool: script, file: w.fio, prepare: true}, " +
			"v: {tool: verify, disks: log}, lost: {tool: verify, disks: ''}, get: {tool: verify, mode: read_pattern}, put: {tool: verify, mode: write_pattern}}"
	)
	var eleven, groups []string
	for i := range 11 {
		eleven = append(eleven, fmt.Sprintf("{name: p%d, sweep: {idle: [1, 2]}, run: [{group: vms, workload: w, expect: [{min_iops: 2, max_iops: 1}]}]}", i))
	}
	for i := range 101 {
		groups = append(groups, fmt.Sprintf("g%d: {}", i))
	}
	large := noise(600) + "filename=${data}\niodepth=${depth}\n"
	calls := map[string]call{
		"fleet": {
			blueprint("requires: [lsi-controller]", phase("sweep: {depth: [1, 2]}, baseline: {depth: 3}, warmup: 1s"),
				"groups: {vms: {count: 9, per_node: 1, memory: 1M, nodes: [7, 7], anti_affinity: [x, vms], disks: {depth: {mount_options: x}, b: {size: 1k}}}}"),
			object{"timeouts": object{"arrival": "1ms"}, "node_limits": object{"link": "0B/s"}},
		},
		"groups": {files: blueprint("requires: [lsi-controller]", "groups: {"+strings.Join(groups, ", ")+"}")},
		"steps": {files: with(blueprint(roles, tool("tool: fio, file: lost.fio"), phases(
			"{name: a, prefill: [bare, x, vms], duration: 1m, pattern: 0x00, data: zeros, compress_percent: 1}", "{name: b}",
			"{name: c, steps: [{name: d, warmup: 1.5s, pattern: 0x00, run: [{group: '', workload: x}], actions: [{at: 1s}]}]}")), "w.fio", large)},
		"hidden-size": {files: with(blueprint(phase("warmup: 1s")), "w.fio", large)},
		"shown-size":  {files: with(blueprint(entry("rate: 0")), "w.fio", large)},
		"loads": {files: blueprint(roles, several, phases("{name: p, run: [{group: vms, workload: pg, active: 9, active_per_node: 1}, {group: bare, workload: w}, "+
			"{group: vms, workload: s, headline: [rate], expect: [{min_rate: 1}]}, {group: vms, workload: v}, {group: vms, workload: lost}]}"))},
		"bounds": {files: blueprint(tool("tool: pgbench"), disks("size: 1G, filesystem: ext4"), entry("rate: 1, headline: [disk_io, share_of_linear, stall, stall_s, iops], expect: ["+
			"{min_share_of_linear: 1, max_concurrency: 1, disks: x, to: 0s, side: others}, {max_stall: 1, action: x, from: 2m}, {min_throughput: 2G, min_bytes_per_s: 1M, max_bytes_per_s: 1G}]"))},
		"eleven": {files: blueprint(phases(eleven...))},
		"jobs": {files: with(blueprint("workloads: {w: {tool: fio, file: ./a//w.fio}, o: {tool: vdbench, file: o.vdb}, e: {tool: fio, file: ./}}",
			phases("{name: p, sweep: [{d: /dev/sda}, {d: /dev/sdd}], run: [{group: vms, workload: w}, {group: vms, workload: o}, {group: vms, workload: e}]}")),
			"a/w.fio", "include i.fio\nfilename=${d}:/dev/sdb:/dev/sdc\n", "a/i.fio", "bs=${bs\ninclude none.fio\n", "o.vdb", "* ${no}\nsd=${sd}\n")},
		"chains": {files: blueprint(acting("{do: scrub, chain: [{do: scrub}], at: 1s, after: x, every: 0s, pause: 1s, nodes: [0]}, {delay: 1s, each_node: true}"))},
		"actions": {blueprint(roles, acting("{do: scrub, group: vms, disks: ''}, {do: scrub, group: x, active: 9, after: y}, {do: hook, timeout: 0s, at: 2h}, "+
			"{do: member_fail, group: vms, disks: log, member: 1, active: 9}, {name: c, chain: [{do: node_enter_maintenance}, {do: vm_migrate, group: '', nodes: [9], to: 9}]}, "+
			"{do: node_power_on, nodes: [9, 9], after: c}, {do: member_replace, group: bare}")), allowed},
		"permissions": {files: blueprint(acting("{do: node_power_off, nodes: [1], wait_for: cluster_ready}, {do: hook, hook: x}, {do: vm_power_on, group: vms}, {do: vm_power_off, group: vms, after: hook}"))},
		"patterns": {files: blueprint(several, phases("{name: put, run: [{group: vms, workload: put, active: 1}]}", getPattern,
			"{name: both, repeat: 2, duration: 1m, run: [{group: vms, workload: get}, {group: vms, workload: w}]}"))},
	}
	eachEngine(t, func(t *testing.T, r *root) {
		r.goldenMessages("refused/together", r.refusals(calls))
	})
}

// A key that is empty, zero or "none" is left out of the plan, unless that says something.
func TestEmptyValues(t *testing.T) {
	calls := map[string]call{
		"workloads": {files: with(blueprint("accept: []", "params: {depth: 0, empty: ''}",
			"groups: {vms: {anti_affinity: [vms, vms], kernel_args: [], disks: {data: {size: 1G, filesystem: xfs, mount_options: none}, wal: {count: 3, total_size: 1G, raid: raid5, filesystem: none, mount_options: x}}}, bare: {}}",
			"workloads: {pg: {tool: pgbench, wal_disks: '', settings: {}, huge_pages: none, scripts: [.//q.sql@0]}, set: {tool: pgbench, wal_disks: data, settings: {a: '', b: 0}}, "+
				"w: {tool: fio, file: w.fio, sda_is_data: false}, s: {tool: script, file: q.sql, prepare: false}}",
			phases("{name: p, duration: 1m, warmup: 0s, run: [{group: vms, workload: pg, at: 0s, rate: 0.1}, {group: vms, workload: set}, {group: bare, workload: s}, "+
				"{group: vms, workload: w, stagger: 0.125s, headline: [disk_io], expect: [{min_iops: 0, max_iops: 0.0, from: 0s, disks: ''}]}]}",
				"{name: f, prefill: [vms, vms], compress_percent: 0}")), "q.sql", "SELECT 1;")},
		"actions": {blueprint(mirrored, acting("{do: vm_migrate, group: vms, to: 0, at: 0s}, {do: member_fail, group: vms, member: 0, after: vm_migrate, delay: 0.1s, repeat: 2, pause: 0.2s}, "+
			"{name: c, after: member_fail, delay: 1s, repeat: 2, chain: [{do: scrub, group: vms, delay: 2s}, {do: node_power_on, delay: 3s}]}, "+
			"{do: node_exit_maintenance, nodes: [3, 0], each_node: true, every: 1.5s}")), allowed},
	}
	eachEngine(t, func(t *testing.T, r *root) {
		r.goldenOutputs("empty-values", r.draft(calls))
	})
}
