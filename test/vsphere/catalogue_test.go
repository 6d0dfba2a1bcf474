package vsphere

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/test/lab"
)

// TestCataloguePlans holds every blueprint, at its default size, against vSphere's limits.
func TestCataloguePlans(t *testing.T) {
	if os.Getenv("HCILAB_FULL") != "1" {
		t.Skip("set HCILAB_FULL=1 to plan the whole catalogue")
	}
	t.Parallel()
	e := simulatedSite(t, 4).experiment(t, "wide", nil)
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
