package vsphere

import (
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// TestCataloguePlans holds every blueprint, at its default size, against vSphere's limits.
func TestCataloguePlans(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := simulatedSite(t, 4)
	bmcs := vars{}
	for _, node := range s.Nodes {
		bmcs[node] = vars{"protocol": "ipmi", "address": node + ".invalid"}
	}
	for _, class := range []string{"sas", "sata", "tiered"} {
		s.Storage[class] = s.Storage["hdd_only"]
	}
	e := s.experiment(t, "wide", vars{
		"wait": true, "allow_node_actions": true, "bmcs": bmcs, "storage": s.Storage, "hooks": vars{"disturb": []string{"true"}},
	})
	files, err := filepath.Glob(lab.Root("blueprints", "*", "blueprint.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			e.set(vars{"blueprint": filepath.Dir(file)})
			require.Contains(t, terraform.Plan(t, e.Options), "vsphere_virtual_machine.this[")
		})
	}
}
