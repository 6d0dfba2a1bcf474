package vsphere

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"

	"hcilab/internal/checkup"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// visit is a run of `hcilab doctor --json`.
type visit struct {
	*exec.Cmd
	e              *experiment
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

func (e *experiment) doctor(args ...string) *visit {
	v := &visit{Cmd: exec.Command(lab.Hcilab(e.t), append([]string{"doctor", "--json", e.TerraformDir}, args...)...), e: e, ended: make(chan struct{})}
	v.Env, v.Stdout, v.Stderr, v.SysProcAttr = os.Environ(), &v.stdout, &v.stderr, &syscall.SysProcAttr{Setpgid: true}
	for name, value := range e.EnvVars {
		v.Env = append(v.Env, name+"="+value)
	}
	require.NoError(e.t, v.Start())
	go func() {
		_ = v.Wait() // its exit code is read later
		close(v.ended)
	}()
	return v
}

// await gives the checks by name, and requires an exit code.
func (v *visit) await(code int) lab.Checks {
	t := v.e.t
	t.Helper()
	<-v.ended
	require.Equal(t, code, v.ProcessState.ExitCode(), "%s%s", &v.stdout, &v.stderr)
	require.NotContains(t, v.stdout.String()+v.stderr.String(), v.e.EnvVars["VSPHERE_PASSWORD"])
	if code > 1 {
		return nil
	}
	return lab.ReadChecks(t, v.stdout.Bytes())
}

// canary gives the VM's user-data once it stands.
func (v *visit) canary(s *site) string {
	for s.userData(v.e.t) == "" {
		select {
		case <-v.ended:
			v.e.t.Fatalf("the doctor made no canary:\n%s%s", &v.stdout, &v.stderr)
		case <-time.After(250 * time.Millisecond):
		}
	}
	return s.userData(v.e.t)
}

func TestDoctorAndPreflight(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	bucket := testenv.Store(t)
	e := s.experiment(t, "stamp", vars{"store": bucket, "hcilab": lab.Hcilab(t), "keep_fleet": true, "results_dir": t.TempDir()})
	before, state := s.snapshot(t, e), filepath.Join(e.TerraformDir, "terraform.tfstate")

	// Before the first apply, and in it.
	s.sim.Set(vcsim.State{Lacks: []string{"Network.Assign"}})
	v := e.doctor()
	checks := v.await(1)
	checks.Require(t, checkup.Failed, "privileges")
	checks.Require(t, checkup.OK, "plan", "jobs", "hcilab", "network", "image", "space", "store-write")
	platform.RequireNoSecret(t, "the doctor", v.stdout.String(), bucket.SecretKey)
	require.NoFileExists(t, state)
	for range 2 {
		e.requireApplyError("Output: hcilab: the site is not ready", "tester lacks Network.Assign on "+vcsim.Network)
		require.Equal(t, before, s.snapshot(t, e))
	}

	// Beside a standing fleet, with the inputs of today.
	s.sim.Set(vcsim.State{})
	e.apply()
	stood, err := os.ReadFile(state)
	require.NoError(t, err)
	checks = e.doctor("--var", "blueprint="+platform.Blueprint("wide")).await(0)
	checks.Require(t, checkup.OK, "privileges", "leftovers", "memory")
	require.Contains(t, checks["jobs"].Seen, "wide")
	stands, err := os.ReadFile(state)
	require.NoError(t, err)
	require.Equal(t, stood, stands)

	// A kept fleet gets no new run on a site that is not ready, and can still be destroyed.
	s.sim.Set(vcsim.State{Lacks: []string{"Network.Assign"}})
	e.set(vars{"run_label": "second"})
	out, err := terraform.ApplyE(t, e.Options)
	require.Error(t, err)
	require.Contains(t, out, "hcilab: the site is not ready")
	require.NotContains(t, out, "Handed run")
	platform.RequireNoSecret(t, "Terraform", out+terraform.Destroy(t, e.Options), bucket.SecretKey)
	require.Equal(t, before, s.snapshot(t, e))
}

func TestDoctorOfAPlanThatIsRefused(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	// The provider quotes the name that it cannot find, as it might a secret.
	e := s.experiment(t, "stamp", vars{"cluster": "no-" + platform.Store.SecretKey})
	v := e.doctor()
	checks := v.await(1)
	checks.Require(t, checkup.Failed, "plan")
	checks.Require(t, checkup.Unknown, "site")
	require.Contains(t, checks["plan"].Seen, "'no-(hidden)' not found")
	requireNoSecret(t, v.stdout.String()+v.stderr.String())
}

// canarySite has a root whose backend has a state elsewhere, which no canary may touch.
func canarySite(t *testing.T, more vars) (*site, *experiment, func()) {
	s := simulatedSite(t, 1)
	e := s.experiment(t, "wide", vars{"store": testenv.Store(t)})
	e.set(more)
	state := filepath.Join(t.TempDir(), "elsewhere.tfstate")
	backend, err := json.Marshal(vars{"terraform": vars{"backend": vars{"local": vars{"path": state}}}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(e.TerraformDir, "backend.tf.json"), backend, 0o600))
	terraform.Init(t, e.Options)
	before := s.snapshot(t, e)
	return s, e, func() {
		t.Helper()
		require.Equal(t, before, s.snapshot(t, e))
		require.NoFileExists(t, state)
		left, err := filepath.Glob(filepath.Join(e.TerraformDir, ".terraform", "hcilab", "canary-*[0-9a-f]"))
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestCanary(t *testing.T) {
	t.Parallel()
	s, e, requireClean := canarySite(t, nil)
	v := e.doctor("--canary")
	startAgents(t, v.canary(s))
	v.await(0).Require(t, checkup.OK, "canary", "canary-address", "canary-store", "canary-disk")
	requireClean()
}

func TestCanaryInTrouble(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	soon := vars{"timeouts": vars{"arrival": "15s"}}
	t.Run("no address", func(t *testing.T) {
		t.Parallel()
		_, e, requireClean := canarySite(t, soon)
		checks := e.doctor("--canary").await(1)
		checks.Require(t, checkup.Failed, "canary-address")
		checks.Require(t, checkup.Unknown, "canary-store", "canary-disk")
		requireClean()
	})
	t.Run("no way to the store", func(t *testing.T) {
		t.Parallel()
		s, e, requireClean := canarySite(t, soon)
		v := e.doctor("--canary")
		v.canary(s)
		vms := retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name")
		at := slices.IndexFunc(vms, func(vm mo.VirtualMachine) bool { return vm.Name != vcsim.Template })
		s.sim.ChangeVM(vms[at].Name, func(vm *mo.VirtualMachine) { vm.Guest.IpAddress = "192.0.2.20" })
		checks := v.await(1)
		checks.Require(t, checkup.OK, "canary", "canary-address")
		checks.Require(t, checkup.Failed, "canary-store")
		requireClean()
	})
	t.Run("no disk", func(t *testing.T) {
		t.Parallel()
		s, e, requireClean := canarySite(t, nil)
		v := e.doctor("--canary")
		userData, dir := v.canary(s), t.TempDir()
		for _, name := range []string{"plan.json", "store.json"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), platform.GuestFile(t, userData, "/etc/hcilab/"+name), 0o600))
		}
		agent := exec.Command("go", "tool", "hcilab-agent", "--plan", dir+"/plan.json", "--store", dir+"/store.json", "--name", "canary-0", "--state", dir+"/state", "--disk-dir", dir)
		agent.Dir = lab.Root()
		require.Error(t, agent.Run())
		checks := v.await(1)
		checks.Require(t, checkup.OK, "canary", "canary-address", "canary-store")
		checks.Require(t, checkup.Failed, "canary-disk")
		requireClean()
	})
	t.Run("a VM that does not start", func(t *testing.T) {
		t.Parallel()
		s, e, requireClean := canarySite(t, nil)
		s.sim.FailOnce(vcsim.PowerOn, "canary-0")
		checks := e.doctor("--canary").await(1)
		checks.Require(t, checkup.Failed, "canary")
		checks.Require(t, checkup.Unknown, "canary-address")
		requireClean()
	})
	t.Run("Ctrl-C", func(t *testing.T) {
		t.Parallel()
		s, e, requireClean := canarySite(t, nil)
		v := e.doctor("--canary")
		require.Eventually(t, func() bool { return len(s.objects(t, "Folder "+e.prefix)) > 0 }, 5*time.Minute, 20*time.Millisecond)
		require.NoError(t, syscall.Kill(-v.Process.Pid, syscall.SIGINT)) // its process group, as a terminal does
		v.await(130)
		requireClean()
	})
	t.Run("vCenter gone before the removal", func(t *testing.T) {
		t.Parallel()
		s, e, requireClean := canarySite(t, soon)
		v := e.doctor("--canary")
		v.canary(s)
		s.sim.Set(vcsim.State{Starting: true})
		require.Contains(t, v.await(1)["canary"].Seen, "could not be removed")
		s.sim.Set(vcsim.State{})
		e.doctor().await(0).Require(t, checkup.Warning, "canary", "leftovers")
		e.doctor("--canary").await(1).Require(t, checkup.OK, "canary")
		requireClean()
	})
	t.Run("a root that makes more", func(t *testing.T) {
		t.Parallel()
		_, e, requireClean := canarySite(t, nil)
		for name, text := range map[string]string{
			"own.tf":          `resource "terraform_data" "bucket" {}`,
			"own_override.tf": `module "vsphere" { labels = { bucket = terraform_data.bucket.id } }`,
		} {
			require.NoError(t, os.WriteFile(filepath.Join(e.TerraformDir, name), []byte(text), 0o600))
		}
		require.Contains(t, e.doctor("--canary").await(0)["canary"].Seen, "would also take over terraform_data.bucket")
		requireClean()
	})
}
