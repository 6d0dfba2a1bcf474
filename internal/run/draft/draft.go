// Package draft plans a blueprint with the modules that are built into hcilab, for no cluster in particular.
package draft

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/blueprints"
	"hcilab/internal/plan"
	"hcilab/internal/plan/export"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/tools"
	"hcilab/modules"
)

// MostNodes is as far as Terraform's range() counts.
const MostNodes = 1024

// Inputs are those of modules/check.
type Inputs struct {
	// Blueprint is a folder, its blueprint.yaml, or else a name in the catalogue.
	Blueprint       string            `json:"blueprint"`
	Params          map[string]string `json:"params,omitempty"`
	ParamsFile      string            `json:"params_file,omitempty"`
	Platform        string            `json:"platform,omitempty"`
	Nodes           int               `json:"node_count"`
	SCSIControllers int               `json:"scsi_controllers,omitempty"`
}

// Checked is what a blueprint without mistakes will take.
type Checked struct {
	// Folder is empty for a blueprint of the catalogue.
	Folder    string          `json:"folder"`
	Name      string          `json:"name"`
	Needs     string          `json:"needs"`
	Footprint json.RawMessage `json:"footprint"`
}

// Platforms names those whose limits are known.
func Platforms() []string {
	names, _ := fs.Glob(modules.FS, "*/limits.yaml") // the pattern is valid
	for i, name := range names {
		names[i] = path.Dir(name)
	}
	return names
}

// Check plans the blueprint with the program terraform, or one that it finds, and has each tool check its jobs.
func Check(ctx context.Context, terraform string, in Inputs) (checked Checked, err error) {
	if err := in.check(); err != nil {
		return checked, err
	}
	if checked.Folder, err = findFolder(in.Blueprint); err != nil {
		return checked, err
	}
	if in.ParamsFile != "" {
		if in.ParamsFile, err = filepath.Abs(in.ParamsFile); err != nil {
			return checked, err
		}
	}
	tree, err := os.MkdirTemp("", "hcilab-check-")
	if err != nil {
		return checked, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tree)) }()
	catalogue := filepath.Join(tree, "blueprints")
	if err := errors.Join(os.CopyFS(catalogue, blueprints.FS), os.CopyFS(filepath.Join(tree, "modules"), modules.FS)); err != nil {
		return checked, err
	}
	if checked.Folder != "" {
		in.Blueprint = checked.Folder
	} else {
		in.Blueprint = filepath.Join(catalogue, in.Blueprint)
	}

	planned, err := planRoot(ctx, terraform, filepath.Join(tree, "modules", "check"), in)
	if err != nil {
		return checked, errors.New(strings.ReplaceAll(err.Error(), catalogue+string(filepath.Separator), ""))
	}
	p, err := plan.Parse(planned.Values.Outputs.Draft.Value)
	if err != nil {
		return checked, err
	}
	checked.Name, checked.Needs, checked.Footprint = p.Name, planned.needs(), planned.Values.Outputs.Footprint.Value
	return checked, check.Plan(p, tools.New())
}

func (in Inputs) check() error {
	switch {
	case in.Platform != "" && !slices.Contains(Platforms(), in.Platform):
		return fmt.Errorf("there is no platform %q; choose from: %s", in.Platform, strings.Join(Platforms(), ", "))
	case in.Nodes < 1 || in.Nodes > MostNodes:
		return fmt.Errorf("cannot plan for %d nodes; give 1 to %d", in.Nodes, MostNodes)
	}
	return nil
}

// findFolder gives none for a blueprint of the catalogue. The user's own wins, since it is the one that is being edited.
func findFolder(blueprint string) (string, error) {
	folder := blueprint
	if filepath.Base(folder) == export.BlueprintFile {
		folder = filepath.Dir(folder)
	}
	_, err := os.Stat(filepath.Join(folder, export.BlueprintFile))
	switch {
	case err == nil:
		return filepath.Abs(folder)
	case errors.Is(err, fs.ErrPermission):
		return "", err
	case slices.Contains(export.Catalogue(), blueprint):
		return "", nil
	}
	return "", fmt.Errorf("there is no blueprint %q. Give a folder that holds %s, or one of: %s", blueprint, export.BlueprintFile, strings.Join(export.Catalogue(), " "))
}
