package planner

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/testenv"
	"hcilab/internal/workload"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/fio"
	"hcilab/internal/workload/tools"
)

func catalogue() []string {
	var names []string
	for _, path := range must(filepath.Glob(repo + "/blueprints/*/blueprint.yaml")) {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	return names
}

// fromCatalogue calls a blueprint. At full size it has vSphere's limits, which are the narrowest.
func fromCatalogue(name string, small bool, nodeCount int) call {
	dir := must(filepath.Abs(repo + "/blueprints/" + name))
	inputs := object{"blueprint": dir, "nodes": nodes(nodeCount), "platform": ablePlatform, "operator": willingOperator(nodeCount)}
	if small {
		inputs["params_file"] = dir + "/small.yaml"
	} else {
		inputs["scsi"] = object{"max_target": 15, "reserved_targets": []int{7}, "size_step_mib": 1024}
	}
	return call{inputs: inputs}
}

func TestCatalogue(t *testing.T) {
	page := string(must(os.ReadFile(repo + "/docs/catalogue.md")))
	eachEngine(t, func(t *testing.T, r *root) {
		if r.engine == "tofu" {
			testenv.OnlyInFull(t)
		}
		applied, drafted := map[string]call{}, map[string]call{}
		for _, name := range catalogue() {
			applied[name+" small 4"] = fromCatalogue(name, true, 4)
			drafted[name+" small 16"] = fromCatalogue(name, true, 16)
			drafted[name+" full 4"] = fromCatalogue(name, false, 4)
			drafted[name+" full 16"] = fromCatalogue(name, false, 16)
		}
		got := r.draft(drafted)
		maps.Copy(got, r.apply(applied))
		for _, name := range catalogue() {
			large, small := got[name+" full 4"], got[name+" small 4"]
			r.goldenOutputs("catalogue/"+name, map[string]outputs{
				"full on 04 nodes": large, "full on 16 nodes": got[name+" full 16"],
				"small on 04 nodes": small, "small on 16 nodes": got[name+" small 16"],
			})
			equal(t, "the name", large.Plan.Name, name)
			row := regexp.MustCompile(`(?m)^\| \[` + name + `\]\(.*`).FindString(page)
			if want := fmt.Sprintf("| %d | %s |", large.Footprint.VMs, large.Footprint.LeastTime); !strings.Contains(row, want) {
				t.Errorf("the row of %s in docs/catalogue.md should hold %s", name, want)
			}
			if _, err := os.Stat(repo + "/blueprints/" + name + "/README.md"); err != nil {
				t.Error(err)
			}
			if small.Footprint.VMs > 8 || small.Footprint.LeastSeconds > 600 {
				t.Errorf("%s does not fit a laptop at its small size: %+v", name, small.Footprint)
			}
			prepareFioJobs(t, small.Plan)
		}
		for name, result := range got {
			if err := check.Plan(result.Plan, tools.New()); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

// prepareFioJobs has the real fio accept each job file, as the agent writes it.
func prepareFioJobs(t *testing.T, p *plan.Plan) {
	seen := map[string]bool{}
	for _, step := range p.Steps {
		for _, e := range step.Run {
			if e.Workload.Tool != "fio" || seen[e.Workload.File] {
				continue
			}
			seen[e.Workload.File] = true
			job, err := fio.New().Prepare(t.Context(), workload.Spec{
				Entry: e, Vars: p.Vars(step), Files: p.Files, Volumes: standIns(t, p.Groups[e.Group], step.Layouts[e.Group]),
				Duration: step.Length(), RawDir: t.TempDir(), StateDir: t.TempDir(),
			})
			if err == nil {
				err = job.Close()
			}
			if err != nil {
				t.Errorf("%s, %s: %v", p.Name, step.Name(), err)
			}
		}
	}
}

// standIns gives a sparse file for each raw volume, and a folder for each filesystem.
func standIns(t *testing.T, g plan.Group, layouts map[string]plan.Layout) []workload.Volume {
	var volumes []workload.Volume
	for _, d := range g.Disks {
		layout := layouts[d.Role]
		if layout.RAID != "" && d.Index > 0 {
			volumes[len(volumes)-1].SizeBytes += d.SizeBytes
			continue
		}
		volumes = append(volumes, workload.Volume{Role: d.Role, Index: d.Index, Path: t.TempDir(), Mounted: layout.Filesystem != "", SizeBytes: d.SizeBytes})
	}
	for i := range volumes {
		if v := &volumes[i]; !v.Mounted {
			v.Path += "/disk"
			file := must(os.Create(v.Path))
			if err := errors.Join(file.Truncate(v.SizeBytes), file.Close()); err != nil {
				t.Fatal(err)
			}
		}
	}
	return volumes
}
