package vsphere

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"

	"hcilab/internal/analysis"
	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// runStamp applies an experiment of the blueprint `stamp` and waits for it. It boots the golden
// image from what the simulator received, and checks what the VM wrote and what apply fetched.
func runStamp(t *testing.T, s *site, e *experiment) (platform.LeakCheck, record.Facts) {
	// The store is on this machine's loopback, which the guest reaches only by way of the relay.
	config := testenv.Store(t)
	config.Proxy = qemu.GuestEndpoint
	e.set(waiting(t, config))
	params := vars{"warmup": "15s"}
	if own, ok := e.vars["params"].(vars); ok {
		maps.Copy(params, own)
	}
	e.set(vars{"timeouts": lab.SlowBoot, "params": params})
	lab.Image(t)
	check := platform.LeakCheck{T: t, Options: e.Options, Secret: config.SecretKey}
	check.Plan()

	var out string
	applied := make(chan error, 1)
	go func() {
		var err error
		out, err = terraform.ApplyE(t, e.Options)
		applied <- err
	}()
	for s.userData(t) == "" {
		select {
		case err := <-applied:
			t.Fatalf("apply ended before the run began: %v", err)
		case <-time.After(250 * time.Millisecond):
		}
	}
	made := retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name", "parent", "config", "runtime")
	made = slices.DeleteFunc(made, func(vm mo.VirtualMachine) bool { return vm.Config.Template })
	require.Len(t, made, 1)

	// The guest has no CD, so guestinfo is its only way to learn of the run.
	hardware := hardwareOf(t, describe(t, made[0], s.names(t)))
	hardware.Relay = &labstore.Relay{Endpoint: config.Endpoint}
	guest := lab.Boot(t, hardware)
	require.NoError(t, <-applied)
	platform.RequireNoSecret(t, "terraform apply", out, config.SecretKey)
	require.Contains(t, out, "IOPS")
	require.NotContains(t, out, "Warning")

	outputs := platform.ReadOutputs(t, e.Options)
	_, p := s.fleet(t, outputs)
	run := fetched(t, outputs)
	status, err := run.Status(t.Context())
	require.NoError(t, err)
	summary, err := analysis.Analyze(t.Context(), run, status)
	require.NoError(t, err)
	require.True(t, summary.Passed(), "%+v", status)
	require.Len(t, summary.Results, 1)
	require.Positive(t, *summary.Results[0].IOPS)
	platform.CheckStamps(t, p, func(bus, target int) string { return guest.DiskPath(qemu.Disk{Bus: bus, Target: target}) })

	facts, err := store.GetJSON[record.Facts](t.Context(), run.Store, record.VMKey(record.FactsFolder, "vm-0"))
	require.NoError(t, err)
	require.Len(t, facts.Disks, len(hardware.Disks))
	return check, facts
}

// TestWholeRun has DRS start the VM on a host that is not among the nodes, with one disk off the default datastore.
func TestWholeRun(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 2)
	s.sim.AutomateDRS()
	e := s.experiment(t, "stamp", vars{
		"blueprint":        editedBlueprint(t, "stamp", "log: {", "log: {storage: hdd_only, "),
		"nodes":            s.Nodes[:1],
		"storage_policies": vars{"hdd_only": vcsim.OtherPolicy},
		// After 19 blank disks on three controllers, the stamped ones lie on both sides of the missing target 7.
		"scsi_controllers": 3,
		"params":           vars{"blank_disks": "19"},
		"addresses":        vars{"cidr": qemu.GuestNetwork, "first": "10.0.2.77", "gateway": qemu.GuestGateway},
	})
	before := s.snapshot(t, e)
	check, facts := runStamp(t, s, e)
	require.Equal(t, 1, s.taskCounts(t)["VirtualMachine.relocateVm"])
	require.Equal(t, []string{"10.0.2.77"}, facts.Addresses)
	buses, targets := map[int]bool{}, map[int]bool{}
	for _, disk := range facts.Disks {
		require.Equal(t, "vmw_pvscsi", disk.Driver)
		if disk.Role != "blank" {
			buses[disk.Bus], targets[disk.Target] = true, true
		}
	}
	require.Len(t, buses, 3)
	require.Equal(t, map[int]bool{6: true, 8: true, 9: true}, targets)

	check.Inspect()
	require.Contains(t, check.Plan(), "No changes.")
	e.set(vars{"run_label": "again"})
	require.Contains(t, check.Plan(), `vsphere_virtual_machine.this["vm-0"] will be replaced`)
	check.Destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestBootLSIWithDHCP(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := simulatedSite(t, 1)
	_, facts := runStamp(t, s, s.experiment(t, "stamp", vars{
		"scsi_controllers": 2,
		"blueprint":        editedBlueprint(t, "stamp", "size: 1GiB}", "size: 1GiB, controller: lsi}"),
	}))
	require.Equal(t, []string{qemu.GuestAddress}, facts.Addresses)
	for _, disk := range facts.Disks {
		require.Equal(t, "mptsas", disk.Driver)
	}
}

// TestRunOnRealVCenter lets a real guest run, and apply wait for it.
func TestRunOnRealVCenter(t *testing.T) {
	if os.Getenv(realSiteVariable) == "" {
		t.Skipf("set %s to run on a real vCenter", realSiteVariable)
	}
	s := anySite(t, 1)
	e := s.experiment(t, "stamp", vars{"wait": true, "hcilab": lab.Hcilab(t), "results_dir": t.TempDir(), "params": vars{"blank_disks": "28"}})
	outputs := e.apply()
	require.FileExists(t, *outputs.Report)
	_, p := s.fleet(t, outputs)

	fetched := store.Dir(filepath.Dir(*outputs.Report))
	facts, err := store.GetJSON[record.Facts](t.Context(), fetched, record.VMKey(record.FactsFolder, "vm-0"))
	require.NoError(t, err)
	require.Len(t, facts.Disks, len(p.Groups["vm"].Disks))
	for _, disk := range facts.Disks {
		require.Equal(t, "vmw_pvscsi", disk.Driver)
	}
}
