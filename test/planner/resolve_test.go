package planner

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hcilab/internal/plan"
)

var everythingInputs = object{
	"run_label": "first", "labels": object{"aos": "7.5"}, "exporters": true,
	"platform":    object{"name": "lab", "settings": object{"clone": "full"}, "features": []string{"lsi-controller"}},
	"scsi":        object{"controllers": 2, "max_target": 15, "reserved_targets": []int{2}},
	"timeouts":    object{"silence": "90s"},
	"node_limits": object{"10 GbE": "1250MB"},
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(plan.Plan{}, "RunID", "FleetID")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func stepNames(p *plan.Plan) string {
	var names []string
	for _, s := range p.Steps {
		names = append(names, s.Name())
	}
	return strings.Join(names, " ")
}

func TestResolving(t *testing.T) {
	everything := folder("testdata/everything")
	windows := files{}
	for name, text := range everything {
		windows[name] = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	var want plan.Plan
	if err := json.Unmarshal(must(os.ReadFile("testdata/everything.json")), &want); err != nil {
		t.Fatal(err)
	}
	want.Blueprint, want.Files = everything["blueprint.yaml"], with(everything)
	delete(want.Files, "blueprint.yaml")

	asWritten := map[string]string{
		"n": "no", "y": "Off", "on": "TRUE", "octal": "010", "minor": "1.10", "hex": "0x1F", "clock": "1:30", "day": "2024-01-02",
		"exp": "1e3", "under": "1_000", "plus": "+1", "dot": ".50", "inf": "-.inf", "long": "12345678901234567890123", "depth": "4",
		"words": "no 010 on", "dollar": "$1 & <b>", "path": `a\n"b"`,
	}
	params := "params:"
	for _, name := range slices.Sorted(maps.Keys(asWritten)) {
		params += "\n  " + name + ": " + asWritten[name] + " # " + name + ": again"
	}
	const twoAxes = "[job]\nfilename=${data}\niodepth=${depth}\nbs=${block}\n"

	calls := map[string]call{
		"everything": {everything, everythingInputs},
		"windows":    {windows, everythingInputs},
		"scalars":    {files: blueprint(params)},
		"json": {files: files{"blueprint.yaml": `{"version":1,"name":"j","params":{"a":1.10,"b":"\n\u0031: ", "c": ": x"},"groups":{"g":{"disks":{"d":{"size":"1G"}}}},` +
			`"phases":[{"name":"p","prefill":["g"]}]}`}},
		"anchors": {files: blueprint("version: 1\ndescription: |\n  a: 1\n  a: 1", "groups:\n  a: &1 {cpus: 1, memory: 1G, disks: {data: {size: 1G}}}\n  vms:\n    # as a\n    <<: *1\n    cpus: 8")},
		"order":   {files: with(blueprint(phase(`repeat: 2, sweep: {depth: [16, 2], block: "8k, 64k"}`)), "w.fio", twoAxes)},
		"overrides": {
			with(blueprint("params: {depth: 4, a: default, b: default, c: default}", tool(`tool: pgbench, settings: {x: "<${c}>"}`), disks("size: 1G, filesystem: xfs")),
				"params.yaml", "\uFEFFb: off\r\nc: file\r\n"),
			object{"params": object{"c": `"$1\`}},
		},
		"no-overrides": {files: with(blueprint(), "params.yaml", "# nothing\n")},
		"swept-workload": {files: with(blueprint(
			`workloads: {a: {tool: fio, file: w.fio}, b: {tool: fio, file: "${load}.fio"}, idle: {tool: script, file: idle.sh}}`,
			`phases: [{name: p, sweep: {load: [b, a]}, run: [{group: vms, workload: "${load}"}]}]`), "b.fio", "[b]\nfilename=${data}", "idle.sh", "true")},
	}

	eachEngine(t, func(t *testing.T, r *root) {
		got := r.apply(calls)
		r.goldenOutputs("resolving", got)
		equal(t, "every key", got["everything"].Plan, &want)
		equal(t, "CRLF and BOM", got["windows"].Plan, &want)
		equal(t, "the least time", got["everything"].Footprint.LeastTime, "3h4m")
		for _, vm := range want.VMs() {
			equal(t, "the node of "+vm.Name, got["everything"].VMs[vm.Name].Node, vm.Node)
		}
		equal(t, "scalars", got["scalars"].Plan.Params, asWritten)
		equal(t, "JSON", got["json"].Plan.Params, map[string]string{"a": "1.10", "b": "\n1: ", "c": ": x"})

		merged := got["anchors"].Plan.Groups["vms"]
		equal(t, "a merge", []int{merged.CPUs, merged.MemoryMiB}, []int{8, 1024})

		sweep := "p[block=8k,depth=16]#1 p[block=64k,depth=16]#1 p[block=8k,depth=2]#1 p[block=64k,depth=2]#1"
		equal(t, "order", stepNames(got["order"].Plan), sweep+" "+strings.ReplaceAll(sweep, "#1", "#2"))

		overridden := got["overrides"].Plan
		equal(t, "overrides", overridden.Params, map[string]string{"depth": "4", "a": "default", "b": "off", "c": `"$1\`})
		equal(t, "substitution", overridden.Steps[0].Run[0].Workload.Settings["x"], `<"$1\>`)
		equal(t, "an empty params file", got["no-overrides"].Plan.Params, map[string]string{"depth": "4"})

		swept := got["swept-workload"].Plan
		b, a := swept.Steps[0].Run[0], swept.Steps[1].Run[0]
		equal(t, "a swept workload", []string{b.Name, b.Workload.File, a.Name, a.Workload.File}, []string{"load", "b.fio", "load", "w.fio"})
		equal(t, "an unused workload's file", swept.Files["idle.sh"], "true")
	})
}
