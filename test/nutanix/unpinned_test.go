package nutanix

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

var freeBlueprint = lab.Root("test", "nutanix", "testdata", "free")

// nodesOf gives the host that each of a fleet's VMs is on.
func (s *site) nodesOf(t *testing.T, fleetID string) map[string]string {
	t.Helper()
	hosts, nodes := names(t, s, hostsPath), map[string]string{}
	for key, vm := range s.fleetVMs(t, fleetID) {
		nodes[key] = hosts[*vm.Host.ExtId]
	}
	return nodes
}

// runFree requires that the VMs of freeBlueprint, which the simulator starts on the first host, ran on their own, and that the report says so.
func (e *experiment) runFree(t *testing.T, more vars) platform.Outputs {
	t.Helper()
	bucket := testenv.Store(t)
	e.set(t, vars{"blueprint": freeBlueprint, "store": bucket, "wait": true, "hcilab": lab.Hcilab(t)})
	e.set(t, more)
	e.applyWithAgents(t, bucket)
	out := platform.ReadOutputs(t, e.Options)
	require.Equal(t, map[string]string{"free-0": host(1), "free-1": host(2), "held-0": host(1)}, e.site.nodesOf(t, out.FleetID))

	s := out.Summary(t)
	require.Empty(t, s.Moves)
	require.Len(t, s.Results[0].ByNode, 2)
	require.Equal(t, []string{host(1), host(2)}, []string{s.Results[0].ByNode[0].Node, s.Results[0].ByNode[1].Node})
	for _, f := range s.Findings {
		require.NotEqual(t, "placement-unknown", f.ID)
	}
	return out
}

func TestUnpinnedVMsStartOnTheirNodesAndFailOver(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 3)
	e := s.experiment(t, "stamp", nil)
	out := e.runFree(t, nil)
	require.Len(t, names(t, s, pinsPath), 1)
	require.Empty(t, names(t, s, spreadsPath))
	require.Empty(t, s.fake.HostTags(host(2)))

	s.fake.FailOver(host(1), host(0))
	require.Equal(t, map[string]string{"free-0": host(0), "free-1": host(2), "held-0": host(1)}, s.nodesOf(t, out.FleetID))
	platform.RequireEmptyPlan(t, e.Options)
}

func TestVMFailover(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := untaggedSite(t, 3)
	e := s.experiment(t, "stamp", nil)
	platform.Failover{
		Options: e.Options, Set: func(inputs map[string]any) { e.set(t, inputs) }, Nodes: []string{host(0), host(1), host(2)},
		Identity: platform.Identity{Serials: []string{fakeprism.HostSerial(host(1))}},
		SetPower: func(on bool) { s.fake.SetPower(host(1), on) },
		Restart:  func(_, _ string) { s.fake.FailOver(host(1), host(0)) },
	}.Run(t)
}
