package vsphere

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUnpinnedGroupStartsOnItsNodesAndHasNoRule(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 3)
	s.sim.AutomateDRS()
	blueprint := editedBlueprint(t, "apart", "anti_affinity: [db, scan]", "anti_affinity: [db, scan]\n    pinned: false", "count: 32", "count: 1", ", storage: hdd_only", "")
	// `true` stands in for the run.
	outputs := s.experiment(t, "apart", vars{"blueprint": blueprint, "wait": true, "hcilab": "true"}).apply()
	vms, p := s.fleet(t, outputs)
	require.True(t, p.Groups["scan"].Unpinned)
	require.Equal(t, []string{"db-0 db-1 must run on " + s.Nodes[0]}, s.rules(t, outputs.FleetID))
	overrides := s.clusterConfig(t).DrsVmConfig
	require.Len(t, overrides, 2)
	for _, override := range overrides {
		require.Contains(t, []any{vms["scan-0"].raw.Self, vms["scan-1"].raw.Self}, override.Key)
		require.False(t, *override.Enabled)
	}
}
