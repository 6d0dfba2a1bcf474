package nutanix

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/test/platform"
)

func TestKeptFleet(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 3)
	before := s.inventory(t)
	program, settings := withoutWaiting(t)
	e := s.experiment(t, "stamp", vars{"blueprint": faultsBlueprint, "keep_fleet": true, "wait": true, "hcilab": program, "allow_node_actions": true})
	first := e.apply(t)
	fleet := s.inventory(t)
	d := s.driver(t, settings)
	require.NoError(t, d.Snapshot(t.Context(), "vm-0", "of the first run"))

	writes := s.fake.Writes()
	e.set(t, vars{"params": vars{"block": "64k"}})
	second := e.apply(t)
	require.Equal(t, first.FleetID, second.FleetID)
	require.NotEqual(t, first.RunID, second.RunID)
	require.Equal(t, fleet, s.inventory(t), "the same VMs and policies, and no snapshot")
	require.Equal(t, writes+1, s.fake.Writes(), "the snapshot's deletion alone")

	// The next run's plan would name the wrong node for a VM that was left elsewhere, or the wrong container.
	require.NoError(t, d.Migrate(t.Context(), "vm-0", host(2)))
	s.fake.MoveDisks(second.VMs["vm-1"].ID, "Bob's disks")
	platform.RequireEmptyPlan(t, e.Options)
	e.set(t, vars{"run_label": "third"})
	platform.RequirePlanError(t, e.Options, "-vm-0 is not on lab-000", "-vm-1 has other data disks or containers")

	e.set(t, vars{"reserve_memory": false})
	third := e.apply(t)
	require.NotEqual(t, first.FleetID, third.FleetID)
	e.check(t, third)
	e.destroy(t, before)
}
