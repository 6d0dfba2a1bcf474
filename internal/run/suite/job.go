package suite

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/plan"
	"hcilab/internal/run/engine"
)

// setBySuite are the inputs that a side's root must pass on to its platform module.
var setBySuite = []string{"blueprint", "params", "params_file", "run_label", "labels", "keep_fleet", "wait", "results_dir"}

// site is a side, ready for Terraform. Its fleet is in a workspace of its own, so that no fleet of the user's is touched.
type site struct {
	Side
	engine    engine.Engine
	workspace string
	// labels are the root's own.
	labels map[string]string
}

// private is a workspace's folder for what may hold secrets: its inputs, its plan and Terraform's log.
func private(e engine.Engine, workspace string) string {
	return filepath.Join(e.DataDir(), "hcilab", workspace)
}

func (s *site) inputsFile() string {
	return filepath.Join(private(s.engine, s.workspace), "suite.tfvars.json")
}

// pairing is a blueprint on a side, and job one round of that.
type (
	pairing struct {
		Item
		site *site
		plan *plan.Plan
	}
	job struct {
		*pairing
		round int
	}
)

func (p *pairing) String() string { return p.Name + " on " + p.site.Name }

// key changes with whatever would make an earlier run of the job another experiment.
func (j job) key() string {
	all, _ := json.Marshal([]any{j.site.Side, j.plan}) // both were decoded
	return fmt.Sprintf("%s, round %d, %.6x", j.pairing, j.round, sha256.Sum256(all))
}

func (p *pairing) actsOnNodes() bool {
	return slices.ContainsFunc(p.plan.Steps, func(s plan.Step) bool { return slices.ContainsFunc(s.Actions, plan.Action.OnNodes) })
}

// seconds gives the least and the most time of the timed steps, which differ by the trials that a search may need.
func (p *pairing) seconds() (least, most float64) {
	for _, s := range p.plan.Steps {
		if most += s.Length().Seconds(); s.Trial <= 2 {
			least += s.Length().Seconds()
		}
	}
	return least, most
}

// writeInputs sets the root's inputs for a blueprint. Without a run's label it is for a check, and leaves the root's labels to be read.
func (r *runner) writeInputs(p *pairing, runLabel string) error {
	folder, file := p.Blueprint, any(nil)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(r.catalogue(), folder)
	}
	if p.Small {
		file = filepath.Join(folder, "small.yaml")
	} else if p.ParamsFile != "" {
		file = p.ParamsFile
	}
	params := map[string]string{}
	maps.Copy(params, p.Params)
	inputs := map[string]any{
		"blueprint": folder, "params": params, "params_file": file, "run_label": runLabel, "keep_fleet": *r.KeepFleet, "wait": true, "results_dir": r.Results,
	}
	if runLabel != "" {
		labels := map[string]string{}
		for _, more := range []map[string]string{p.site.labels, p.site.Labels, {compare.SuiteLabel: r.Name, compare.SideLabel: p.site.Name}} {
			maps.Copy(labels, more)
		}
		inputs["labels"] = labels
	}
	// Terraform only warns of an input that a root does not have.
	if program, err := os.Executable(); err == nil {
		inputs["hcilab"] = program
	}
	for name, v := range p.site.Vars {
		inputs[name] = v
	}
	data, err := json.Marshal(inputs)
	if err != nil {
		return err
	}
	return os.WriteFile(p.site.inputsFile(), data, 0o600)
}
