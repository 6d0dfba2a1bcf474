package vsphere

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
	"hcilab/internal/testenv/must"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// With no bucket, a kept fleet does two runs, and the operator's machine reboots between them.
func TestHcilabsOwnStore(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.experiment(t, "stamp", vars{"keep_fleet": true})
	e.set(waiting(t, store.Config{}))
	e.set(vars{"store": nil, "store_listen": vars{"address": "127.0.0.1"}})
	out := applyWithAgents(t, e.Options, func() string { return s.userData(t) })
	first := platform.ReadOutputs(t, e.Options)
	fetched(t, first)

	folder := builtin.Folder(filepath.Dir(terraform.Output(t, e.Options, "store_file")))
	operator := must.Get(folder.Config())(t)
	platform.RequireNoSecret(t, "apply", out, operator.SecretKey)
	platform.RequireNoSecret(t, "user-data", s.userData(t), operator.SecretKey)
	var guest store.Config
	require.NoError(t, json.Unmarshal(platform.GuestFile(t, s.userData(t), "/etc/hcilab/store.json"), &guest))
	bucket := must.Get(store.NewGuestS3(guest))(t)
	require.ErrorIs(t, bucket.Put(t.Context(), record.RunFolder("another")+record.PlanKey, nil), store.ErrRefused)

	lab.CrashStore(t, folder)
	e.set(vars{"run_label": "after the reboot"})
	check := platform.LeakCheck{T: t, Options: e.Options, Secret: guest.SecretKey}
	check.Apply()
	check.Run("show", "-no-color")
	second := platform.ReadOutputs(t, e.Options)
	require.Equal(t, first.FleetID, second.FleetID)
	require.NotEqual(t, first.RunID, second.RunID)
	fetched(t, second)
	require.Equal(t, operator, must.Get(folder.Config())(t))

	check.Destroy()
	require.Empty(t, lab.Servers(t, folder))
	for _, id := range []string{first.RunID, second.RunID} {
		require.FileExists(t, folder.Path(builtin.Objects, "hcilab", record.RunFolder(id), record.ReportKey))
	}
}
