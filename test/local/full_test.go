package local

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// TestOwnStoreRebootAndSSH runs a guest that reboots for its kernel arguments,
// against the user's own https store, and then logs in to it.
func TestOwnStoreRebootAndSSH(t *testing.T) {
	testenv.OnlyInFull(t)
	dir, cfg := t.TempDir(), testenv.Store(t)
	behind, err := url.Parse(cfg.Endpoint)
	require.NoError(t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(behind))
	t.Cleanup(front.Close)
	cfg.Endpoint, cfg.Prefix = front.URL, "team/a"
	cfg.CAPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))

	key := filepath.Join(t.TempDir(), "key")
	run(t, dir, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	s := environment(t, map[string]any{
		"blueprint": writeFiles(t, t.TempDir(), oneVM("memory: 1GiB, kernel_args: [transparent_hugepage=never], disks: {data: {size: 16MiB}}")),
		"store":     cfg,
		"ssh_keys":  []string{readFile(t, key+".pub")},
	})
	s.secrets = []string{cfg.SecretKey}
	s.apply()
	assert.Empty(t, s.pids("store serve"))
	id := s.output("run_id")
	assert.Equal(t, "s3://hcilab/team/a/runs/"+id, s.output("results_url"))
	stored := openRun(t, cfg, id)
	checkFigures(t, stored)
	facts, err := store.GetJSON[record.Facts](t.Context(), stored.Store, record.VMKey(record.FactsFolder, "vms-0"))
	require.NoError(t, err)
	assert.Contains(t, facts.KernelArgs, "transparent_hugepage=never")

	forwards, err := store.GetJSON[fleet.Forwards](t.Context(), stored.Store, fleet.ForwardsKey)
	require.NoError(t, err)
	hostname := run(t, dir, "ssh", "-F", "none", "-i", key, "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=no",
		"-o", "UserKnownHostsFile=/dev/null", "ssh://root@"+forwards["vms-0"][22], "hostname")
	assert.Equal(t, "hcilab-"+stored.Plan.FleetID+"-vms-0", hostname)
	s.requireEmptyPlan()
}

// TestStoreNameLeadsToTheRelay covers a store that has a DNS name, which no store of a test has.
func TestStoreNameLeadsToTheRelay(t *testing.T) {
	testenv.OnlyInFull(t)
	seed := filepath.Join(t.TempDir(), "seed.iso")
	const userData = "#cloud-config\nruncmd: ['echo found $(getent hosts s3.lab.test) done >/dev/ttyS0']\n"
	require.NoError(t, qemu.WriteSeed(seed, "guest", userData, "s3.lab.test"))
	guest := lab.Boot(t, qemu.Machine{CDs: []string{seed}})
	guest.Await(t, "the look-up", func() bool { return strings.Contains(guest.Console(), " done\r") })
	assert.Contains(t, guest.Console(), "found "+qemu.RelayAddress+" s3.lab.test done")
}
