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
	"hcilab/internal/platform/drivers"
	"hcilab/internal/run/draft"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/tools"
)

// Root is a Terraform root that calls a platform module, and how to examine it.
type Root struct {
	Dir string
	// Terraform is the program. Empty finds one.
	Terraform      string
	Vars, VarFiles []string
	// Canary also boots a VM, and tells Say how far that is.
	Canary bool
	Say    func(string)
}

// Examine plans the root and checks each site in it. Its error is for a root that cannot be examined at all.
func (r Root) Examine(ctx context.Context) (checks []checkup.Check, err error) {
	e, err := r.engine()
	if err != nil {
		return nil, err
	}
	// A saved plan holds the store's key.
	private, err := os.MkdirTemp("", "hcilab-doctor-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(private)) }()

	// A site's description ignores changes, so only a plan to replace it shows today's.
	listed, _ := e.run(ctx, "state", "list") // it fails before the first apply
	var replace []string
	for address := range strings.Lines(string(listed)) {
		if address = strings.TrimSpace(address); strings.HasSuffix(address, siteAddress) {
			replace = append(replace, "-replace="+address)
		}
	}
	p, refused := e.plan(ctx, private, replace...)
	modules := p.modules()
	if refused == nil && len(modules) == 0 {
		return nil, fmt.Errorf("%s calls none of hcilab's platform modules, or those of an earlier release; name a root such as environments/nutanix", e.dir)
	}

	var notes checkup.Notes
	if notes.Well("%s plans it", filepath.Base(e.program)); refused != nil {
		notes.Add(checkup.Failed, refused.Error(), "Mend that, as Terraform would refuse to apply it.")
	} else if p.warnings != "" {
		notes.Add(checkup.Warning, p.warnings, "Mend that, or apply with the warning.")
	}
	checks = append(checks, notes.Check("plan"))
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
			hidden = append(hidden, s.secrets()...)
			found = r.examineSite(ctx, e, module, s, refused == nil)
		}
		for i := range found {
			if len(modules) > 1 {
				found[i].Seen = strings.TrimSuffix(module, ".") + ": " + found[i].Seen
			}
		}
		checks = append(checks, found...)
	}
	return hidden.hide(checks), ctx.Err()
}

func (r Root) unmade() []checkup.Probe {
	if r.Canary {
		return []checkup.Probe{{Name: "site"}, {Name: "canary"}}
	}
	return []checkup.Probe{{Name: "site"}}
}

func (r Root) engine() (e engine, err error) {
	if e.dir, err = filepath.Abs(r.Dir); err == nil {
		e.dir, err = filepath.EvalSymlinks(e.dir)
	}
	entries, _ := os.ReadDir(e.dir)
	if err != nil || !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return slices.Contains([]string{".tf", ".tofu"}, filepath.Ext(strings.TrimSuffix(entry.Name(), ".json")))
	}) {
		return e, fmt.Errorf("%s is no folder with Terraform files; name a root such as environments/nutanix", r.Dir)
	}
	if e.program, err = draft.FindEngine(r.Terraform); err != nil {
		return e, err
	}
	for _, file := range r.VarFiles {
		if file, err = filepath.Abs(file); err != nil {
			return e, err
		}
		e.inputs = append(e.inputs, "-var-file="+file)
	}
	for _, variable := range r.Vars {
		e.inputs = append(e.inputs, "-var="+variable)
	}
	e.program, err = filepath.Abs(e.program)
	return e, err
}

func (r Root) examineSite(ctx context.Context, e engine, module string, s *Site, planned bool) []checkup.Check {
	// Apply runs its programs in the root.
	inRoot := func(program string) string {
		if strings.Contains(program, "/") && !filepath.IsAbs(program) {
			return filepath.Join(e.dir, program)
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
