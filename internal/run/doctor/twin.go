package doctor

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/internal/run/engine"
)

//go:embed canary
var canaryFiles embed.FS

const lockFile = ".terraform.lock.hcl"

// twin is the same root in another folder, with a state of its own whatever the root's backend.
// Its folder lies as deep under top as the root does under /, so that each relative path means the same.
func (e config) twin(ctx context.Context, top string) (config, error) {
	workspace, err := e.Run(ctx, "workspace", "show")
	err = cmp.Or(engine.OwnState(), err)
	e.Dir, e.workspace = filepath.Join(top, e.Dir), strings.TrimSpace(string(workspace))
	e.Env = []string{"TF_DATA_DIR=.terraform", "TF_WORKSPACE=" + e.workspace, "TF_CLI_ARGS_init=", "TF_CLI_ARGS_apply=", "TF_CLI_ARGS="}
	if all := os.Getenv("TF_CLI_ARGS"); all != "" { // which may name the inputs
		e.Env = append(e.Env, "TF_CLI_ARGS_plan="+all+" "+os.Getenv("TF_CLI_ARGS_plan"))
	}
	return e, err
}

// furnish makes the twin of a root, in which one module call has other inputs. It needs no network.
func (twin config) furnish(ctx context.Context, root config, top, call string, inputs map[string]any) error {
	for _, dir := range []string{".terraform", filepath.Join("terraform.tfstate.d", twin.workspace)} {
		if err := os.MkdirAll(filepath.Join(twin.Dir, dir), 0o700); err != nil {
			return err
		}
	}
	for dir, last := root.Dir, ""; dir != last; dir, last = filepath.Dir(dir), dir {
		entries, _ := os.ReadDir(dir) // what cannot be listed is hardly named
		for _, entry := range entries {
			if dir == root.Dir && (strings.Contains(entry.Name(), "terraform.tfstate") || entry.Name() == lockFile) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			if err := os.Symlink(path, filepath.Join(top, path)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	override, err := json.Marshal(map[string]any{
		"terraform": map[string]any{"backend": map[string]any{"local": struct{}{}}},
		"module":    map[string]any{call: inputs},
	})
	lock, _ := os.ReadFile(filepath.Join(root.Dir, lockFile)) // init writes one if there is none
	if err = errors.Join(err,
		os.CopyFS(filepath.Join(twin.Dir, ".terraform"), canaryFiles),
		os.Symlink(filepath.Join(root.DataDir(), "modules"), filepath.Join(twin.Dir, ".terraform", "modules")),
		os.WriteFile(filepath.Join(twin.Dir, lockFile), lock, 0o600),
		os.WriteFile(filepath.Join(twin.Dir, "zzz_canary_override.tf.json"), override, 0o600),
	); err != nil {
		return err
	}
	_, err = twin.Run(ctx, "init", "-no-color", "-get=false", "-plugin-dir="+filepath.Join(root.DataDir(), "providers"))
	return err
}

// onlyMakes is nil if a plan makes a module's own resources and does nothing else, so that destroy can take nobody else's.
func (p planned) onlyMakes(module string) error {
	at := slices.IndexFunc(p.Changes, func(c change) bool {
		return c.Mode == "managed" && (!c.is("create") || c.Change.Importing != nil || !strings.HasPrefix(c.Address, module))
	})
	if at >= 0 {
		return fmt.Errorf("a fleet in a second state would also take over %s", p.Changes[at].Address)
	}
	return nil
}

// described gives the site of a state that has one, and its run.
func (e config) described(ctx context.Context) (*Site, string, error) {
	var state struct {
		Resources []struct {
			Module, Type, Name string
			Instances          []struct{ Attributes json.RawMessage }
		}
	}
	out, err := e.Run(ctx, "state", "pull")
	if err = cmp.Or(err, json.Unmarshal(out, &state)); err != nil {
		return nil, "", err
	}
	for _, r := range state.Resources {
		var site struct {
			Triggers struct{ Value description } `json:"triggers_replace"`
		}
		if strings.HasSuffix(r.Module+"."+r.Type+"."+r.Name, siteAddress) && len(r.Instances) == 1 && json.Unmarshal(r.Instances[0].Attributes, &site) == nil {
			s, err := site.Triggers.Value.read()
			return s, site.Triggers.Value.RunID, err
		}
	}
	return nil, "", errors.New("the state describes no site")
}
