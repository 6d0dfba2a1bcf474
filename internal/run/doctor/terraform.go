package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hcilab/internal/run/draft"
)

// siteAddress ends the address of the resource in which modules/preflight describes a site.
const siteAddress = "module.preflight.terraform_data.site"

// engine is Terraform or OpenTofu in one folder.
type engine struct {
	program, dir string
	// inputs are -var and -var-file arguments, and env is added to the user's environment.
	inputs, env []string
	// workspace is known only of a twin.
	workspace string
}

// command is in a process group of its own, so that Ctrl-C reaches it only through ctx.
func (e engine) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.program, args...)
	// A log would hold secrets, and end up among the errors.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") })
	cmd.Dir, cmd.Env = e.dir, slices.Concat(cmd.Env, []string{"PWD=" + e.dir, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0"}, e.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func (e engine) run(ctx context.Context, args ...string) ([]byte, error) {
	out, err := e.command(ctx, args...).Output()
	var stderr []byte
	if ended, ok := errors.AsType[*exec.ExitError](err); ok {
		stderr = ended.Stderr
	}
	return out, refusal(err, out, stderr)
}

// refusal is a command's error in Terraform's own words.
func refusal(err error, stdout, stderr []byte) error {
	if err == nil {
		return nil
	}
	return errors.New(cmp.Or(strings.TrimSpace(draft.Diagnosed(stdout, "error")), string(bytes.TrimSpace(stderr)), err.Error()))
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

// plan takes no lock and writes no state. With an error it still gives what was planned until then.
func (e engine) plan(ctx context.Context, folder string, args ...string) (p planned, err error) {
	file := filepath.Join(folder, "plan")
	out, refused := e.run(ctx, slices.Concat([]string{"plan", "-no-color", "-json", "-lock=false", "-out=" + file}, args, e.inputs)...)
	shown, err := e.run(ctx, "show", "-no-color", "-json", file)
	if err == nil {
		if err = json.Unmarshal(shown, &p); err != nil {
			err = fmt.Errorf("%s printed no plan (%w); hcilab needs Terraform or OpenTofu 1.9 or later", e.program, err)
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
