package nutanix

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
	"hcilab/internal/testenv/must"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// With no bucket and no wait, behind NAT.
func TestHcilabsOwnStore(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 1)
	before := s.inventory(t)
	e := s.experiment(t, "stamp", vars{"store": nil, "hcilab": lab.Hcilab(t)})
	require.Contains(t, e.failedApply(t), "which NUTANIX_ENDPOINT names, by loopback")
	require.Equal(t, before, s.inventory(t))

	port := must.Get(here.FreePorts(1))(t)[0]
	e.set(t, vars{"store_listen": vars{"address": here.Loopback, "port": port, "guest_address": "10.0.2.100"}})
	// apply gives the run, and the key that its guest has, on this side of the NAT.
	apply := func() (platform.Outputs, store.Config) {
		out := e.apply(t)
		_, userData := e.guestData(t, out.VMs["vm-0"].Name)
		var guest store.Config
		require.NoError(t, json.Unmarshal(platform.GuestFile(t, userData, "/etc/hcilab/store.json"), &guest))
		require.Equal(t, fmt.Sprint("https://10.0.2.100:", port), guest.Endpoint)
		guest.Endpoint = "https://" + here.Address(port)
		return out, guest
	}
	write := func(key store.Config, run platform.Outputs) error {
		return must.Get(store.NewGuestS3(key))(t).Put(t.Context(), record.RunFolder(run.RunID)+record.ProbeKey, []byte("{}"))
	}
	first, firstKey := apply()
	file := terraform.Output(t, e.Options, "store_file")
	folder := builtin.Folder(filepath.Dir(file))
	require.Equal(t, fmt.Sprintf("%s watch %s --store '%s'", lab.Hcilab(t), first.RunID, file), first.Next)
	require.NoError(t, write(firstKey, first))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(firstKey.CAPEM))
	require.NoError(t, must.Get(tls.Dial("tcp", here.Address(port), &tls.Config{RootCAs: roots, ServerName: "10.0.2.100"}))(t).Close())

	t.Log("the next fleet has another key, and the last one's ends")
	e.set(t, vars{"run_label": "again"})
	check := platform.LeakCheck{T: t, Options: e.Options, Secret: firstKey.SecretKey}
	check.Plan()
	second, secondKey := apply()
	require.NotEqual(t, firstKey.SecretKey, secondKey.SecretKey)
	require.NoError(t, write(secondKey, second))
	require.ErrorIs(t, write(secondKey, first), store.ErrRefused)
	require.ErrorIs(t, write(firstKey, first), store.ErrRefused)

	e.destroy(t, before)
	require.Empty(t, lab.Servers(t, folder))
	require.Empty(t, folder.Keys())
	require.True(t, here.PortFree(port))
	require.FileExists(t, folder.Path(builtin.Objects, "hcilab", record.RunFolder(first.RunID), record.ProbeKey))
}
