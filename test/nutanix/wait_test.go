package nutanix

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// applyWithAgents applies while agent processes stand in for the guests.
func (e *experiment) applyWithAgents(t *testing.T, bucket store.Config) *record.Run {
	t.Helper()
	agents, applied := platform.BeginApply(t, e.Options, bucket)
	require.NoError(t, <-applied)
	return agents.Run
}

// The whole way, with agents as processes in place of the guests: apply waits, and hcilab acts on the simulator.
func TestApplyCarriesOutActionsAndRecordsThePlatform(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 3)
	before := s.inventory(t)
	e := s.experiment(t, "stamp", nil)
	bucket := testenv.Store(t)
	blueprint, mark := platform.WithPowerCut(t, faultsBlueprint, "return", 2), filepath.Join(t.TempDir(), "mark")
	controller, bmcs := platform.BMC(t, e.Options, host(2), platform.Identity{Serials: []string{fakeprism.HostSerial(host(2))}})
	e.set(t, vars{
		"blueprint": blueprint, "store": bucket, "wait": true, "hcilab": lab.Hcilab(t),
		"allow_node_actions": true, "bmcs": bmcs, "hooks": vars{"mark": []string{"touch", mark}},
	})
	run := e.applyWithAgents(t, bucket)
	out := platform.ReadOutputs(t, e.Options)
	require.FileExists(t, *out.Report)
	require.FileExists(t, mark)
	require.Equal(t, []string{"off", "on"}, controller.Switches())
	e.check(t, out) // every VM is back, and pinned
	for _, action := range run.Plan.Steps[0].Actions {
		acts, err := run.Acts(t.Context(), 0, action)
		require.NoError(t, err)
		require.Len(t, acts, 1, action.Name)
		require.Empty(t, acts[0].Error)
		require.False(t, acts[0].Ended.IsZero())
		require.Equal(t, action.WaitFor == plan.ClusterReady, !acts[0].Ready.IsZero())
	}
	points := slices.Collect(maps.Values(names(t, s, recoveryPointsPath)))
	require.Len(t, points, 2)
	require.True(t, strings.HasPrefix(points[0], "hcilab-"+out.FleetID))

	placements, err := record.All[record.Placement](t.Context(), run, record.PlacementFolder)
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(placements, func(p record.Placement) bool { return p.Nodes["vm-0"] == host(2) }), "%v", placements)
	facts, err := store.GetJSON[record.PlatformFacts](t.Context(), run.Store, record.PlatformFactsKey)
	require.NoError(t, err)
	require.Equal(t, "AOS 7.5", facts.Version)
	batches, err := record.All[[]record.PlatformSample](t.Context(), run, record.PlatformSeriesFolder)
	require.NoError(t, err)
	seen := map[string]float64{}
	for _, sample := range slices.Concat(batches...) {
		seen[sample.Metric] = sample.Value
	}
	require.Equal(t, map[string]float64{record.NodeCPU: 37.5, record.ControllerCPU: 62, record.StorageIOPS: 12345, record.StorageLatency: 0.85}, seen)
	e.destroy(t, before)
}
