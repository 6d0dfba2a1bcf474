package nutanix

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/test/platform"
)

func TestTheReleasesStateKeepsItsFleet(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]vars{
		"applied":   {"addresses": vars{"cidr": "10.7.0.0/24", "first": "10.7.0.9"}, "ssh_keys": []string{sshKey}},
		"destroyed": nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := fakeSite(t, 3)
			before := s.inventory(t)
			e := &experiment{platform.ReleasedEnvironment(t, "nutanix"), s, maps.Clone(s.vars)}
			maps.Copy(e.EnvVars, s.env)
			e.vars["blueprint"] = filepath.Join(e.TerraformDir, "..", "..", "test", "platform", "testdata", "apart") // the release's own
			e.set(t, more)
			if more == nil {
				platform.RequirePlanError(t, e.Options, "CTGRS-50033")
			}

			s.fake.ExpandLists(true)
			old := e.apply(t)
			s.fake.ExpandLists(false)
			s.fake.Violations(t) // the release's
			fleet, writes := s.inventory(t), s.fake.Writes()
			platform.Upgrade(t, e.Options)

			if name == "applied" {
				gone := map[string]string{"module.nutanix.terraform_data.tags": "delete"} // the release's check of the hosts
				saved := filepath.Join(t.TempDir(), "plan")
				e.run(t, "plan", "-out="+saved)
				for address, actions := range changes(t, e.run(t, "show", "-json", saved)) {
					require.NotContains(t, address, ".nutanix_", actions)
					require.Equal(t, cmp.Or(gone[address], "create"), actions, address)
				}
				e.run(t, "apply", saved)
				now := platform.ReadOutputs(t, e.Options)
				require.Equal(t, old.RunID, now.RunID)
				require.Equal(t, old.VMs, now.VMs)
				require.Equal(t, fleet, s.inventory(t))
				require.Equal(t, writes, s.fake.Writes(), "no VM was changed or powered off")
				platform.RequireEmptyPlan(t, e.Options)
			}
			terraform.Destroy(t, e.Options)
			require.Equal(t, before, s.inventory(t))
		})
	}
}

// changes gives what a saved plan would do to each resource that it does not leave alone.
func changes(t *testing.T, plan string) map[string]string {
	t.Helper()
	var shown struct {
		Resources []struct {
			Address, Mode string
			Change        struct{ Actions []string }
		} `json:"resource_changes"`
	}
	require.NoError(t, json.Unmarshal([]byte(plan), &shown))
	require.NotEmpty(t, shown.Resources)
	all := map[string]string{}
	for _, r := range shown.Resources {
		if actions := strings.Join(r.Change.Actions, ", "); r.Mode == "managed" && actions != "no-op" {
			all[r.Address] = actions
		}
	}
	return all
}
