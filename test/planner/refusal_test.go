package planner

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// refusal is a mistake, and the start of the one line that it must give after the folder's name.
type refusal struct {
	files  files
	inputs object
	want   string
}

func bad(want string, sections ...string) refusal {
	return refusal{files: blueprint(sections...), want: "blueprint.yaml: " + want}
}

func badFile(want string, more ...string) refusal {
	return refusal{files: with(blueprint(), more...), want: want}
}

func badInput(want string, inputs object) refusal {
	return refusal{files: blueprint(), inputs: inputs, want: want}
}

// noise is text that does not compress.
func noise(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "# %x\n", sha256.Sum256(fmt.Append(nil, i)))
	}
	return b.String()
}

const twoDigits = "[10, 11, 12, 13, 14, 15, 16, 17, 18, 19]"

var yamlRefusals = []refusal{
	{files: files{"other.yaml": ""}, want: "blueprint.yaml: does not exist. Set `blueprint` to the folder"},
	badFile("blueprint.yaml: is not UTF-8 text. Save it as UTF-8.", "blueprint.yaml", "\xff\xfev\x00"),
	badFile("blueprint.yaml: must be a map", "blueprint.yaml", "- a\n- b\n"),
	badFile("blueprint.yaml: must be a map", "blueprint.yaml", "---\n~\n"),
	badFile("blueprint.yaml: is larger than the limit of 128 KiB", "blueprint.yaml", noise(2000)),
	bad("line 4: `disks: {}` is not valid YAML. Indent with spaces, not tabs.", "params:\n\tdisks: {}"),
	bad("line 4: `groups: {vms: {disks: {data: {size: ${depth}}}}}` is not valid YAML. Inside { } or [ ], put a value that uses ${name} in double quotes.", disks("size: ${depth}")),
	bad("line 207: `description: this: that` is not valid YAML. Put a value that holds \": \" in double quotes", noise(200)+"description: this: that"),
	badFile("blueprint.yaml: line 1: `version:\u00a01` is not valid YAML. Replace its no-break spaces", "blueprint.yaml", "version:\u00a01\nname: x\n"),
	bad("line 7: `---` is not valid YAML. Keep to one document", "---\nname: second"),
	bad("line 7: `description: *lost` is not valid YAML.", "description: *lost"),
	bad("line 6: the key \"depth\" repeats the one on line 4. Remove or rename one.", "params:\n  depth: 1\n  other: [{depth: 1}, {depth: 2}]\n  'depth': 2"),
	bad("line 6: the key \"at\" repeats the one on line 6.", entry("at: 1s, at: 2s")),
	bad("line 3: the key \"name\" repeats the one on line 2.", "name: a\nname: b"),
	bad("<<: a merge must be the first key of its map. Move it up.", "groups:\n  a: &a {cpus: 1}\n  vms:\n    cpus: 8\n    <<: *a"),
}

var shapeRefusals = []refusal{
	bad("phases[p].run[0].headline[1]: \"p99\" is not a figure of the report, or metric:NAME for a script's or tool's own. Did you mean \"p99_ms\"?", entry("headline: [rate, p99]")),
	bad("accept[0]: \"io-error\" is not a critical finding that a blueprint can accept", "accept: [io-error]"),
	bad("accept[1]: \"missing-vm\" is not a critical finding that a blueprint can accept", "accept: [io-errors, missing-vm]"),
	bad("phases[p].run[0].headline: names a figure twice.", entry("headline: [rate, rate]")),
	bad("phases[p].run[0].headline: names a figure twice.", entry("headline: [throughput, bytes_per_s]")),
	bad("phases[p].run[0].headline: fio does not report blocks_lost.", entry("headline: [blocks_lost]")),
	bad("phases[p].run[0].headline[0]: must be a single value, not a list or a map. Write \"metric:NAME\", with no space.", entry("headline: [metric: x]")),
	bad("phases[p].run[0].headline: dip is measured after an action, and this step has none.", entry("headline: [dip]")),
	bad("phases[p].run[0].headline: fio does not report metric:x.", entry("headline: ['metric:x']")),
	bad("phases[p].run[0].headline: script does not report p99_ms.", entry("headline: [p99_ms]"), tool("tool: script, file: w.fio")),
	bad("phases[p].run[0].expect[0]: script does not report p99_ms. Bound a rate or mean_ms.", entry("expect: [{max_p99_ms: 1}]"), tool("tool: script, file: w.fio")),
	bad("phases[p].run[0].headline: scalability needs a `sweep`", entry("headline: [scalability]")),
	bad("phases[p].run[0].headline: a load with a `rate` has no concurrency.", entry("headline: [concurrency], rate: 5")),
	bad("phases[p].run[0].headline: time_to_steady is of a whole load, and this one is shown before and after a later load.",
		entry("headline: [time_to_steady]}, {name: late, group: vms, workload: w, at: 9s")),
	bad("groups.vms.disks.data: XFS needs a volume of at least 300 MiB, and this has 64.", disks("size: 64MiB, filesystem: xfs")),
	badFile("w.fio: names no disk. Add `filename=${ROLE}`, with a role of the group vms.", "w.fio", "[job]\n; filename=x\niodepth=${depth}\n"),
	bad("phases[p].run[0].headline: must be a list.", entry("headline: rate")),
	bad("descriptions: unknown key. Did you mean \"description\"? Choose from: accept, description, groups,", "descriptions: x"),
	bad("groups.vms.perNode: unknown key. Did you mean \"per_node\"?", group("perNode: 2")),
	bad("groups.vms.mem: unknown key. Did you mean \"memory\"?", group("mem: 2GiB")),
	bad("groups.vms.disks.data.szie: unknown key. Did you mean \"size\"?", disks("szie: 1GiB")),
	bad("workloads.w.clients: unknown key. Choose from: file, sda_is_data, tool.", tool("tool: fio, file: w.fio, clients: 4")),
	bad("phases[p].run[0].expect[0].min_iop: unknown key. Did you mean \"min_iops\"?", entry("expect: [{min_iop: 1}]")),
	bad("phases[p].steps[s].repeat: unknown key.", "phases: [{name: p, steps: [{name: s, prefill: [vms], repeat: 2}]}]"),
	bad("workloads.w.tool: \"FIO\" is not a tool. Did you mean \"fio\"?", tool("tool: FIO")),
	bad("workloads.w.file: is missing. Add it.", tool("tool: fio")),
	bad("phases[0].name: is missing.", "phases: [{prefill: [vms]}]"),
	bad("phases[p].prefill: must be a list.", "phases: [{name: p, prefill: vms}]"),
	bad("groups: must be a map of names", "groups: [vms]"),
	bad("groups.vms: must be a map", "groups: {vms: }"),
	bad("phases: is empty.", "phases: []"),
	bad("groups.vms.cpus: has no value. Give it one, or remove it.", group("cpus: ")),
	bad("params.depth: must be a single value, not a list or a map. Write the values of a sweep as \"1, 4, 16\".", "params: {depth: [1, 4]}"),
}

var valueRefusals = []refusal{
	bad("version: \"2\" is not allowed. Choose from: 1.", "version: 2"),
	bad("name: \"My Test\" is not a name of up to 40 lower-case", "name: My Test"),
	bad("groups: \"db_vms\" is not a name of up to 24", "groups: {db_vms: {}}"),
	bad("groups.vms.memory: \"4\" is not a size with its unit, such as 512MiB, 32GiB or 2TB. Write 4MiB or 4GiB if that is what you mean.", group("memory: 4")),
	bad("groups.vms.disks.data.size: \"32Gb\" is not a size", disks("size: 32Gb")),
	bad("groups.vms.disks.data.size: \"1,5GiB\" is not a size", disks("size: '1,5GiB'")),
	bad("phases[p].duration: \"4\" (from ${depth}) is not a duration with its unit, such as 90s, 30m or 1h30m. Write 4s if", phase(`duration: "${depth}"`)),
	bad("phases[p].duration: \"1:30\" is not a duration", phase("duration: 1:30")),
	bad("groups.vms.cpus: \"010\" is not a whole number from 1", group("cpus: 010")),
	bad("phases[p].repeat: \"0\" is not a whole number from 1", phase("repeat: 0")),
	bad("phases[p].run[0].rate: \"4k\" is not a plain number", entry("rate: 4k")),
	bad("groups.vms.disks.data.filesystem: \"ext5\" is not allowed. Did you mean \"ext2\"?", disks("size: 1GiB, filesystem: ext5")),
	bad("requires[0]: \"zfs\" is not allowed. The guest itself checks for vdbench and ZFS.", "requires: [zfs]"),
	bad("phases[p].run[0].rate: ${dept} is neither a param nor swept in phases[p]. Declare it under `params`. Did you mean \"depth\"?", entry(`rate: "${dept}"`)),
	bad("phases[p].run[0].rate: \"${depth\" lacks a closing }.", entry(`rate: "${depth"`)),
	bad("groups.vms.disks.data.size: ${s} is not a param, and this key cannot be swept.", disks(`size: "${s}"`), phase("sweep: {s: [1GiB]}")),
	bad("params.b: a param cannot use ${name}.", `params: {depth: 1, b: "${depth}"}`),
	badInput("input params: dept: the blueprint declares no such param. Remove it here, or add it to `params`. Did you mean \"depth\"?", object{"params": object{"dept": 1}}),
	badInput("input timeouts: silence: \"180\" is not a duration", object{"timeouts": object{"silence": "180"}}),
	badInput("input node_limits: link: \"10Gbit\" is not a size", object{"node_limits": object{"link": "10Gbit"}}),
	badInput("lost.yaml: does not exist. Set `params_file`", object{"params_file": "lost.yaml"}),
	badFile("params.yaml: dept: the blueprint declares no such param.", "params.yaml", "dept: 1\n"),
	badFile("params.yaml: line 2: the key \"depth\" repeats the one on line 1.", "params.yaml", "depth: 1\ndepth: 2\n"),
	badFile("params.yaml: depth: needs a single value.", "params.yaml", "depth:\n"),
}

var fleetRefusals = []refusal{
	bad("groups.vms: has both `count` and `per_node`. Keep one.", group("count: 1, per_node: 1")),
	bad("groups.vms.nodes: there is no node 4: the nodes input lists 4, counted from 0.", group("nodes: [4]")),
	bad("groups.vms.nodes: lists a node twice.", group("nodes: [1, 1]")),
	bad("groups.vms.memory: 4MiB is too little to boot.", group("memory: 4MiB")),
	bad("groups.vms.anti_affinity: there is no group \"vm\".", group("anti_affinity: [vm]")),
	bad("groups.vms.anti_affinity: 5 VMs cannot each have a node of their own among 4.", group("count: 5, anti_affinity: [vms]")),
	bad("groups.vms.anti_affinity: neither vms nor b has `nodes`.", "groups: {vms: {anti_affinity: [b]}, b: {}}"),
	bad("groups.vms.anti_affinity: vms and b both list node 1.", "groups: {vms: {nodes: [0, 1], anti_affinity: [b]}, b: {nodes: [1]}}"),
	bad("groups.b: anti_affinity with vms leaves it no node.", "groups: {vms: {nodes: [0, 1, 2, 3], anti_affinity: [b]}, b: {}}"),
	bad("groups: they hold 3999999996 VMs, and the limit is 5000.", group("per_node: 999999999")),
	bad("groups.vms.disks: 999999999 disks do not fit: a VM on this platform takes 255.", disks("count: 999999999, size: 1GiB")),
	bad("groups.vms.disks.data: needs either `size` or `total_size`.", disks("size: 1GiB, total_size: 2GiB")),
	bad("groups.vms.disks.data.size: makes each disk 32768 bytes.", disks("size: 32k")),
	bad("groups.vms.disks: its roles differ in `controller`", "groups: {vms: {disks: {a: {size: 1G, controller: paravirtual}, b: {size: 1G, controller: lsi}}}}"),
	bad("groups.vms.disks: the platform \"none\" lacks lsi-controller.", disks("size: 1G, controller: lsi")),
	bad("requires: the platform \"none\" lacks lsi-controller.", "requires: [lsi-controller]"),
	bad("groups.vms.disks.data: in a job file ${data_1} would mean both", "params: {depth: 1, data_1: x}"),
	bad("groups.vms.disks.data.raid: raid5 needs at least 3 disks, and the role has 2.", disks("count: 2, size: 1G, raid: raid5")),
	bad("groups.vms.disks.data.raid: mirror needs `filesystem: zfs`, not xfs.", disks("count: 2, size: 1G, raid: mirror, filesystem: xfs")),
	bad("groups.vms.disks.data.mount_options: there is nothing to mount.", disks("size: 1G, mount_options: noatime")),
	bad("groups.vms.disks.data.filesystem: ${fs} is neither a param nor swept in phases[p].", disks(`size: 1G, filesystem: "${fs}"`)),
	{
		files: blueprint(disks("size: 1500MiB")), inputs: object{"scsi": object{"size_step_mib": 1024}},
		want: "blueprint.yaml: groups.vms.disks.data.size: this platform makes disks in steps of 1024MiB. Write 2048MiB",
	},
}

var stepRefusals = []refusal{
	bad("phases: they expand to 100000 steps, and the limit is 1000.", phase(fmt.Sprintf("sweep: {a: %[1]s, b: %[1]s, c: %[1]s, d: %[1]s, e: %[1]s}", twoDigits))),
	bad("phases: they expand to 999999999 steps", phase("repeat: 999999999")),
	bad("phases[p]: 2 phases have this name.", "phases: [{name: p, prefill: [vms]}, {name: p, prefill: [vms]}]"),
	bad("phases[p].duration: cannot stand beside `steps`.", "phases: [{name: p, duration: 1m, steps: [{name: s, prefill: [vms]}]}]"),
	bad("phases[p].sweep: {\"depth\":\"1\"} comes 2 times.", phase("sweep: {depth: [1, 1]}")),
	bad("phases[p].sweep: one value is empty.", phase(`sweep: {depth: "1, 2,"}`)),
	bad("phases[p].sweep: is empty.", phase("sweep: []")),
	bad("phases[p].sweep[1]: must have the same names as the first item: depth.", phase("sweep: [{depth: 1}, {dept: 2}]")),
	bad("phases[p].sweep.dept: nothing in this phase uses ${dept}", phase("sweep: {dept: [1, 2]}")),
	bad("phases[p].baseline.depth: \"3\" is not one of the sweep's values. Choose from: 1, 2.", phase("sweep: {depth: [1, 2]}, baseline: {depth: 3}")),
	bad("phases[p].baseline.depth: the phase does not sweep this name.", phase("baseline: {depth: 4}")),
	bad("phases[p]: needs either `prefill`, or `run` or `actions`.", phase("prefill: [vms]")),
	bad("phases[p].duration: a prefill lasts until every block is written.", fill("duration: 1m")),
	bad("phases[p].pattern: goes with `data: pattern`", fill("data: pattern")),
	bad("phases[p].data: compress_percent and dedupe_percent describe random data.", fill("data: zeros, dedupe_percent: 5")),
	bad("phases[p].prefill: there is no group \"wms\". Did you mean \"vms\"?", "phases: [{name: p, prefill: [wms]}]"),
	bad("phases[p].prefill: the group vms has no disks.", "groups: {vms: {}}", fill("data: zeros")),
	bad("phases[p].data: describes a prefill", phase("data: zeros")),
	bad("phases[p].duration: must be 1s or more.", phase("duration: 0s")),
	bad("phases[p].duration: results are kept by the second.", phase("duration: 1.5s")),
	bad("phases[p].warmup: needs a `duration`", phase("warmup: 5s")),
	bad("phases[p].run[0].group: there is no group \"db\". Choose from: vms.", "phases: [{name: p, run: [{group: db, workload: w}]}]"),
	bad("phases[p].run[0].workload: `workloads` has no \"x\". Choose from: w.", "phases: [{name: p, run: [{group: vms, workload: x}]}]"),
	bad("phases[p].run[1]: another load of this step is also named \"vms-w\".", entry("at: 0s}, {group: vms, workload: w")),
	bad("phases[p].run[0].at: starts at 60s, and the step ends at 60s.", entry("at: 1m")),
	bad("phases[p].run[0].stagger: the last of 4 VMs starts at 61.5s, and the step ends at 60s.", entry("stagger: 20.5s")),
	bad("phases[p].run[0].active: asks for 5 VMs, and the group vms has 4.", entry("active: 5")),
	bad("phases[p].run[0].active_per_node: asks for 8 VMs", entry("active_per_node: 2")),
	bad("phases[p].run[0].rate: must be more than zero.", entry("rate: 0")),
	bad("phases[p].run[0].expect[0]: states no bound.", entry("expect: [{disks: data}]")),
	bad("phases[p].run[0].expect[0]: fio does not report tps.", entry("expect: [{min_tps: 1}]")),
	bad("phases[p].run[0].expect[0]: fio does not report metric:x.", entry("expect: [{'min_metric:x': 1}]")),
	bad("phases[p].run[0].expect[0]: bounds stall_s twice", entry("expect: [{max_stall_s: 1, max_longest_stall: 2s}]")),
	bad("phases[p].run[0].expect[0].max_stall_s: \"1G\" is not a duration", entry("expect: [{max_stall_s: 1G}]")),
	bad("phases[p].run[0].expect[0].max_stall_s: cannot be narrowed by `from`.", entry("expect: [{max_stall_s: 1, from: 5s}]")),
	bad("phases[p].run[0].expect[0].max_read_p99_ms: cannot be narrowed by `direction`.", entry("expect: [{max_read_p99_ms: 1, direction: write}]")),
	bad("phases[p].run[0].expect[0].max_dip: is measured after an action, and this step has none.", entry("expect: [{max_dip: 10}]")),
	bad("phases[p].run[0].expect[0].action: no action of this step is named \"drop\". Did you mean \"drop_caches\"?",
		entry("expect: [{max_dip: 10, action: drop}]}], actions: [{do: drop_caches, group: vms")),
	bad("phases[p].run[0].expect[0]: min_iops is above max_iops", entry("expect: [{min_iops: 10, max_iops: 9}]")),
	bad("phases[p].run[0].expect[0].disks: the group vms has no disk role \"log\".", entry("expect: [{min_iops: 1, disks: log}]")),
	bad("phases[p].run[0].expect[0]: its window goes past the step's end at 60s.", entry("expect: [{min_iops: 1, to: 2m}]")),
	bad("phases[p].run[0].expect[0].to: must be after 30s", entry("at: 30s, expect: [{min_iops: 1, to: 20s}]")),
	bad("groups.vms.disks.data: PostgreSQL needs one filesystem here.", tool("tool: pgbench")),
	bad("workloads.w.wal_disks: the group vms has no disk role \"wal\".", disks("size: 1G, filesystem: xfs"), tool("tool: pgbench, wal_disks: wal")),
	bad("phases[p].run[0]: pgbench has no end of its own.", disks("size: 1G, filesystem: xfs"), tool("tool: pgbench"), phase("repeat: 1")),
}

var fileRefusals = []refusal{
	bad("workloads.w.file: there is no file W.fio in the blueprint's folder. Did you mean \"w.fio\"?", tool("tool: fio, file: W.fio")),
	bad("workloads.w.file: there is no file . in", tool("tool: fio, file: .")),
	bad("workloads.w.file: \"../w.fio\" is outside the blueprint's folder.", tool("tool: fio, file: ../w.fio")),
	bad("workloads.w.file: \"/w.fio\" is outside the blueprint's folder.", tool("tool: fio, file: /w.fio")),
	badFile("blueprint.yaml: workloads.w.file: w.fio is not UTF-8 text.", "w.fio", "; caf\xe9\n"),
	badFile("blueprint.yaml: workloads.w.file: w.fio is empty.", "w.fio", "\r\n"),
	badFile("w.fio: include lost.fio: there is no file lost.fio", "w.fio", "[job]\ninclude lost.fio\n"),
	badFile("w.fio: include ../x.fio: \"../x.fio\" is outside", "w.fio", "[job]\ninclude ../x.fio\n"),
	badFile("w.fio: includes go more than three deep here, or in a circle.", "w.fio", "include w.fio\n"),
	badFile("w.fio: line 2: ${dpeth} is not a param, a sweep value of phases[p] or a disk of the group vms. Did you mean \"depth\"?", "w.fio", "[job]\r\niodepth=${dpeth}\r\nfilename=${data}\r\n"),
	badFile("b.fio: line 1: ${data_2} is not a param", "w.fio", "include a.fio\n", "a.fio", "include b.fio", "b.fio", "filename=${data_2}"),
	badFile("w.fio: line 2: /dev/sda is the boot disk. Start at /dev/sdb or", "w.fio", "[job]\nfilename=/dev/sda1\n"),
	badFile("w.fio: line 1: /dev/sda is the boot disk.", "w.fio", "filename=${depth}\n", "params.yaml", "depth: /dev/sda"),
	badFile("w.fio: names 3 disks (/dev/sdaa, /dev/sdb, /dev/sdc), and the group vms has 2.", "w.fio", "filename=/dev/sdb:/dev/sdc\nfilename=/dev/sdaa:/dev/sdb\n"),
	{files: with(blueprint(disks("count: 2, size: 1G, raid: raid0")), "w.fio", "filename=${data_1}"), want: "w.fio: line 1: ${data_1} is not a param"},
	{
		files: with(blueprint(disks("size: 1G, filesystem: xfs"), tool("tool: pgbench, scripts: [q.sql@2]")), "q.sql", "SELECT ${rows};"),
		want:  "q.sql: line 1: ${rows} is not a param",
	},
	badFile("blueprint.yaml: the user-data would be at least ", "w.fio", noise(600)+"filename=${data}"),
}

func TestRefusals(t *testing.T) {
	calls, want := map[string]call{}, map[string]string{}
	for _, table := range [][]refusal{yamlRefusals, shapeRefusals, valueRefusals, fleetRefusals, stepRefusals, fileRefusals, faultRefusals, searchRefusals} {
		for _, r := range table {
			name := fmt.Sprintf("case%03d", len(calls))
			calls[name], want[name] = call{r.files, r.inputs}, r.want
		}
	}
	eachEngine(t, func(t *testing.T, r *root) {
		messages := r.refusals(calls)
		r.goldenMessages("refused/mistakes", messages)
		for name := range calls {
			if strings.Contains("\n"+messages[""], "\n"+want[name]) {
				continue // about an input, not a file
			}
			got := strings.TrimPrefix(strings.TrimSpace(messages[name]), name+"/")
			if !strings.HasPrefix(got, want[name]) || strings.Contains(got, "\n") {
				t.Errorf("%s\n got: %s\nwant: %s", name, got, want[name])
			}
		}
	})
}
