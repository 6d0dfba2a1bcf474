// Package export writes blueprints to a folder: a run's, for another team to
// run, or one of the catalogue, for a team to make its own.
package export

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/internal/plan"
)

// BlueprintFile is the name of the blueprint within its folder.
const BlueprintFile = "blueprint.yaml"

// Result is what was written, and what else a rerun needs.
type Result struct {
	RunID      string   `json:"run_id"`
	Folder     string   `json:"folder"`
	ParamsFile string   `json:"params_file"`
	Files      []string `json:"files"`
	Nodes      []string `json:"nodes"`
}

// Write writes the blueprint, its files and its params into dir: all of them or
// none. It replaces no file, and no name or link takes it outside dir.
func Write(p *plan.Plan, dir string) (*Result, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	files, paramsName, err := contents(p)
	if err != nil {
		return nil, err
	}
	if err := writeAll(dir, files); err != nil {
		return nil, err
	}
	return &Result{RunID: p.RunID, Folder: dir, ParamsFile: filepath.Join(dir, paramsName), Files: slices.Sorted(maps.Keys(files)), Nodes: p.Nodes}, nil
}

func writeAll(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // a handle on a folder has nothing to flush
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := root.Lstat(name); err == nil {
			return fmt.Errorf("%s exists, and hcilab replaces nothing; choose a new or empty folder", filepath.Join(dir, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot write %s: %w; choose a new or empty folder", filepath.Join(dir, name), err)
		}
	}
	for i, name := range names {
		if err := create(root, name, files[name]); err != nil {
			for _, written := range names[:i] {
				err = errors.Join(err, root.Remove(written))
			}
			return fmt.Errorf("cannot write %s: %w", filepath.Join(dir, name), err)
		}
	}
	return nil
}

func create(root *os.Root, name, text string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

func contents(p *plan.Plan) (files map[string]string, paramsName string, err error) {
	if p.Blueprint == "" {
		return nil, "", fmt.Errorf("the plan of %s does not hold its blueprint", p.RunID)
	}
	files = map[string]string{BlueprintFile: p.Blueprint}
	for name, text := range p.Files {
		// Guests can write to the bucket, so the plan is not trusted.
		if !fs.ValidPath(name) || !filepath.IsLocal(name) || name == "." || name == BlueprintFile {
			return nil, "", fmt.Errorf("the plan names a file %q, which no blueprint's folder can hold; the stored plan is damaged, and nothing was written", name)
		}
		files[name] = text
	}
	paramsName = "params.yaml"
	for n := 2; files[paramsName] != ""; n++ { // the blueprint has a file of that name
		paramsName = fmt.Sprintf("params-%d.yaml", n)
	}
	var params strings.Builder
	fmt.Fprintf(&params, "# The params of run %s, which had %d nodes. Pass this file as params_file.\n", p.RunID, len(p.Nodes))
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		// Go's escapes are all YAML's too.
		fmt.Fprintf(&params, "%q: %q\n", name, p.Params[name])
	}
	files[paramsName] = params.String()
	return files, paramsName, nil
}
