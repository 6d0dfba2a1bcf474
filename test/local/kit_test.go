package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/testenv"
	"hcilab/internal/version"
	"hcilab/test/lab"
)

// TestKit runs smoke from the kit, away from the checkout, with no network, no home folder and none of its tools.
func TestKit(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a lab's kit")
	archive := run(t, ".", lab.Root("scripts", "kit"), "--output", dir, "local")
	run(t, dir, "sha256sum", "--check", archive+".sha256")
	run(t, dir, "tar", "-xzf", archive)
	top := filepath.Join(dir, "hcilab-"+version.Version)

	offline := func(args ...string) (string, error) {
		cmd := lab.Isolated(t, "make", args...)
		cmd.Dir, cmd.Env = top, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + t.TempDir()}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := offline("check", "BLUEPRINT=oltp")
	require.NoError(t, err, out)

	writeFiles(t, top, map[string]string{"environments/local/terraform.tfvars": `params_file = "../../blueprints/smoke/small.yaml"`})
	out, err = offline("run", "PLATFORM=local", "BLUEPRINT=smoke")
	require.NoError(t, err, out)
	assert.Contains(t, out, "in all: 2 VMs")
	assert.Regexp(t, "done. Open .*/report.html", out)
	sum := readJSON[summary.Summary](t, filepath.Join(top, "results", "latest", "summary.json"))
	assert.True(t, sum.Passed())
	assert.Positive(t, *sum.Results[0].IOPS)
	assert.Empty(t, (&site{t: t, dir: top}).processes())
	assert.NoDirExists(t, filepath.Join(top, ".tools"))

	writeFiles(t, top, map[string]string{"environments/nutanix/terraform.tfvars": ""})
	require.NoError(t, os.Remove(filepath.Join(top, "images", "hcilab.qcow2")))
	out, _ = offline("run", "PLATFORM=nutanix")
	assert.Contains(t, out, "Make one with nutanix among its PLATFORMS")
}

func TestRunRefusesBeforeItBuilds(t *testing.T) {
	t.Parallel()
	top := filepath.Join(lab.CopyRoot(t, "environments/nutanix"), "..", "..")
	for want, args := range map[string][]string{
		"usage: scripts/run PLATFORM":                      {"", ""},
		`no platform "ahv". Give one of: nutanix`:          {"ahv"},
		"copy environments/nutanix/terraform.tfvars.examp": {"nutanix", "oltp"},
	} {
		cmd := exec.Command(filepath.Join(top, "scripts", "run"), args...)
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, 2, cmd.ProcessState.ExitCode())
		assert.Contains(t, string(out), want)
	}
}
