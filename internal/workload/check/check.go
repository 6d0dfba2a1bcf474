// Package check has each tool check every step of a plan, before any of it runs.
package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"hcilab/internal/plan"
	"hcilab/internal/workload"
)

// mostErrors is how many mistakes are told at once.
const mostErrors = 10

// Plan gives what the tools would refuse, on any VM. It needs no guest and none of their programs.
func Plan(p *plan.Plan, tools map[string]workload.Tool) error {
	return each(p, tools, validate, func(e plan.Entry) []plan.VM {
		// The first has the most time, and with a stagger the last has the least.
		vms := p.GroupVMs(e.Group)
		return []plan.VM{vms[0], vms[e.Active-1]}
	})
}

// Step is Plan for one step, as it stands.
func Step(p *plan.Plan, s plan.Step, tools map[string]workload.Tool) error {
	alone := *p
	s.Search = nil
	alone.Steps = []plan.Step{s}
	return Plan(&alone, tools)
}

// steps has a search at both ends of its range, and once.
func steps(p *plan.Plan) (all []plan.Step) {
	for _, s := range p.Steps {
		if s.Search == nil {
			all = append(all, s)
		} else if s.Trial == 1 {
			s.Trial = 0
			all = append(all, s.At(s.Search.Low), s.At(s.Search.High))
		}
	}
	return all
}

// Guest does the same for one VM, in that VM, and also asks the programs that it has.
func Guest(ctx context.Context, p *plan.Plan, vm plan.VM, tools map[string]workload.Tool) error {
	return each(p, tools, func(tool workload.Tool, spec workload.Spec) error {
		err := validate(tool, spec)
		if prober, ok := tool.(workload.Prober); ok && err == nil {
			return prober.Probe(ctx, spec)
		}
		return err
	}, func(plan.Entry) []plan.VM { return []plan.VM{vm} })
}

func validate(tool workload.Tool, spec workload.Spec) error {
	if validator, ok := tool.(workload.Validator); ok {
		return validator.Validate(spec)
	}
	return nil
}

// each checks every distinct spec once, and tells each mistake with the first step that has it.
func each(p *plan.Plan, tools map[string]workload.Tool, check func(workload.Tool, workload.Spec) error, on func(plan.Entry) []plan.VM) error {
	var errs []error
	checked, told := map[string]bool{}, map[string]bool{}
	for _, s := range steps(p) {
		for _, e := range s.Run {
			for _, vm := range slices.DeleteFunc(on(e), func(vm plan.VM) bool { return !e.Runs(vm) }) {
				spec := planned(p, s, e, vm)
				key, err := json.Marshal([]any{e.Group, e.Workload, e.Rate, spec.Vars, spec.Volumes, spec.Duration, spec.Warmup})
				if err != nil {
					return err
				}
				if checked[string(key)] || len(errs) == mostErrors {
					continue
				}
				checked[string(key)] = true
				switch tool, ok := tools[e.Workload.Tool]; {
				case !ok:
					err = fmt.Errorf("this build has no tool %q; use an hcilab and an image from the modules' release", e.Workload.Tool)
				case s.Length() > 0 && spec.Duration <= 0:
					err = errors.New("it would start after the step's end; shorten at or stagger")
				default:
					err = check(tool, spec)
				}
				if err != nil && !told[err.Error()] {
					told[err.Error()], errs = true, append(errs, fmt.Errorf("%s, in step %s: %w", e.Name, s.Name(), err))
				}
			}
		}
	}
	return errors.Join(errs...)
}
