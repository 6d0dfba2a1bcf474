package vsphere

import (
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"

	"hcilab/internal/testenv"
	"hcilab/test/platform"
)

// made gives the VMs of an experiment, by their names in the plan.
func (s *site) made(t *testing.T, e *experiment) (keys []string) {
	for _, vm := range retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name") {
		if strings.HasPrefix(vm.Name, e.prefix) {
			keys = append(keys, vm.Name[len(e.prefix+"-00000000-"):])
		}
	}
	return keys
}

func TestAFleetWhoseFirstWaveNeverArrivesStopsThere(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	e := s.experiment(t, "wide", waiting(t, testenv.Store(t)))
	e.set(vars{"params": vars{"per_node": "9"}, "timeouts": vars{"arrival": "2s"}})
	before := s.snapshot(t, e)
	out, err := terraform.ApplyE(t, e.Options)
	require.Error(t, err)
	require.Regexp(t, `hcilab: vm-0, vm-1 did not reach the store at \S+ within 2s. The platform knows no address .* raise timeouts.arrival.$`, platform.OneLine(out))
	require.ElementsMatch(t, []string{"vm-0", "vm-1"}, s.made(t, e))
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestALargeFleetRunsInTwoWaves(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := simulatedSite(t, 2)
	e := s.experiment(t, "wide", waiting(t, testenv.Store(t)))
	e.set(vars{"blueprint": editedBlueprint(t, "wide", "30s", "2s", "workload: read}", "workload: read, rate: 20}"), "params": vars{"per_node": "9"}})
	before := s.snapshot(t, e)
	out := applyWithAgents(t, e.Options, func() string {
		for _, vm := range retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name", "parent", "config", "runtime") {
			if strings.HasPrefix(vm.Name, e.prefix) && vm.Runtime.PowerState == "poweredOn" {
				return describe(t, vm, s.names(t)).UserData
			}
		}
		return ""
	})
	require.Contains(t, out, "Waiting for the first 2 of 18 VMs")
	outputs := platform.ReadOutputs(t, e.Options)
	fetched(t, outputs)
	s.fleet(t, outputs)
	require.Contains(t, strings.Join(s.rules(t, outputs.FleetID), "\n"), "vm-0 vm-10 vm-12 vm-14 vm-16 vm-2 vm-4 vm-6 vm-8 must run on "+s.Nodes[0])
	platform.RequireEmptyPlan(t, e.Options)
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestALargeFleetOfTheReleaseStaysInOneWave(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := simulatedSite(t, 2)
	e := s.releasedExperiment(t, vars{"params": vars{"per_node": "9"}, "wait": true, "hcilab": "true"})
	terraform.Apply(t, e.Options)
	released := platform.ReadOutputs(t, e.Options)
	tasks := s.taskCounts(t)
	platform.Upgrade(t, e.Options)
	require.Equal(t, released, e.apply())
	require.Equal(t, tasks, s.taskCounts(t), "the upgrade changed something in vCenter")

	e.set(vars{"run_label": "again"})
	e.apply()
	require.Len(t, s.made(t, e), 18)
	require.Contains(t, terraform.RunTerraformCommand(t, e.Options, "state", "list"), `vsphere_virtual_machine.first["vm-1"]`)
	require.Empty(t, s.objects(t, released.FleetID))
}
