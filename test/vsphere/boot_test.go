package vsphere

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis"
	"hcilab/internal/local"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// bootStamp applies the blueprint `stamp`, boots what the simulator received, and checks what the VM wrote and reported.
func bootStamp(t *testing.T, more vars) record.Facts {
	s := simulatedSite(t, 1)
	e := s.experiment(t, "stamp", more)
	config := testenv.Store(t)
	forGuests := config
	forGuests.Endpoint = local.GuestEndpoint
	e.set(vars{"store": forGuests})
	outputs := e.apply()
	vms, p := s.fleet(t, outputs)

	// The guest has no CD, so guestinfo is its only way to learn of the run.
	hardware := hardwareOf(t, vms["vm-0"])
	hardware.Relay = &local.Relay{Endpoint: config.Endpoint}
	guest := lab.Boot(t, hardware)
	bucket, err := store.NewS3(config)
	require.NoError(t, err)
	run, status := guest.AwaitReport(t, bucket, outputs.RunID)

	summary, err := analysis.Analyze(t.Context(), run, status)
	require.NoError(t, err)
	require.True(t, summary.Passed(), "%+v", status)
	require.Len(t, summary.Results, 1)
	require.Positive(t, *summary.Results[0].IOPS)
	platform.CheckStamps(t, p, func(bus, target int) string { return guest.DiskPath(local.Disk{Bus: bus, Target: target}) })

	facts, err := store.GetJSON[record.Facts](t.Context(), run.Store, record.VMKey(record.FactsFolder, "vm-0"))
	require.NoError(t, err)
	require.Len(t, facts.Disks, len(hardware.Disks))
	return facts
}

func TestBootParavirtualWithStaticAddress(t *testing.T) {
	t.Parallel()
	// After 19 blank disks on three controllers, the stamped ones lie on both sides of the missing target 7.
	facts := bootStamp(t, vars{
		"scsi_controllers": 3,
		"params":           vars{"blank_disks": "19"},
		"addresses":        vars{"cidr": local.GuestNetwork, "first": "10.0.2.77", "gateway": local.GuestGateway},
	})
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
}

func TestBootLSIWithDHCP(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	facts := bootStamp(t, vars{
		"scsi_controllers": 2,
		"blueprint":        editedBlueprint(t, "stamp", "size: 1GiB}", "size: 1GiB, controller: lsi}"),
	})
	require.Equal(t, []string{local.GuestAddress}, facts.Addresses)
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
