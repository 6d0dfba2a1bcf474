// Package engine runs Terraform or OpenTofu in one of the user's roots.
package engine

import (
	"bytes"
	"cmp"
	"context"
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

// Engine is the program, in one folder.
type Engine struct {
	Program, Dir string
	// Inputs are -var and -var-file arguments, and Env is added to the user's environment.
	Inputs, Env []string
}

// In finds the program, unless it is named, for the root in a folder.
func In(dir, program string) (e Engine, err error) {
	if e.Dir, err = filepath.Abs(dir); err == nil {
		e.Dir, err = filepath.EvalSymlinks(e.Dir)
	}
	entries, _ := os.ReadDir(e.Dir)
	if err != nil || !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return slices.Contains([]string{".tf", ".tofu"}, filepath.Ext(strings.TrimSuffix(entry.Name(), ".json")))
	}) {
		return e, fmt.Errorf("%s is no folder with Terraform files; name a root such as environments/nutanix", dir)
	}
	if e.Program, err = draft.FindEngine(program); err == nil {
		e.Program, err = filepath.Abs(e.Program)
	}
	return e, err
}

// DataDir is where `terraform init` has put the root's modules and providers.
func (e Engine) DataDir() string {
	dir := cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(e.Dir, dir)
}

// OwnState is an error if the user's environment would put a second fleet in the state of their first.
func OwnState() error {
	if strings.Contains(os.Getenv("TF_CLI_ARGS")+os.Getenv("TF_CLI_ARGS_plan")+os.Getenv("TF_CLI_ARGS_apply"), "-state") {
		return errors.New("TF_CLI_ARGS names a state, and this needs one of its own")
	}
	return nil
}

// command is in a process group of its own, so that Ctrl-C reaches it only through ctx.
func (e Engine) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.Program, args...)
	// A log would hold secrets, and end up among the errors.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") })
	cmd.Dir, cmd.Env = e.Dir, slices.Concat(cmd.Env, []string{"PWD=" + e.Dir, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0"}, e.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// Run gives a command's standard output.
func (e Engine) Run(ctx context.Context, args ...string) ([]byte, error) {
	out, err := e.command(ctx, args...).Output()
	var stderr []byte
	if ended, ok := errors.AsType[*exec.ExitError](err); ok {
		stderr = ended.Stderr
	}
	return out, refusal(err, out, stderr)
}

// PlanFile is the name of the plan that Plan saves in a folder. It holds the store's key.
const PlanFile = "plan"

// Plan saves a plan for Apply, and gives what it printed. It takes no lock and writes no state.
func (e Engine) Plan(ctx context.Context, folder string, args ...string) ([]byte, error) {
	return e.Run(ctx, slices.Concat([]string{"plan", "-no-color", "-json", "-lock=false", "-out=" + filepath.Join(folder, PlanFile)}, args, e.Inputs)...)
}

// refusal is a command's error in Terraform's own words.
func refusal(err error, stdout, stderr []byte) error {
	if err == nil {
		return nil
	}
	return errors.New(cmp.Or(strings.TrimSpace(draft.Diagnosed(stdout, "error")), string(bytes.TrimSpace(stderr)), err.Error()))
}

// LastWords leaves out Terraform's account of a provisioner that hcilab ended.
func LastWords(err error) string {
	text := err.Error()
	if _, words, found := strings.Cut(text, "Output: hcilab: "); found {
		return strings.TrimSpace(words)
	}
	return text
}
