package nutanix

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// failFirstWave applies 18 VMs on two hosts, none of which boots.
func (e *experiment) failFirstWave(t *testing.T, more vars) {
	t.Helper()
	e.set(t, vars{"params": vars{"per_node": "9"}, "store": testenv.Store(t), "wait": true, "hcilab": lab.Hcilab(t), "timeouts": vars{"arrival": "2s"}})
	e.set(t, more)
	require.Regexp(t, `hcilab: vm-0, vm-1 did not reach the store at \S+ within 2s. vm-0 has the address 198\.18.* raise timeouts.arrival.`, e.failedApply(t))
	var made []string
	for name := range maps.Values(names(t, e.site, vmsPath)) {
		made = append(made, name[len("hcilab-00000000-"):])
	}
	require.Equal(t, []string{"vm-0", "vm-1"}, slices.Sorted(slices.Values(made)))
}

func TestAFleetWhoseFirstWaveNeverArrivesStopsThere(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 2)
	before := s.inventory(t)
	e := s.experiment(t, "wide", nil)
	e.failFirstWave(t, nil)
	e.destroy(t, before)
}

func TestTheSecondWaveFollowsOnceTheFirstHasArrived(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := fakeSite(t, 2)
	before := s.inventory(t)
	e := s.experiment(t, "wide", nil)
	e.failFirstWave(t, nil)
	first := names(t, s, vmsPath)

	e.set(t, vars{"hcilab": "true"}) // which stands in for VMs that arrive, and for their run
	out := e.apply(t)
	require.Len(t, e.check(t, out).VMs(), 18)
	require.Subset(t, names(t, s, vmsPath), first)
	platform.RequireEmptyPlan(t, e.Options)

	e.set(t, vars{"params": vars{"per_node": "1"}})
	require.Len(t, e.check(t, e.apply(t)).VMs(), 2)
	require.Len(t, names(t, s, vmsPath), 2)
	e.destroy(t, before)
}
