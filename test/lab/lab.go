// Package lab holds what the Terratest suites share: the checkout, hcilab, the
// golden image, copies of Terraform roots, and guests under QEMU.
package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
)

// Root is the checkout, or a path within it.
func Root(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elem...)...)
}

// output runs a command in the checkout and gives its standard output.
func output(program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = Root(), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// once makes a helper that does its work once for the test binary.
func once(work func() (string, error)) func(testing.TB) string {
	cached := sync.OnceValues(work)
	return func(t testing.TB) string {
		t.Helper()
		value, err := cached()
		require.NoError(t, err)
		return value
	}
}

// Hcilab builds the program from the checkout and gives its path.
var Hcilab = once(func() (string, error) {
	// The go command leaves an up-to-date program alone, and replaces another by renaming.
	path := Root("bin", "test", "hcilab")
	_, err := output("go", "build", "-buildvcs=false", "-o", path, "./cmd/hcilab")
	return path, err
})

// Image gives the golden qcow2: $HCILAB_IMAGE, or else what scripts/build-image makes.
var Image = once(func() (string, error) {
	if path := os.Getenv("HCILAB_IMAGE"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("HCILAB_IMAGE: %w", err)
		}
		return filepath.Abs(path)
	}
	return output(Root("scripts", "build-image"))
})

// Accelerator is kvm or tcg, as scripts/accelerator finds.
var Accelerator = once(func() (string, error) { return output(Root("scripts", "accelerator")) })

// CopyRoot copies a Terraform root of the checkout, such as "environments/local",
// to a temporary folder, with the modules and blueprints where it expects them.
// State, variable files and results stay behind.
func CopyRoot(t testing.TB, root string) string {
	t.Helper()
	top := t.TempDir()
	for _, folder := range []string{root, "modules", "blueprints", "scripts"} {
		Copy(t, Root(folder), filepath.Join(top, folder))
	}
	return filepath.Join(top, root)
}

// Copy copies a folder without what Terraform and runs leave in one.
func Copy(t testing.TB, from, to string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(from, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		switch left := path != from && leftover(e.Name()); {
		case left && e.IsDir():
			return filepath.SkipDir
		case left:
			return nil
		case e.IsDir():
			return os.MkdirAll(target, 0o755)
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(target, data, info.Mode().Perm())
	}))
}

func leftover(name string) bool {
	return strings.HasPrefix(name, ".") || name == "results" || strings.Contains(name, ".tfstate") ||
		strings.HasSuffix(name, ".tfvars") || strings.HasSuffix(name, ".tfvars.json")
}

// Options are Terratest's for a root. The variables go in a file that Terraform
// loads by itself, so that no secret is among its arguments.
func Options(t testing.TB, dir string, vars map[string]any) *terraform.Options {
	t.Helper()
	SetVars(t, dir, vars)
	return &terraform.Options{
		TerraformDir:    dir,
		TerraformBinary: "terraform",
		NoColor:         true,
		EnvVars:         map[string]string{"CHECKPOINT_DISABLE": "1"},
	}
}

// SetVars replaces the variables of a root.
func SetVars(t testing.TB, dir string, vars map[string]any) {
	t.Helper()
	if vars == nil {
		vars = map[string]any{}
	}
	data, err := json.Marshal(vars)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "terraform.tfvars.json"), data, 0o600))
}
