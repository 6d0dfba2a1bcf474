package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/run/doctor"
	"hcilab/internal/run/engine"
)

// open initialises each side's root, and takes its workspace.
func (r *runner) open(ctx context.Context) error {
	initialised := map[string]bool{}
	for _, side := range r.Sides {
		e, err := engine.In(side.Root, r.Terraform)
		if err = cmp.Or(err, engine.OwnState()); err == nil && !initialised[e.Dir] {
			initialised[e.Dir] = true
			_, err = e.Run(ctx, "init", "-no-color")
		}
		s := &site{Side: side, engine: e, workspace: "hcilab-" + r.Name + "-" + side.Name}
		if err == nil {
			err = os.MkdirAll(private(e, s.workspace), 0o700)
		}
		if err == nil {
			err = r.lock(filepath.Join(private(e, s.workspace), "lock"))
		}
		if err != nil {
			return fmt.Errorf("side %s: %w", side.Name, err)
		}
		s.engine.Env = []string{"TF_WORKSPACE=" + s.workspace}
		for _, file := range append(slices.Clone(side.VarFiles), s.inputsFile()) {
			s.engine.Inputs = append(s.engine.Inputs, "-var-file="+file)
		}
		r.sites = append(r.sites, s)
	}
	return nil
}

// check has the doctor examine every blueprint on every side, and gives the jobs in their order.
func (r *runner) check(ctx context.Context) (jobs []job, err error) {
	var mistakes []string
	for _, item := range r.Blueprints {
		var pairings []*pairing
		for _, s := range r.sites {
			p := &pairing{Item: item, site: s}
			r.Say("Checking " + p.String())
			if err := r.examine(ctx, p); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				mistakes = append(mistakes, p.String()+": "+err.Error())
			}
			pairings = append(pairings, p)
		}
		for round := 1; round <= *r.Rounds; round++ {
			jobs = append(jobs, lists.Map(pairings, func(p *pairing) job { return job{p, round} })...)
		}
	}
	if len(mistakes) > 0 {
		return nil, fmt.Errorf("nothing was run, since the check failed for:\n%s", strings.Join(mistakes, "\n"))
	}
	return jobs, nil
}

func (r *runner) examine(ctx context.Context, p *pairing) error {
	s := p.site
	if err := r.writeInputs(p, ""); err != nil {
		return err
	}
	seen, err := doctor.Root{Dir: s.Root, Terraform: r.Terraform, Workspace: s.workspace, VarFiles: append(slices.Clone(s.VarFiles), s.inputsFile())}.Examine(ctx)
	if err != nil {
		return err
	}
	tell := func(c checkup.Check) string { return c.Name + ": " + strings.TrimSuffix(c.Seen, ".") + ". " + c.Fix }
	lacking := lists.Where(slices.Concat(setBySuite, slices.Sorted(maps.Keys(s.Vars))), func(name string) bool { return seen.Variables[name] == nil })
	switch failed := checkup.With(checkup.Failed, seen.Checks); {
	case len(seen.Variables) > 0 && len(lacking) > 0:
		return fmt.Errorf("its root has no input %s; correct the name, or declare it and pass it to the platform's module, as those in environments/ do", strings.Join(lacking, ", "))
	case len(failed) > 0:
		return errors.New(strings.Join(lists.Map(failed, tell), "\n"))
	case len(seen.Imports) > 0:
		return fmt.Errorf("its root imports %s, which the suite would then destroy; use a data source, or a root without that", unit.Names(seen.Imports))
	case len(seen.Plans) != 1:
		return errors.New("its root must call one platform module, with inputs that are known before the apply")
	}
	for _, warning := range checkup.With(checkup.Warning, seen.Checks) {
		r.Say("  warning, " + tell(warning))
	}
	p.plan, s.labels = seen.Plans[0], map[string]string{}
	variable, _ := seen.Variables["labels"].(map[string]any)
	labels, _ := variable["value"].(map[string]any)
	for name, label := range labels {
		s.labels[name] = fmt.Sprint(label)
	}
	return nil
}

// estimate says how long some jobs will take.
func estimate(jobs []job) string {
	var least, most float64
	for _, j := range jobs {
		own, longest := j.seconds()
		least, most = least+own, most+longest
	}
	if most > least {
		return unit.Seconds(least) + " to " + unit.Seconds(most)
	}
	return unit.Seconds(least)
}
