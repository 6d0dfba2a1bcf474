package setup

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
)

// release serves a program and a checksum as micromamba's makers do, and gives the setting that points there.
func release(t *testing.T, program, checksum string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := program
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			body = checksum
		}
		if body == "" || !strings.HasPrefix(r.URL.Path, "/micromamba-linux-") {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	return "HCILAB_MICROMAMBA_URL=" + server.URL
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestMicromambaIsCheckedAgainstItsChecksum(t *testing.T) {
	const program = "#!/bin/sh\n"
	for name, c := range map[string]struct{ program, checksum, refusal string }{
		"bare checksum":        {program, sum(program), ""},
		"checksum with a name": {program, sum(program) + "  micromamba-linux-64\r\n", ""},
		"wrong checksum":       {program, sum("other"), "nothing was installed"},
		"blank checksum":       {program, "\n", "nothing was installed"},
		"no checksum":          {program, "", "could not download"},
		"no program":           {"", sum(program), "could not download"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file := filepath.Join(dir, "micromamba")
			got := run(script(t, []string{release(t, c.program, c.checksum)}, "install-micromamba", file))
			if c.refusal == "" {
				require.Zero(t, got.code, got.stderr)
				assert.Equal(t, program, read(t, file))
				return
			}
			assert.Equal(t, 1, got.code)
			assert.Contains(t, got.stderr, c.refusal)
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestABareMachineGetsEveryToolOnce(t *testing.T) {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		micromamba = filepath.Join(os.Getenv("HCILAB_TOOLS"), "micromamba")
	}
	if _, err := os.Stat(micromamba); err != nil {
		testenv.Skip(t, "the install with no conda client: there is no micromamba for the test's server to offer")
	}
	program := read(t, micromamba)
	env := []string{
		"PATH=" + pathWithout(t, "micromamba", "mamba", "conda", "go"),
		"HCILAB_TOOLS=" + filepath.Join(t.TempDir(), "my tools"),
		release(t, program, sum(program)),
	}

	var group sync.WaitGroup
	calls := make([]outcome, 3)
	for i := range calls {
		cmd := script(t, env, "with-tools", "packer", "--version")
		group.Go(func() { calls[i] = run(cmd) })
	}
	group.Wait()
	var said string
	for _, call := range calls {
		require.Zero(t, call.code, call.stderr)
		assert.Equal(t, "1.9.5\n", call.stdout)
		said += call.stderr
	}
	for _, step := range []string{"downloading micromamba", "installing Terraform", "no recent Go"} {
		assert.Equal(t, 1, strings.Count(said, step), said)
	}

	cmd := script(t, env, "with-tools", "sh", "-ec", `
		go run main.go; terraform version; tofu version; tflint --version; weed version
		golangci-lint version; shellcheck --version; actionlint --version`)
	write(t, filepath.Join(cmd.Dir, "main.go"), "package main\nimport \"os\"\nfunc main() { os.Stdout.WriteString(\"compiled\") }\n")
	again := run(cmd)
	require.Zero(t, again.code, again.stderr)
	assert.NotContains(t, again.stderr, "with-tools:")
	for _, version := range []string{"compiled", "v1.15.5", "v1.11.5", "0.62.1", "4.18", "golangci-lint has version", "0.11.0", "1.7.12"} {
		assert.Contains(t, again.stdout, version)
	}

	// A provider that is newly pinned is added to what is there.
	tools := strings.TrimPrefix(env[1], "HCILAB_TOOLS=")
	mirrored, err := filepath.Glob(filepath.Join(tools, "mirror", "*", "hashicorp", "local"))
	require.NoError(t, err)
	require.Len(t, mirrored, 2)
	require.NoError(t, os.RemoveAll(mirrored[0]))
	added := run(script(t, env, "with-tools", "true"))
	require.Zero(t, added.code, added.stderr)
	assert.Contains(t, added.stderr, "installing the providers local==")
	assert.NotContains(t, added.stderr, "installing Terraform")
	assert.DirExists(t, mirrored[0])
}

func TestTheCommandKeepsItsFolderStreamsAndStatus(t *testing.T) {
	cmd := script(t, nil, "with-tools", "sh", "-c", `pwd; cat; echo "$1" "$CHECKPOINT_DISABLE"; exit 7`, "sh", "a  *")
	cmd.Stdin = strings.NewReader("input\n")
	got := run(cmd)
	assert.Equal(t, 7, got.code)
	assert.Equal(t, cmd.Dir+"\ninput\na  * 1\n", got.stdout)

	assert.Equal(t, 2, run(script(t, nil, "with-tools")).code)
}

func TestAFolderWithOtherFilesIsNotTakenOver(t *testing.T) {
	tools := t.TempDir()
	write(t, filepath.Join(tools, "bin", "mine"), "keep")
	got := run(script(t, []string{"HCILAB_TOOLS=" + tools}, "with-tools", "true"))
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "holds other files")
	assert.Equal(t, "keep", read(t, filepath.Join(tools, "bin", "mine")))
}

func TestTheRegistryIsOnlyForProvidersInNoMirror(t *testing.T) {
	const (
		nutanix = "mirror.example/nutanix/nutanix/2.4.2/linux_amd64/terraform-provider-nutanix"
		vsphere = "mirror.example/vmware/vsphere/terraform-provider-vsphere_2.16.1_linux_amd64.zip"
		both    = `direct { include = ["nutanix/nutanix", "vmware/vsphere"] }`
	)
	for name, c := range map[string]struct {
		files  []string
		direct string
	}{
		"no mirror":       {nil, both},
		"another version": {[]string{strings.Replace(nutanix, "2.4.2", "2.0.0", 1)}, both},
		"one":             {[]string{nutanix}, `direct { include = ["vmware/vsphere"] }`},
		"both":            {[]string{nutanix, vsphere}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for _, file := range c.files {
				write(t, filepath.Join(home, ".terraform.d", "plugins", file), "")
			}
			got := run(script(t, []string{"HOME=" + home}, "with-tools", "sh", "-c", `grep direct "$TF_CLI_CONFIG_FILE"`))
			assert.Equal(t, c.direct, strings.TrimSpace(got.stdout), got.stderr)
		})
	}
}

func TestBothEnginesFindTheBundledProviders(t *testing.T) {
	for _, engine := range []string{"terraform", "tofu"} {
		cmd := script(t, nil, "with-tools", engine, "init", "-no-color")
		write(t, filepath.Join(cmd.Dir, "main.tf"), "provider \"cloudinit\" {}\nprovider \"random\" {}\n")
		got := run(cmd)
		require.Zero(t, got.code, got.stderr)
		assert.Contains(t, got.stdout, "Installed hashicorp/cloudinit v2.4.0")
		assert.Contains(t, got.stdout, "Installed hashicorp/random v3.9.0")
	}
}
