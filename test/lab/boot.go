package lab

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// patience is for an emulated guest on a loaded machine.
const patience = 20 * time.Minute

// SlowBoot is the input `timeouts` for such a guest. By default hcilab gives up on a fleet of which no VM has come in five minutes.
var SlowBoot = map[string]string{"arrival": "1h"}

// Guest is a running VM. Its DiskPath, Ports, QMP and Err are the Machine's.
type Guest struct{ *qemu.Machine }

// Boot starts the golden image on the hardware in m, as modules/local does, and
// stops it when the test ends. It fills in what m leaves out of Name, Dir, Image,
// CPUs, MemoryMiB, Accelerator and Relay.Program. A failed test logs the console.
//
// For a way to the store, set m.Relay to &labstore.Relay{Endpoint: cfg.Endpoint},
// and give the guest qemu.GuestEndpoint as the endpoint in its user-data.
//
// A guest whose user-data names hcilab's own store does TLS itself. Give that store the guest address
// qemu.RelayAddress and a port, and set m.Relay to &labstore.Relay{Endpoint: "http://127.0.0.1:PORT", GuestPort: PORT}.
func Boot(t testing.TB, m qemu.Machine) *Guest {
	t.Helper()
	m.Name, m.CPUs, m.MemoryMiB = cmp.Or(m.Name, "guest"), cmp.Or(m.CPUs, 1), cmp.Or(m.MemoryMiB, 1024)
	if m.Dir == "" {
		m.Dir = t.TempDir()
	}
	if m.Image == "" {
		m.Image = Image(t)
	}
	if m.Accelerator == "" {
		m.Accelerator = Accelerator(t)
	}
	if m.Relay != nil && m.Relay.Program == "" {
		relay := *m.Relay
		relay.Program = Hcilab(t)
		m.Relay = &relay
	}
	g := &Guest{Machine: &m}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the console of %s:\n%s", m.Name, g.Console())
		}
		require.NoError(t, qemu.Stop(context.Background(), m.Dir))
	})
	require.NoError(t, m.Start(t.Context()))
	return g
}

// Console is all that the guest has written to its serial port.
func (g *Guest) Console() string {
	text, _ := os.ReadFile(filepath.Join(g.Dir, qemu.ConsoleFile))
	return string(text)
}

// Await polls until done, and fails at once if QEMU ends.
func (g *Guest) Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(time.Second) {
		require.NoError(t, g.Err(), "waiting for %s", what)
		require.True(t, time.Now().Before(end), "waited %s for %s", patience, what)
	}
}

// AwaitReport waits until the fleet has published its report, and gives the run and its status.
func (g *Guest) AwaitReport(t testing.TB, bucket store.Store, runID string) (*record.Run, *record.Status) {
	t.Helper()
	folder := store.Sub(bucket, record.RunFolder(runID))
	g.Await(t, "the report of "+runID, func() bool {
		_, err := folder.Get(t.Context(), record.ReportKey)
		return err == nil
	})
	run, err := record.Open(t.Context(), folder)
	require.NoError(t, err)
	status, err := run.Status(t.Context())
	require.NoError(t, err)
	return run, status
}

// CD makes an ISO image, such as a config drive, for Machine.CDs.
func CD(t testing.TB, label string, files map[string]string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cd.iso")
	require.NoError(t, qemu.WriteCD(path, label, files))
	return path
}

// Seed makes the NoCloud CD that modules/local gives a guest.
func Seed(t testing.TB, hostname, userData string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "seed.iso")
	require.NoError(t, qemu.WriteSeed(path, hostname, userData, ""))
	return path
}
