package draft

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
)

// planned is the part of `terraform show -json` that a check reads.
type planned struct {
	Values struct {
		Outputs struct {
			Draft     struct{ Value []byte } `json:"draft_gz"`
			Footprint struct{ Value json.RawMessage }
		}
	} `json:"planned_values"`
	Changes []struct {
		Name   string
		Change struct{ After struct{ Input any } }
	} `json:"resource_changes"`
}

// needs gives the words that a plan of any platform prints as terraform_data.needs.
func (p *planned) needs() string {
	for _, resource := range p.Changes {
		if words, ok := resource.Change.After.Input.(string); ok && resource.Name == "needs" {
			return strings.TrimSpace(words)
		}
	}
	return ""
}

// planRoot plans a root module that needs no provider.
func planRoot(ctx context.Context, program, root string, inputs any) (*planned, error) {
	program, err := FindEngine(program)
	if err != nil {
		return nil, err
	}
	variables, err := json.Marshal(inputs)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(root, "terraform.tfvars.json"), variables, 0o600); err != nil {
		return nil, err
	}
	var out []byte
	for _, args := range [][]string{{"init", "-input=false"}, {"plan", "-input=false", "-json", "-out=plan"}, {"show", "-json", "plan"}} {
		cmd := exec.CommandContext(ctx, program, slices.Concat([]string{"-chdir=" + root, args[0], "-no-color"}, args[1:])...)
		var stderr bytes.Buffer
		cmd.Env, cmd.Stderr = environment(), &stderr
		if out, err = cmd.Output(); err == nil {
			continue
		}
		if mistakes := Diagnosed(out, "error"); mistakes != "" {
			return nil, errors.New(mistakes)
		}
		return nil, fmt.Errorf("`%s %s` failed (%w); a check needs Terraform or OpenTofu 1.9 or later\n%s", program, args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	var p planned
	if err := json.Unmarshal(out, &p); err != nil {
		return nil, fmt.Errorf("%s printed no plan (%w); a check needs Terraform or OpenTofu 1.9 or later", program, err)
	}
	return &p, nil
}

// FindEngine gives the program that is named, or else terraform or tofu.
func FindEngine(named string) (string, error) {
	if named != "" {
		return exec.LookPath(named)
	}
	for _, program := range []string{"terraform", "tofu"} {
		if found, err := exec.LookPath(program); err == nil {
			return found, nil
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH; install one, 1.9 or later, or name it with --terraform")
}

// environment leaves out the user's TF_ variables, which are for their own roots: TF_DATA_DIR would
// have init write there, and TF_VAR_params would change the answer. It also keeps the engine off the network.
func environment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_") })
	return append(kept, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+os.DevNull, "OTEL_TRACES_EXPORTER=")
}

// Diagnosed gives the errors in the output of a command with -json, without Terraform's account of where
// they arose. For the severity "warning" it gives the check blocks that failed.
func Diagnosed(out []byte, severity string) string {
	var mistakes []string
	for line := range bytes.Lines(out) {
		var message struct {
			Diagnostic struct{ Severity, Summary, Detail string }
		}
		if json.Unmarshal(line, &message) == nil && message.Diagnostic.Severity == severity &&
			(severity == "error" || strings.HasPrefix(message.Diagnostic.Summary, "Check block assertion failed")) {
			words, _, _ := strings.Cut(cmp.Or(message.Diagnostic.Detail, message.Diagnostic.Summary), "\n\nThis was checked by")
			mistakes = append(mistakes, words)
		}
	}
	return strings.Join(mistakes, "\n")
}
