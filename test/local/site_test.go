// Package local tests the local platform as its users meet it: through
// Terraform, with real guests from the golden image.
package local

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

const patience = 5 * time.Minute

// site is one Terraform root, and all that Terraform has printed in it.
type site struct {
	t       *testing.T
	dir     string
	vars    map[string]any
	options *terraform.Options
	printed strings.Builder
	secrets []string
}

// newSite initialises a root. When the test ends it is destroyed, and must have
// left no process and printed no secret.
func newSite(t *testing.T, dir string, vars map[string]any) *site {
	dir, err := filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	s := &site{t: t, dir: dir, vars: vars, options: lab.Options(t, dir, vars)}
	s.options.Logger = logger.Discard
	terraform.Init(t, s.options)
	t.Cleanup(func() {
		s.destroy()
		keys, _ := filepath.Glob(filepath.Join(dir, ".hcilab", "store-*", "store.json"))
		for _, path := range keys {
			s.secrets = append(s.secrets, readJSON[store.Config](t, path).SecretKey)
		}
		for _, secret := range s.secrets {
			assert.False(t, platform.Reveals(s.printed.String(), secret), "Terraform printed the store's secret")
		}
		if t.Failed() {
			consoles, _ := filepath.Glob(filepath.Join(dir, ".hcilab", "*", "*", "*.log"))
			for _, path := range consoles {
				t.Logf("%s:\n%s", path, readFile(t, path))
			}
			t.Logf("Terraform printed:\n%s", &s.printed)
		}
	})
	return s
}

// environment is a site in a copy of environments/local.
func environment(t *testing.T, vars map[string]any) *site {
	vars["hcilab"], vars["results_dir"] = lab.Hcilab(t), "results"
	vars["image"], vars["accelerator"] = map[string]string{"source": lab.Image(t)}, lab.Accelerator(t)
	return newSite(t, lab.CopyRoot(t, "environments/local"), vars)
}

func (s *site) set(name string, value any) {
	s.vars[name] = value
	lab.SetVars(s.t, s.dir, s.vars)
}

func (s *site) keep(out string, err error) (string, error) {
	fmt.Fprintln(&s.printed, out)
	return out, err
}

func (s *site) tryApply() (string, error) { return s.keep(terraform.ApplyE(s.t, s.options)) }

func (s *site) apply() string {
	s.t.Helper()
	out, err := s.tryApply()
	require.NoError(s.t, err)
	return out
}

// refused wants an error that holds every part, however Terraform wraps its lines.
func (s *site) refused(out string, err error) func(parts ...string) {
	return func(parts ...string) {
		s.t.Helper()
		require.Error(s.t, err)
		for _, part := range parts {
			assert.Contains(s.t, strings.Join(strings.Fields(out), " "), part)
		}
	}
}

func (s *site) tryPlan() (string, error) { return s.keep(terraform.PlanE(s.t, s.options)) }

func (s *site) requireEmptyPlan() {
	s.t.Helper()
	out, err := s.tryPlan()
	require.NoError(s.t, err)
	require.Contains(s.t, out, "No changes.")
}

func (s *site) destroy() string {
	s.t.Helper()
	out, err := s.keep(terraform.DestroyE(s.t, s.options))
	assert.NoError(s.t, err)
	s.awaitNoProcess()
	return out
}

// awaitNoProcess allows for relays, which end a moment after their QEMU.
func (s *site) awaitNoProcess() {
	s.t.Helper()
	assert.Eventually(s.t, func() bool { return len(s.processes()) == 0 }, time.Minute, 100*time.Millisecond, "processes are left in %s", s.dir)
}

func (s *site) output(name string) string { return terraform.Output(s.t, s.options, name) }

func (s *site) store() store.Config { return readJSON[store.Config](s.t, s.output("store_file")) }

// openRun opens a run in its bucket.
func openRun(t *testing.T, cfg store.Config, id string) *record.Run {
	bucket, err := store.NewS3(cfg)
	require.NoError(t, err)
	run, err := record.Open(t.Context(), store.Sub(bucket, record.RunFolder(id)))
	require.NoError(t, err)
	return run
}

// processes finds the lab's processes without its own records: they all work in its folder.
func (s *site) processes() []procfs.Proc {
	all, err := procfs.AllProcs()
	assert.NoError(s.t, err)
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		cwd, _ := p.Cwd()
		return !strings.HasPrefix(cwd, s.dir+"/")
	})
}

// pids lists the lab's processes whose command line holds a text.
func (s *site) pids(text string) []int {
	var pids []int
	for _, p := range s.processes() {
		if args, _ := p.CmdLine(); strings.Contains(strings.Join(args, " "), text) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// kill ends some of the lab's own processes as a crash would.
func (s *site) kill(text string) {
	pids := s.pids(text)
	require.NotEmpty(s.t, pids)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // a relay may have ended by itself
	}
}

// checkExposure wants the lab to listen on loopback alone, with its key in no
// process's arguments or environment. It gives the number of listening ports.
func (s *site) checkExposure(secret string) int {
	sockets := map[string]bool{}
	for _, p := range s.processes() {
		args, _ := p.CmdLine()
		env, _ := p.Environ()
		assert.False(s.t, strings.Contains(strings.Join(append(args, env...), " "), secret), "process %d shows the secret", p.PID)
		targets, _ := p.FileDescriptorTargets()
		for _, target := range targets {
			sockets[target] = true
		}
	}
	proc, err := procfs.NewDefaultFS()
	require.NoError(s.t, err)
	tcp, err := proc.NetTCP() //nolint:staticcheck // deprecated for its speed, which is ample here
	require.NoError(s.t, err)
	udp, err := proc.NetUDP()
	require.NoError(s.t, err)
	tcp6, _ := proc.NetTCP6() //nolint:staticcheck // likewise; and a machine may have no IPv6
	udp6, _ := proc.NetUDP6()
	const listen = 0x0a
	listening := 0
	for _, line := range slices.Concat(tcp, tcp6, procfs.NetTCP(udp), procfs.NetTCP(udp6)) {
		if sockets[fmt.Sprintf("socket:[%d]", line.Inode)] {
			assert.True(s.t, line.LocalAddr.IsLoopback(), "a socket is bound to %s:%d", line.LocalAddr, line.LocalPort)
			if line.St == listen {
				listening++
			}
		}
	}
	return listening
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func readJSON[T any](t *testing.T, path string) T {
	t.Helper()
	var v T
	require.NoError(t, json.Unmarshal([]byte(readFile(t, path)), &v), path)
	return v
}

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// run runs a program in a folder and gives its standard output.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s:\n%s%s", cmd, out, &stderr)
	return strings.TrimSpace(string(out))
}
