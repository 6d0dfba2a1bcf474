package platform

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// Release is the commit whose Terraform state today's modules must take over.
const Release = "1d28dcd"

// Released writes that commit's tree to a temporary folder, and gives the folder.
// It skips the test where git has no such history.
func Released(t testing.TB) string {
	t.Helper()
	if exec.Command("git", "-C", lab.Root(), "cat-file", "-e", Release+"^{tree}").Run() != nil {
		testenv.Skip(t, "the upgrade from "+Release+": this checkout's git history lacks that commit")
	}
	top, archive := t.TempDir(), filepath.Join(t.TempDir(), "released.tar")
	execute(t, lab.Root(), "git", "archive", "--output", archive, Release)
	execute(t, top, "tar", "-xf", archive)
	return top
}

// ReleasedEnvironment is Environment, in a tree from Released.
func ReleasedEnvironment(t testing.TB, name string) *terraform.Options {
	t.Helper()
	options := lab.Options(t, filepath.Join(Released(t), "environments", name), nil)
	options.Logger = logger.Discard
	initialize(t, options, providers[name])
	return options
}

// ReleasedHcilab builds the program of a ReleasedEnvironment that has not been upgraded, as its bin/hcilab.
func ReleasedHcilab(t testing.TB, options *terraform.Options) string {
	t.Helper()
	top := filepath.Join(options.TerraformDir, "..", "..")
	program := filepath.Join(top, "bin", "hcilab")
	execute(t, top, "go", "build", "-buildvcs=false", "-o", program, "./cmd/hcilab")
	return program
}

// Upgrade does to a ReleasedEnvironment what a user would: today's modules, root and
// bin/hcilab take the place of the old, and it is initialized again. State, variables
// and blueprints stay.
func Upgrade(t testing.TB, options *terraform.Options) {
	t.Helper()
	dir := options.TerraformDir
	top, name := filepath.Join(dir, "..", ".."), filepath.Base(dir)
	old, err := filepath.Glob(filepath.Join(dir, "*.tf"))
	require.NoError(t, err)
	for _, path := range append(old, filepath.Join(top, "modules"), filepath.Join(top, "bin")) {
		require.NoError(t, os.RemoveAll(path))
	}
	for _, path := range []string{"environments/" + name, "modules", "scripts", "blueprints/schema.json"} {
		lab.Copy(t, lab.Root(path), filepath.Join(top, path))
	}
	require.NoError(t, os.Mkdir(filepath.Join(top, "bin"), 0o755))
	require.NoError(t, os.Symlink(lab.Hcilab(t), filepath.Join(top, "bin", "hcilab")))
	initialize(t, options, providers[name])
}

func execute(t testing.TB, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, out)
}
