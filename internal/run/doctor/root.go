package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/run/engine"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/tools"
)

// Root is a Terraform root that calls a platform module, and how to examine it.
type Root struct {
	Dir string
	// Terraform is the program. Empty finds one.
	Terraform      string
	Vars, VarFiles []string
	// Workspace, if set, takes the place of the one that is selected.
	Workspace string
	// Canary also boots a VM, and tells Say how far that is.
	Canary bool
	Say    func(string)
}

// Examined is what a root's plan shows.
type Examined struct {
	Checks []checkup.Check
	// Plans has the draft of each platform module's run.
	Plans []*plan.Plan
	// Variables has each of the root's, as {"value": ...}. Some are secret.
	Variables map[string]any
	// Imports names the resources that the root would take over, and a destroy then remove.
	Imports []string
}

// Examine plans the root and checks each site in it. Its error is for a root that cannot be examined at all.
func (r Root) Examine(ctx context.Context) (seen Examined, err error) {
	e, err := r.config()
	if err != nil {
		return seen, err
	}
	// A saved plan holds the store's key.
	private, err := os.MkdirTemp("", "hcilab-doctor-")
	if err != nil {
		return seen, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(private)) }()

	// A site's description ignores changes, so only a plan to replace it shows today's.
	listed, _ := e.Run(ctx, "state", "list") // it fails before the first apply
	var replace []string
	for address := range strings.Lines(string(listed)) {
		if address = strings.TrimSpace(address); strings.HasSuffix(address, siteAddress) {
			replace = append(replace, "-replace="+address)
		}
	}
	p, refused := e.plan(ctx, private, replace...)
	modules := p.modules()
	if refused == nil && len(modules) == 0 {
		return seen, fmt.Errorf("%s calls none of hcilab's platform modules, or those of an earlier release; name a root such as environments/nutanix", e.Dir)
	}

	var notes checkup.Notes
	if notes.Well("%s plans it", filepath.Base(e.Program)); refused != nil {
		notes.Add(checkup.Failed, refused.Error(), "Mend that, as Terraform would refuse to apply it.")
	} else if p.warnings != "" {
		notes.Add(checkup.Warning, p.warnings, "Mend that, or apply with the warning.")
	}
	checks := []checkup.Check{notes.Check("plan")}
	hidden := slices.Concat(inEnvironment(), in("", p.Variables))
	for _, variable := range r.Vars {
		name, value, _ := strings.Cut(variable, "=")
		hidden = append(hidden, in(name, value)...)
	}
	if len(modules) == 0 {
		checks = append(checks, checkup.Skip("the plan ends before it describes the site", "Mend plan first.", r.unmade()...)...)
	}
	for _, module := range modules {
		var found []checkup.Check
		if s, err := p.site(module); err != nil {
			found = checkup.Skip(err.Error(), "Apply makes these checks once it knows the site.", r.unmade()...)
		} else {
			hidden, seen.Plans = append(hidden, s.secrets()...), append(seen.Plans, s.Order.Plan)
			found = r.examineSite(ctx, e, module, s, refused == nil)
		}
		for i := range found {
			if len(modules) > 1 {
				found[i].Seen = strings.TrimSuffix(module, ".") + ": " + found[i].Seen
			}
		}
		checks = append(checks, found...)
	}
	for _, c := range p.Changes {
		if c.Change.Importing != nil {
			seen.Imports = append(seen.Imports, c.Address)
		}
	}
	seen.Checks, seen.Variables = hidden.hide(checks), p.Variables
	return seen, ctx.Err()
}

func (r Root) unmade() []checkup.Probe {
	if r.Canary {
		return []checkup.Probe{{Name: "site"}, {Name: "canary"}}
	}
	return []checkup.Probe{{Name: "site"}}
}

func (r Root) config() (e config, err error) {
	if e.Engine, err = engine.In(r.Dir, r.Terraform); err != nil {
		return e, err
	}
	if r.Workspace != "" {
		e.Env = []string{"TF_WORKSPACE=" + r.Workspace}
	}
	for _, file := range r.VarFiles {
		if file, err = filepath.Abs(file); err != nil {
			return e, err
		}
		e.Inputs = append(e.Inputs, "-var-file="+file)
	}
	for _, variable := range r.Vars {
		e.Inputs = append(e.Inputs, "-var="+variable)
	}
	return e, nil
}

func (r Root) examineSite(ctx context.Context, e config, module string, s *Site, planned bool) []checkup.Check {
	// Apply runs its programs in the root.
	inRoot := func(program string) string {
		if strings.Contains(program, "/") && !filepath.IsAbs(program) {
			return filepath.Join(e.Dir, program)
		}
		return program
	}
	for _, command := range s.Order.Config.Hooks {
		command[0] = inRoot(command[0])
	}
	checks := checkup.Run(ctx, checkup.Probe{Name: "jobs", Look: func(_ context.Context, n *checkup.Notes) error {
		p := s.Order.Plan
		n.Well("the tools accept %s: %s, %s", p.Name, unit.Plural(len(p.VMs()), "VM"), unit.Plural(len(p.Steps), "step"))
		if err := check.Plan(p, tools.New()); err != nil {
			n.Add(checkup.Failed, err.Error(), "Correct the blueprint's job files.")
		}
		return nil
	}}, checkup.Probe{Name: "hcilab", Look: func(_ context.Context, n *checkup.Notes) error {
		path, err := exec.LookPath(inRoot(s.Hcilab))
		if n.Well("apply will run %s", path); err != nil {
			n.Add(checkup.FailedIf(s.Attended || s.BuiltIn || s.Order.NeedsLogin), fmt.Sprintf("apply will find no program %q", s.Hcilab), "Put hcilab on PATH, or give its path in the input hcilab.")
		}
		return nil
	}})
	checks = append(checks, s.Check(ctx, drivers.New)...)
	c := canary{say: r.Say, root: e, module: module, site: s}
	switch {
	case !r.Canary:
		return append(checks, c.abandoned()...)
	case !planned || ctx.Err() != nil:
		return append(checks, checkup.Skip("no VM was booted", "Mend plan first.", checkup.Probe{Name: "canary"})...)
	}
	return append(checks, c.fly(ctx)...)
}
