package vsphere

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/testenv"
	"hcilab/test/platform"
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

func TestVMFailover(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := simulatedSite(t, 3)
	e := s.experiment(t, "wide", nil)
	survivor, err := s.finder.HostSystem(t.Context(), s.Nodes[0])
	require.NoError(t, err)
	platform.Failover{
		Options: e.Options, Set: func(inputs map[string]any) { e.set(inputs) }, Nodes: s.Nodes, Identity: s.hostIdentity(t, s.Nodes[1]),
		SetPower: func(on bool) {
			state := types.HostSystemConnectionStateNotResponding
			if on {
				state = types.HostSystemConnectionStateConnected
			}
			s.sim.ChangeHost(s.Nodes[1], func(h *mo.HostSystem) { h.Runtime.ConnectionState = state })
		},
		Restart: func(fleetID, vm string) {
			s.sim.ChangeVM(e.prefix+"-"+fleetID+"-"+vm, func(vm *mo.VirtualMachine) { vm.Runtime.Host = new(survivor.Reference()) })
		},
	}.Run(t)
}
