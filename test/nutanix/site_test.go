// Package nutanix runs environments/nutanix with the unmodified provider
// against a fake Prism Central, or against a real one on request.
package nutanix

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// realVariable names a .tfvars.json that describes a real cluster.
const realVariable = "HCILAB_REAL_NUTANIX"

// testPrefix marks what these tests make on a real cluster.
const testPrefix = "hcilab-test"

func TestMain(m *testing.M) {
	// The provider sleeps far more than it computes. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type vars = map[string]any

// site is a Prism Central, and the variables that describe a cluster of it.
type site struct {
	fake    *fakeprism.Server // nil for a real one
	cluster *cluster.Cluster
	env     map[string]string
	vars    vars
	api     *nutanix.Client
}

func host(index int) string { return fakeprism.HostName("lab", index) }

// untaggedSite has the cluster "lab", and beside it another with the same names for its parts.
func untaggedSite(t *testing.T, hosts int) *site {
	t.Helper()
	fake := fakeprism.Start(t)
	s := &site{fake: fake, env: fake.Env(), vars: vars{
		"cluster": "lab", "network": "bench", "image": vars{"name": "golden"},
		"storage": vars{"default": "fast", "hdd_only": "Bob's disks"},
		"store":   platform.Store, "wait": false,
	}}
	other := fake.AddCluster("other", 2)
	s.cluster = fake.AddCluster("lab", hosts)
	for _, c := range []*cluster.Cluster{other, s.cluster} {
		fake.AddSubnet(c, "bench", "")
		fake.AddContainer(c, "fast")
		fake.AddContainer(c, "Bob's disks")
	}
	fake.AddImage("golden", content.IMAGETYPE_DISK_IMAGE)
	s.connect(t, func(name string) string { return s.env[name] })
	return s
}

// fakeSite is ready for an experiment.
func fakeSite(t *testing.T, hosts int) *site {
	t.Helper()
	s := untaggedSite(t, hosts)
	for _, h := range all[cluster.Host](t, s, hostsPath) {
		if *h.Cluster.Name == "lab" {
			s.fake.TagHost(*h.HostName, nutanix.HostKey, *h.ExtId)
		}
	}
	return s
}

// anySite is the real cluster if the user named one, and otherwise a fake with so many hosts.
// Tests take turns on a real one, so that each can tell that it left nothing behind.
func anySite(t *testing.T, hosts int) *site {
	t.Helper()
	path := os.Getenv(realVariable)
	if path == "" {
		t.Parallel()
		return fakeSite(t, hosts)
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err, realVariable)
	s := &site{}
	require.NoError(t, json.Unmarshal(text, &s.vars), path)
	maps.Copy(s.vars, vars{"wait": false, "name_prefix": testPrefix})
	s.connect(t, os.Getenv)
	return s
}

func (s *site) connect(t *testing.T, getenv func(string) string) {
	t.Helper()
	config, err := nutanix.FromEnvironment(getenv)
	require.NoError(t, err)
	s.api, err = nutanix.NewClient(config)
	require.NoError(t, err)
}

// hcilab runs the program as a user of the site would.
func (s *site) hcilab(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), lab.Hcilab(t), args...)
	cmd.Env = os.Environ()
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// experiment is one copy of the environment.
type experiment struct {
	*terraform.Options
	site *site
	vars vars
}

func (s *site) experiment(t *testing.T, blueprint string, more vars) *experiment {
	t.Helper()
	e := &experiment{platform.Environment(t, "nutanix"), s, maps.Clone(s.vars)}
	maps.Copy(e.EnvVars, s.env)
	e.Parallelism = 20
	e.vars["blueprint"] = platform.Blueprint(blueprint)
	e.set(t, more)
	if s.fake == nil {
		t.Cleanup(func() { terraform.Destroy(t, e.Options) })
	}
	return e
}

func (e *experiment) set(t *testing.T, changes vars) {
	t.Helper()
	maps.Copy(e.vars, changes)
	// A real hcilab that waits makes no VM for a store that does not answer.
	if program, named := e.vars["hcilab"]; named && program != "true" && e.vars["wait"] == true && e.vars["store"] == any(platform.Store) {
		e.vars["store"] = testenv.Store(t)
	}
	lab.SetVars(t, e.TerraformDir, e.vars)
}

func (e *experiment) apply(t *testing.T) platform.Outputs {
	t.Helper()
	requireNoSecret(t, terraform.Apply(t, e.Options))
	return platform.ReadOutputs(t, e.Options)
}

// run runs Terraform with exactly these arguments, and no colour.
func (e *experiment) run(t *testing.T, args ...string) string {
	t.Helper()
	options := *e.Options
	options.Parallelism, options.EnvVars = 0, maps.Clone(e.EnvVars)
	options.EnvVars["TF_CLI_ARGS"] = "-no-color"
	return terraform.RunTerraformCommand(t, &options, args...)
}

// failedApply gives the output, on one line, of an apply that must fail.
func (e *experiment) failedApply(t *testing.T) string {
	t.Helper()
	out, err := terraform.ApplyE(t, e.Options)
	require.Error(t, err, "the apply succeeded")
	requireNoSecret(t, out)
	return platform.OneLine(out)
}

// destroy requires that the site is left with what it had before.
func (e *experiment) destroy(t *testing.T, before []string) {
	t.Helper()
	requireNoSecret(t, terraform.Destroy(t, e.Options))
	require.Equal(t, before, e.site.inventory(t))
}

func requireNoSecret(t *testing.T, output string) {
	t.Helper()
	// The last is how user-data begins in base64.
	for _, secret := range []string{platform.Store.SecretKey, fakeprism.Password, "X-Amz-Signature", "Q29udGVudC1UeXBl"} {
		if before, _, found := strings.Cut(output, secret); found {
			t.Fatalf("Terraform printed %s after:\n%s", secret, before[max(0, len(before)-1000):])
		}
	}
}
