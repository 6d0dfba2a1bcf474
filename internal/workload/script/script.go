// Package script runs a blueprint's own script as a load or as preparation.
package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Tool runs scripts. It keeps nothing between steps.
type Tool struct{}

// New gives the tool.
func New() workload.Tool { return Tool{} }

// Prepare writes the blueprint's files to a folder, in which the script will run.
func (Tool) Prepare(_ context.Context, spec workload.Spec) (workload.Job, error) {
	name := spec.Entry.Workload.File
	source, argv, err := read(spec)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(spec.StateDir, "work-")
	if err != nil {
		return nil, err
	}
	j := &job{spec: spec, folder: folder, argv: append(argv, filepath.Join(folder, name)), env: environment(spec)}
	j.outcome = record.Outcome{AsRun: map[string]string{name: source, "environment": strings.Join(j.env, "\n")}}
	if spec.Entry.Rate > 0 {
		j.outcome.Loads = []record.Load{{Writes: true, Paced: true, RateOps: spec.Entry.Rate}}
	}
	files := maps.Clone(spec.Files)
	files[name] = source
	if err := writeFiles(folder, files); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// Probe says whether the image has the script's interpreter.
func (Tool) Probe(_ context.Context, spec workload.Spec) error {
	_, _, err := read(spec)
	return err
}

// read gives the script, and the command that will interpret it. It reads the #! line
// as the kernel would, so that a missing interpreter is named before the step starts.
func read(spec workload.Spec) (source string, argv []string, err error) {
	name := spec.Entry.Workload.File
	if source, err = workload.Text(spec.Files, name); err != nil {
		return "", nil, err
	}
	first, _, _ := strings.Cut(source, "\n")
	line, ok := strings.CutPrefix(first, "#!")
	if !ok {
		line = "bash"
	}
	argv = strings.SplitN(strings.TrimSpace(line), " ", 2)
	if _, err := exec.LookPath(argv[0]); err != nil {
		return "", nil, fmt.Errorf("%s: the image has no %q, which the #! line asks for; guests download nothing, so add it to the image", name, argv[0])
	}
	if len(argv) > 1 {
		argv[1] = strings.TrimSpace(argv[1])
	}
	return source, argv, nil
}

func writeFiles(folder string, files map[string]string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for name, text := range files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(text), 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// environment has every name that a job file could use as ${name}, so that the same works in a shell.
func environment(spec workload.Spec) []string {
	seconds := func(s float64) string { return strconv.FormatFloat(math.Ceil(s), 'f', 0, 64) }
	vars := map[string]string{}
	for _, v := range spec.Volumes {
		vars[v.Name()] = v.Path
		vars[v.Role] = strings.TrimSpace(vars[v.Role] + " " + v.Path)
	}
	maps.Copy(vars, spec.Vars)
	maps.Copy(vars, map[string]string{
		"HCILAB_RUN_ID":    spec.RunID,
		"HCILAB_VM":        spec.VM.Name,
		"HCILAB_VM_INDEX":  strconv.Itoa(spec.VM.Index),
		"HCILAB_NODE":      spec.VM.Node,
		"HCILAB_DURATION":  seconds(spec.Duration.Seconds()),
		"HCILAB_WARMUP":    seconds(spec.Warmup.Seconds()),
		"HCILAB_ATTEMPT":   strconv.Itoa(max(spec.Attempt, 1)),
		"HCILAB_RATE":      strconv.FormatFloat(spec.Entry.Rate, 'f', -1, 64),
		"HCILAB_SEED":      strconv.FormatUint(spec.Seed>>1, 10), // fits a shell's arithmetic
		"HCILAB_RAW_DIR":   spec.RawDir,
		"HCILAB_STATE_DIR": spec.StateDir,
	})
	var env []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	return env
}
