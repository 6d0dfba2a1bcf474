// Package vsphere tests modules/vsphere through the unmodified provider,
// against the simulator or, when asked, a real vCenter.
package vsphere

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/vim25/soap"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// realSiteVariable names a .tfvars.json file for environments/vsphere, and turns the real vCenter on.
const realSiteVariable = "HCILAB_REAL_VSPHERE"

type vars = map[string]any

// site is a vCenter, and the inputs that describe it.
type site struct {
	// sim is nil for a real vCenter.
	sim    *vcsim.Server
	vars   vars
	env    map[string]string
	user   *url.Userinfo
	client *govmomi.Client
	finder *find.Finder

	Datacenter string
	Cluster    string
	Network    string
	Nodes      []string
	Storage    map[string]string
}

// anySite is the real vCenter if the user named one, or else a simulator.
// Tests take turns on a real one, so that each can tell that it left nothing behind.
func anySite(t *testing.T, hosts int) *site {
	if os.Getenv(realSiteVariable) == "" {
		t.Parallel()
		return simulatedSite(t, hosts)
	}
	s := realSite(t)
	require.GreaterOrEqual(t, len(s.Nodes), hosts, "this test needs more nodes")
	s.Nodes = s.Nodes[:hosts]
	s.vars["nodes"] = s.Nodes
	return s
}

func simulatedSite(t *testing.T, hosts int) *site {
	sim := vcsim.Start(t, hosts)
	data, err := json.Marshal(vars{
		"datacenter": vcsim.Datacenter,
		"cluster":    vcsim.Cluster,
		"network":    vcsim.Network,
		"nodes":      sim.Hosts,
		"storage":    vars{"default": vcsim.Datastore, "hdd_only": vcsim.OtherDatastore},
		"image":      vars{"name": vcsim.Template},
		"store":      platform.Store,
	})
	require.NoError(t, err)
	s := connect(t, data, sim.Env)
	s.sim = sim
	t.Cleanup(func() { checkPrivileges(t, sim.Calls()) })
	return s
}

func realSite(t *testing.T) *site {
	data, err := os.ReadFile(os.Getenv(realSiteVariable))
	require.NoError(t, err, "%s must be the absolute path of a .tfvars.json file", realSiteVariable)
	env := map[string]string{"VSPHERE_ALLOW_UNVERIFIED_SSL": os.Getenv("VSPHERE_ALLOW_UNVERIFIED_SSL")}
	for _, name := range []string{"VSPHERE_SERVER", "VSPHERE_USER", "VSPHERE_PASSWORD"} {
		env[name] = os.Getenv(name)
		require.NotEmpty(t, env[name], "%s is set, so %s must be too", realSiteVariable, name)
	}
	return connect(t, data, env)
}

func connect(t *testing.T, tfvars []byte, env map[string]string) *site {
	s := &site{env: env}
	require.NoError(t, json.Unmarshal(tfvars, s))
	require.NoError(t, json.Unmarshal(tfvars, &s.vars))
	if s.Storage["hdd_only"] == "" {
		s.Storage["hdd_only"] = s.Storage["default"]
		s.vars["storage"] = s.Storage
	}

	address, err := soap.ParseURL(env["VSPHERE_SERVER"])
	require.NoError(t, err)
	s.user = url.UserPassword(env["VSPHERE_USER"], env["VSPHERE_PASSWORD"])
	address.User = s.user
	insecure, _ := strconv.ParseBool(env["VSPHERE_ALLOW_UNVERIFIED_SSL"])
	s.client = vcsim.Connect(t, address, insecure)
	t.Cleanup(func() { assert.NoError(t, s.client.Logout(context.Background())) })

	s.finder = find.NewFinder(s.client.Client)
	datacenter, err := s.finder.Datacenter(t.Context(), s.Datacenter)
	require.NoError(t, err)
	s.finder.SetDatacenter(datacenter)
	return s
}

// experiment is one Terraform root with its own state.
type experiment struct {
	*terraform.Options
	t      *testing.T
	vars   vars
	prefix string
}

// experiment prepares a root for a shared blueprint. On a real vCenter the end of the test destroys what it made.
func (s *site) experiment(t *testing.T, blueprint string, more vars) *experiment {
	return s.experimentIn(t, platform.Environment(t, "vsphere"), blueprint, more)
}

func (s *site) experimentIn(t *testing.T, root *terraform.Options, blueprint string, more vars) *experiment {
	e := &experiment{Options: root, t: t, vars: maps.Clone(s.vars)}
	maps.Copy(e.EnvVars, s.env)
	e.set(vars{"blueprint": platform.Blueprint(blueprint), "wait": false, "name_prefix": "test" + strings.ToLower(rand.Text()[:6])})
	e.set(more)
	if s.sim == nil {
		t.Cleanup(func() { terraform.Destroy(t, e.Options) })
	}
	return e
}

func (e *experiment) set(more vars) {
	maps.Copy(e.vars, more)
	// A real hcilab that waits makes no VM for a store that does not answer.
	if program, named := e.vars["hcilab"]; named && program != "true" && e.vars["wait"] == true && e.stockStore() {
		e.vars["store"] = testenv.Store(e.t)
	}
	e.prefix = e.vars["name_prefix"].(string)
	lab.SetVars(e.t, e.TerraformDir, e.vars)
}

func (e *experiment) stockStore() bool {
	decoded, _ := e.vars["store"].(vars)
	return decoded["endpoint"] == platform.Store.Endpoint
}

func (e *experiment) apply() platform.Outputs {
	e.t.Helper()
	out := terraform.Apply(e.t, e.Options)
	require.NotContains(e.t, out, "Warning")
	requireNoSecret(e.t, out)
	return platform.ReadOutputs(e.t, e.Options)
}

func (e *experiment) destroy() {
	e.t.Helper()
	requireNoSecret(e.t, terraform.Destroy(e.t, e.Options))
}

func requireNoSecret(t *testing.T, output string) {
	t.Helper()
	platform.RequireNoSecret(t, "Terraform", output, platform.Store.SecretKey)
	require.NotRegexp(t, `[A-Za-z0-9+/]{1000}`, output, "Terraform printed the user-data, which holds the store's key")
}
