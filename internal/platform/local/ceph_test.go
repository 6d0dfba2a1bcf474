package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local/ceph"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/rbd"
	"hcilab/internal/record"
	"hcilab/internal/testenv/must"
)

// await gives up only after far longer than anything here takes on a busy machine.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Since(began) > 4*time.Minute {
			t.Fatalf("%s never came", what)
		}
	}
}

// monitored runs the fleet's monitor until the test ends.
func monitored(t *testing.T, d *driver) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { must.Succeed(t, fleet.Monitor(ctx, d.dir, t.Output())) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

// sectors gives the first byte of each of the first blocks of an image or a snapshot, as Ceph's own client reads them.
func sectors(t *testing.T, pool *rbd.Pool, image string) (got string) {
	data := must.Get(here.Run(t.Context(), filepath.Dir(pool.Conf), "rbd", "--conf", ceph.ConfFile, "--pool", pool.Name, "export", "--no-progress", image, "-"))(t)
	for sector := range 5 {
		got += string(max(data[sector*4096], '.'))
	}
	return got
}

func TestNodesOfACephClusterAreReal(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for Ceph to miss an OSD")
	}
	t.Parallel()
	ctx := t.Context()
	cluster := ceph.New(ceph.Settings{Copies: 2, Options: map[string]string{"osd_heartbeat_grace": "12", "mon_osd_down_out_interval": "2"}},
		filepath.Join(t.TempDir(), "a folder, with a path that is too long for a socket"+strings.Repeat(".", 60)), []string{"a", "b", "c"}, 1<<20)
	d := blankFleetOn(t, cluster)
	monitored(t, d)
	began := time.Now()
	health := func() platform.Health { return must.Get(d.Health(ctx))(t) }
	log := func() string { return string(must.Get(os.ReadFile(filepath.Join(cluster.Dir, ceph.LogFile)))(t)) }
	if h := health(); h.Ready() != nil || h.Tolerates != 1 {
		t.Fatalf("a new cluster's health is %+v", h)
	}
	if _, err := here.Run(ctx, cluster.Dir, "rados", "--conf", ceph.ConfFile, "--auth_client_required=none", "--client_mount_timeout=5", "lspools"); err == nil {
		t.Error("the cluster serves a client without a key")
	}

	d.write(t, 0)
	must.Succeed(t, d.Snapshot(ctx, "vm-0", "running"))
	d.write(t, 1)

	// Maintenance: the OSD says goodbye, and nothing is rebuilt.
	must.Succeed(t, d.EnterMaintenance(ctx, "a"))
	d.want(t, "vm-0", "b", true)
	d.write(t, 2)
	await(t, "the word that copies are missing", func() bool { h := health(); return h.Degraded != "" && h.Ready("a") == nil && h.Hosts[0].InMaintenance })
	must.Succeed(t, d.ExitMaintenance(ctx, "a"))
	await(t, "a whole cluster", func() bool { return health().Ready() == nil })
	if text := log(); !strings.Contains(text, "osd.0 marked itself d") || strings.Contains(text, "Marking osd.0 out") {
		t.Errorf("the maintenance was not in good order:\n%s", text)
	}

	// A cut that ends before Ceph has noticed: its last word is still that all is well.
	must.Succeed(t, d.SetNodePower(ctx, "c", false))
	must.Succeed(t, d.SetNodePower(ctx, "c", true))
	must.Fail(t, health().Ready(), "c has")
	await(t, "a whole cluster", func() bool { return health().Ready() == nil })

	// A cut that lasts: peers time out, the unpinned VM restarts elsewhere, and the copies are made again.
	must.Succeed(t, d.Migrate(ctx, "vm-0", "a"))
	must.Succeed(t, d.Migrate(ctx, "vm-1", "a"))
	before := len(log())
	must.Succeed(t, d.SetNodePower(ctx, "a", false))
	d.want(t, "vm-0", "a", false)
	await(t, "the failover", func() bool { return !d.guest(t, "vm-0").Off })
	d.want(t, "vm-0", "b", true)
	d.want(t, "vm-1", "a", false)
	d.write(t, 3)
	await(t, "the rebuild", func() bool { return strings.Contains(log()[before:], "Marking osd.0 out") && health().Degraded == "" })
	if text := log()[before:]; !strings.Contains(text, "osd.0 failed") || !strings.Contains(text, ">= grace") {
		t.Errorf("the peers did not have to time out:\n%s", text)
	}
	must.Succeed(t, d.SetNodePower(ctx, "a", true))
	await(t, "a whole cluster", func() bool { return health().Ready() == nil })
	d.want(t, "vm-1", "a", true)

	must.Succeed(t, d.PowerOff(ctx, "vm-0"))
	must.Succeed(t, d.Snapshot(ctx, "vm-0", "off"))
	must.Succeed(t, d.PowerOn(ctx, "vm-0"))
	d.write(t, 4)
	for snapshot, want := range map[string]string{"@running": "a....", "@off": "abcd.", "": "abcde"} {
		if got := sectors(t, cluster.Pool(), "vm-0-0-1"+snapshot); got != want {
			t.Errorf("vm-0-0-1%s holds %s, want %s", snapshot, got, want)
		}
	}

	source := observed{d}
	if facts := must.Get(source.Facts(ctx))(t); !strings.HasPrefix(facts.Version, "Ceph ") || facts.Storage[0].Replication != "size 2, min_size 1, by host" {
		t.Errorf("the facts are %+v", facts)
	}
	samples := must.Get(source.Samples(ctx, began, time.Now()))(t)
	for _, metric := range []string{record.StorageIOPS, record.StorageLatency, record.StorageDegraded, record.StorageRecovery, record.ControllerCPU} {
		if !slices.ContainsFunc(samples, func(s record.PlatformSample) bool { return s.Metric == metric && s.Value > 0 }) {
			t.Errorf("no sample shows any %s", metric)
		}
	}
	if i := slices.IndexFunc(samples, func(s record.PlatformSample) bool { return s.Value < 0 }); i >= 0 {
		t.Errorf("a restart of an OSD gave %+v", samples[i])
	}
	must.Succeed(t, cluster.UnplannedEnd())
}

func TestWithoutAClusterAnUnpinnedVMFailsOverToo(t *testing.T) {
	ctx, d := t.Context(), blankFleet(t)
	monitored(t, d)
	must.Succeed(t, d.SetNodePower(ctx, "a", false))
	must.Succeed(t, d.changeNode(ctx, "a", func(_ []string, states fleet.NodeStates) error {
		states.CutAt["a"] = time.Now().Add(-time.Minute)
		return nil
	}))
	await(t, "the failover", func() bool { return !d.guest(t, "vm-0").Off })
	d.want(t, "vm-0", "c", true)

	// One that was off on purpose stays so.
	must.Succeed(t, d.PowerOff(ctx, "vm-0"))
	must.Succeed(t, d.SetNodePower(ctx, "c", false))
	if d.guest(t, "vm-0").Stranded {
		t.Error("a VM that was off is due to be restarted")
	}
}
