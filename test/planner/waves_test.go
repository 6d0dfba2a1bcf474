package planner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/test/platform"
)

// The platforms' for_each needs the first wave at plan time, and a VM that changed its wave would be replaced.
func TestAFleetKeepsTheWavesThatItWasMadeIn(t *testing.T) {
	present := object{"present": true}
	eachEngine(t, func(t *testing.T, r *root) {
		today := string(must(os.ReadFile(filepath.Join(r.dir, "main.tf"))))
		module := must(filepath.Rel(r.dir, filepath.Join(must(filepath.EvalSymlinks(platform.Released(t))), "modules", "experiment")))
		r.write("main.tf", strings.ReplaceAll(string(must(os.ReadFile("testdata/root.tf.in"))), "MODULE", module))
		r.ok("init")
		large := blueprint(group("count: 17"))
		r.apply(map[string]call{"released": {large, object{"operator": present}}, "replaced": {large, object{"operator": present}}})

		r.write("main.tf", today+`output "waves" { value = { for name, call in module.call : name => join(" ", call.first_wave) } }`+"\n")
		r.ok("init")
		calls := map[string]call{
			"released":  {large, object{"operator": present}},
			"replaced":  {large, object{"operator": present, "run_label": "again"}},
			"small":     {blueprint(group("count: 16")), object{"operator": present}},
			"unwatched": {files: large},
			"wide":      {blueprint("groups: {a: {nodes: [9]}, vms: {per_node: 2, disks: {data: {size: 1GiB}}}}"), object{"operator": present, "nodes": nodes(10)}},
		}
		want := map[string]string{
			"released": "", "small": "", "unwatched": "", "replaced": "vms-0 vms-1 vms-2 vms-3", "wide": "a-0 vms-0 vms-1 vms-2 vms-3 vms-4 vms-5 vms-6",
		}
		planned := func() map[string]string {
			r.set(calls)
			r.ok("plan", "-out=saved")
			return decode[struct {
				Outputs struct {
					Waves struct{ After map[string]string }
				} `json:"output_changes"`
			}]([]byte(r.ok("show", "-json", "saved"))).Outputs.Waves.After
		}
		equal(t, "the first waves", planned(), want)

		r.ok("apply", "saved")
		calls["unwatched"], calls["wide"].inputs["operator"] = call{large, object{"operator": present}}, nil
		equal(t, "the first waves after a change of `wait`", planned(), want)
	})
}
