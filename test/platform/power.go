package platform

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/test/lab"
)

// Identity is what tells one machine from another.
type Identity = platform.Identity

// BMC starts a simulated controller for a node, and gives a root its login. bmcs is the value for that input.
// The controller reports identity, which must be the simulated host's for hcilab to cut its power.
func BMC(t testing.TB, options *terraform.Options, node string, identity Identity) (sim *ipmisim.Sim, bmcs map[string]any) {
	sim = ipmisim.StartWith(t, identity)
	options.EnvVars[bmc.UsernameVariable], options.EnvVars[bmc.PasswordVariable] = ipmisim.Username, ipmisim.Password
	return sim, map[string]any{node: map[string]string{"protocol": "ipmi", "address": sim.Address}}
}

// WithPowerCut copies a blueprint that ends in a list of actions. After the named one,
// the copy cuts a node's power, runs the hook "mark", and restores it.
func WithPowerCut(t testing.TB, blueprint, after string, node int) string {
	dir := t.TempDir()
	lab.Copy(t, blueprint, dir)
	path := filepath.Join(dir, "blueprint.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, fmt.Appendf(text, `      - after: %s
        nodes: [%d]
        chain:
          - {name: dark, do: node_power_off}
          - {name: meanwhile, do: hook, hook: mark}
          - {name: lit, do: node_power_on, wait_for: cluster_ready}
`, after, node), 0o644))
	return dir
}
