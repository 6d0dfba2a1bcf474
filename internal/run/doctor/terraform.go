package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/internal/run/draft"
	"hcilab/internal/run/engine"
)

// siteAddress ends the address of the resource in which modules/preflight describes a site.
const siteAddress = "module.preflight.terraform_data.site"

// config is a root as the doctor runs it. Its workspace is known only of a twin.
type config struct {
	engine.Engine
	workspace string
}

// planned is the part of `terraform show -json` that the doctor reads.
type planned struct {
	Variables map[string]any
	Changes   []change `json:"resource_changes"`
	// warnings are those of check blocks.
	warnings string
}

type change struct {
	Address, Mode, Type string
	Change              struct {
		Actions   []string
		Importing any
		Before    struct{ ID any }
		After     struct {
			Triggers json.RawMessage `json:"triggers_replace"`
		}
	}
}

func (c change) is(action string) bool { return slices.Equal(c.Change.Actions, []string{action}) }

// plan gives, with an error, what was planned until then.
func (e config) plan(ctx context.Context, folder string, args ...string) (p planned, err error) {
	out, refused := e.Plan(ctx, folder, args...)
	shown, err := e.Run(ctx, "show", "-no-color", "-json", filepath.Join(folder, engine.PlanFile))
	if err == nil {
		if err = json.Unmarshal(shown, &p); err != nil {
			err = fmt.Errorf("%s printed no plan (%w); hcilab needs Terraform or OpenTofu 1.9 or later", e.Program, err)
		}
	}
	p.warnings = draft.Diagnosed(out, "warning")
	return p, cmp.Or(refused, err)
}

// modules lists the addresses of the platform modules, each with a dot at its end.
func (p planned) modules() (addresses []string) {
	for _, c := range p.Changes {
		if module, ok := strings.CutSuffix(c.Address, siteAddress); ok && !c.is("delete") {
			addresses = append(addresses, module)
		}
	}
	return addresses
}

func (p planned) at(address string) change {
	if i := slices.IndexFunc(p.Changes, func(c change) bool { return c.Address == address }); i >= 0 {
		return p.Changes[i]
	}
	return change{}
}

// site reads a platform module's, with what the state has of its fleet and its image.
func (p planned) site(module string) (*Site, error) {
	var d description
	if c := p.at(module + siteAddress); c.is("no-op") {
		return nil, errors.New("`terraform state list` failed, so the plan has only the site of an earlier apply")
	} else if json.Unmarshal(c.Change.After.Triggers, &d) != nil || d.Site == "" || d.Plan == "" {
		return nil, errors.New("the plan leaves the site unknown until apply")
	}
	s, err := d.read()
	if err != nil {
		return nil, err
	}
	if id, _ := p.at(module + "module.experiment.terraform_data.fleet").Change.Before.ID.(string); len(id) >= 8 {
		s.Order.FleetID = id[:8]
	}
	for _, address := range []string{"vsphere_content_library_item.image[0]", "nutanix_images_v2.pulled[0]"} {
		if c := p.at(module + address); c.is("no-op") {
			s.Order.Image.Item, _ = c.Change.Before.ID.(string)
		}
	}
	return s, nil
}
