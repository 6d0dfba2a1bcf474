package nutanix

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/stretchr/testify/require"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/nutanix"
	"hcilab/internal/record"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

var faultsBlueprint = lab.Root("test", "nutanix", "testdata", "faults")

// withoutWaiting gives an hcilab whose wait and handover only note the platform's settings, and the file that takes them.
func withoutWaiting(t *testing.T) (program, settings string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "hcilab")
	script := `#!/bin/sh
case $1 in
wait | handover) cat "$HCILAB_PLATFORM" >"$0.json" ;;
*) exec "$0.real" "$@" ;;
esac
`
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	require.NoError(t, os.Symlink(lab.Hcilab(t), program+".real"))
	return program, program + ".json"
}

func (s *site) driver(t *testing.T, settings string) *nutanix.Driver {
	t.Helper()
	text, err := os.ReadFile(settings)
	require.NoError(t, err)
	var fleet hypervisor.Config
	require.NoError(t, json.Unmarshal(text, &fleet))
	d, err := nutanix.NewDriverWith(fleet, func(name string) string { return s.env[name] })
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d.(*nutanix.Driver)
}

// The steps share one fleet, made by the module, and each leaves it as it was.
func TestDriver(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 3)
	s.fake.AddRecoveryPoint("hcilab-0123abcd-vm-0.theirs")
	before := s.inventory(t)
	program, settings := withoutWaiting(t)
	e := s.experiment(t, "stamp", vars{"blueprint": faultsBlueprint, "wait": true, "hcilab": program, "allow_node_actions": true})
	out := e.apply(t)
	require.Equal(t, `["lab-000"]`, e.run(t, "output", "-json", "affected_nodes"))
	require.Empty(t, s.keptApart(t, out.FleetID), "a policy would work against the migration")
	d, ctx := s.driver(t, settings), t.Context()

	// at requires that vm-0 runs on a host and is pinned there, and that vm-1 has stayed.
	at := func(t *testing.T, node string) {
		t.Helper()
		vm := s.fleetVMs(t, out.FleetID)["vm-0"]
		require.Equal(t, node, names(t, s, hostsPath)[*vm.Host.ExtId])
		require.Equal(t, []string{nutanix.HostKey + ":" + *vm.Host.ExtId}, s.pinnedTo(t, out.FleetID)(vm))
		nodes, err := d.Locate(ctx)
		require.NoError(t, err)
		require.Equal(t, map[string]string{"vm-0": node, "vm-1": host(1)}, nodes)
	}
	twice := func(t *testing.T, do func() error) {
		t.Helper()
		require.NoError(t, do())
		writes := s.fake.Writes()
		require.NoError(t, do())
		require.Equal(t, writes, s.fake.Writes(), "the second time changes nothing")
	}

	t.Run("power", func(t *testing.T) {
		twice(t, func() error { return d.PowerOff(ctx, "vm-0") })
		require.Equal(t, config.POWERSTATE_OFF, *s.fleetVMs(t, out.FleetID)["vm-0"].PowerState)
		nodes, err := d.Locate(ctx)
		require.NoError(t, err)
		require.Equal(t, host(0), nodes["vm-0"])
		twice(t, func() error { return d.PowerOn(ctx, "vm-0") })
		at(t, host(0))
		require.ErrorContains(t, d.PowerOff(ctx, "somebody-0"), "not a VM of this fleet")
	})
	t.Run("a failed migration keeps the pin", func(t *testing.T) {
		s.fake.Fail(fakeprism.MigrateVM, "-vm-0", "the link is down")
		defer s.fake.Heal()
		require.ErrorContains(t, d.Migrate(ctx, "vm-0", host(2)), "the link is down")
		at(t, host(0))
		require.ErrorContains(t, d.Migrate(ctx, "vm-0", "other-000"), "not a node of this fleet")
	})
	t.Run("maintenance", func(t *testing.T) {
		twice(t, func() error { return d.EnterMaintenance(ctx, host(0)) })
		nodes, err := d.Locate(ctx)
		require.NoError(t, err)
		require.NotEqual(t, host(0), nodes["vm-0"])
		require.NoError(t, healthOf(t, d).Ready(host(0)))
		checkHostWithoutSamples(t, d)
		twice(t, func() error { return d.ExitMaintenance(ctx, host(0)) })
		twice(t, func() error { return s.driver(t, settings).Migrate(ctx, "vm-0", host(0)) })
		at(t, host(0))
	})
	t.Run("facts", func(t *testing.T) { checkFacts(t, d) })
	t.Run("samples", func(t *testing.T) { checkSamples(t, s, d) })

	twice(t, func() error { return d.Snapshot(ctx, "vm-0", "first") })
	require.NoError(t, d.Snapshot(ctx, "vm-1", "first"))
	require.Len(t, names(t, s, recoveryPointsPath), 3)

	// To a host that had no VM. Terraform leaves the moved VM alone.
	twice(t, func() error { return d.Migrate(ctx, "vm-0", host(2)) })
	at(t, host(2))
	platform.RequireEmptyPlan(t, e.Options)
	e.destroy(t, before)
}

func checkFacts(t *testing.T, o hypervisor.Observer) {
	facts, err := o.Facts(t.Context())
	require.NoError(t, err)
	require.Equal(t, "AOS 7.5", facts.Version)
	require.Equal(t, "best effort", facts.HA)
	require.NotContains(t, facts.Unavailable, record.ControllerCPU)
	require.Len(t, facts.Nodes, 3)
	require.Equal(t, record.NodeFacts{Name: host(0), Hypervisor: "AHV 11.0", Model: "NX-SIM", CPUModel: "Simulated CPU", Cores: 32, MemoryBytes: 512 << 30}, facts.Nodes[0])
	require.Equal(t, []record.StorageFacts{{Name: "fast", Type: "storage container", Replication: "RF2", Compression: "inline", Deduplication: "off"}}, facts.Storage)
}

// lastMinute gives the values of the last minute's samples, by metric and subject.
func lastMinute(t *testing.T, o hypervisor.Observer) (map[string][]float64, error) {
	t.Helper()
	to := time.Now().Add(-10 * time.Second)
	samples, err := o.Samples(t.Context(), to.Add(-time.Minute), to)
	values := map[string][]float64{}
	for _, sample := range samples {
		require.WithinRange(t, sample.At, to.Add(-time.Minute), to)
		require.EqualValues(t, 30, sample.Seconds)
		values[sample.Metric+" "+sample.Of] = append(values[sample.Metric+" "+sample.Of], sample.Value)
	}
	return values, err
}

func checkSamples(t *testing.T, s *site, o hypervisor.Observer) {
	defer s.fake.Heal()
	want := map[string][]float64{"storage_iops fast": {12345, 12345}, "storage_latency_ms fast": {0.85, 0.85}}
	for i := range 3 {
		want["node_cpu_percent "+host(i)], want["controller_cpu_percent "+host(i)] = []float64{37.5, 37.5}, []float64{62, 62}
	}
	s.fake.SetClock(-time.Hour)
	values, err := lastMinute(t, o)
	require.NoError(t, err)
	require.Equal(t, want, values)

	s.fake.Forbid("/v1/vms/")
	values, err = lastMinute(t, o)
	require.ErrorContains(t, err, "controller_cpu_percent: GET")
	require.Len(t, values, 5, "all the rest")
	facts, err := o.Facts(t.Context())
	require.NoError(t, err)
	require.Contains(t, facts.Unavailable[record.ControllerCPU], "403")

	s.fake.Heal()
	s.fake.HideControllerStatistics()
	facts, err = o.Facts(t.Context())
	require.NoError(t, err)
	require.Contains(t, facts.Unavailable[record.ControllerCPU], "no statistics of its controller VMs")
}

// Prism's -1 is no measurement.
func checkHostWithoutSamples(t *testing.T, o hypervisor.Observer) {
	values, err := lastMinute(t, o)
	require.NoError(t, err)
	require.NotContains(t, values, "node_cpu_percent "+host(0))
	require.Contains(t, values, "node_cpu_percent "+host(1))
}
