package vsphere

import (
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// releasedExperiment is in the release's tree, with that tree's blueprint `wide` and a disk off the default datastore.
func (s *site) releasedExperiment(t *testing.T, more vars) *experiment {
	e := s.experimentIn(t, platform.ReleasedEnvironment(t, "vsphere"), "wide", more)
	blueprint := filepath.Join(e.TerraformDir, "..", "..", "test", "platform", "testdata", "wide")
	edit(t, filepath.Join(blueprint, "blueprint.yaml"), "disks:", withLogDisk)
	e.set(vars{"blueprint": blueprint})
	return e
}

func TestStateOfTheRelease(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	// With wait, a new fleet's user-data has a file more, and these VMs would be made with no host. `true` stands in for the run.
	e := s.releasedExperiment(t, vars{
		"storage_policies": vars{"default": vcsim.Policy}, "image": vars{"source": smallOVA(t, 0)},
		"wait": true, "hcilab": "true",
	})
	before := s.snapshot(t, e)
	terraform.Apply(t, e.Options)
	released := platform.ReadOutputs(t, e.Options)
	objects, tasks := s.snapshot(t, e), s.taskCounts(t)

	// The fleet has filled its datastore, which today's module would not have allowed.
	s.sim.SetFree(vcsim.Datastore, 1<<30)
	platform.Upgrade(t, e.Options)
	require.Contains(t, terraform.Plan(t, e.Options), " 0 to change, 0 to destroy")
	require.Equal(t, released, e.apply())
	require.Equal(t, objects, s.snapshot(t, e))
	require.Equal(t, tasks, s.taskCounts(t), "the upgrade changed something in vCenter")
	platform.RequireEmptyPlan(t, e.Options)
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestDestroyStateOfTheRelease(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.releasedExperiment(t, nil)
	before := s.snapshot(t, e)
	terraform.Apply(t, e.Options)
	platform.Upgrade(t, e.Options)
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}
