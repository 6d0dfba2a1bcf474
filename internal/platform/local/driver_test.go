package local

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local/ceph"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/platform/local/rbd"
	"hcilab/internal/store"
	"hcilab/internal/testenv/must"
)

// blankFleet is two real QEMUs, on nodes a and b, that have nothing to boot. The first is unpinned.
func blankFleet(t *testing.T) *driver { return blankFleetOn(t, nil) }

// blankFleetOn makes the cluster too, unless that is nil, and has its disks there.
func blankFleetOn(t *testing.T, cluster *ceph.Cluster) *driver {
	dir := t.TempDir()
	unused := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(unused.Close)
	image := filepath.Join(t.TempDir(), "image.qcow2")
	must.Succeed(t, exec.Command("qemu-img", "create", "-f", "qcow2", image, "1M").Run())
	must.Succeed(t, here.WriteJSON(filepath.Join(dir, fleet.StateFile), fleet.State{
		Nodes: []string{"a", "b", "c"}, VMs: []string{"vm-0", "vm-1"}, Cluster: cluster,
		Store: store.Config{Endpoint: unused.URL, Bucket: "none", AccessKey: "none", SecretKey: "none"},
	}))
	t.Cleanup(func() {
		must.Succeed(t, fleet.Stop(context.Background(), dir))
		for _, path := range must.Get(filepath.Glob(filepath.Join(dir, "*", "*")))(t) {
			if filepath.Ext(path) != ".log" {
				t.Errorf("%s outlived the fleet", path)
			}
		}
	})
	var pool *rbd.Pool
	if cluster != nil {
		must.Succeed(t, cluster.Create(t.Context()))
		pool = cluster.Pool()
	}
	config := platform.Config{Settings: map[string]string{"dir": dir}, VMs: map[string]string{}}
	for i, node := range []string{"a", "b"} {
		name := fmt.Sprintf("vm-%d", i)
		g := &qemu.Guest{Node: node, Unpinned: i == 0, Machine: qemu.Machine{
			Name: name, Dir: filepath.Join(dir, name), Image: image, CPUs: 1, MemoryMiB: 32, Accelerator: "tcg",
			Disks: []qemu.Disk{{Target: 1, SizeBytes: 1 << 20, Pool: pool}}, Forwards: []int{22},
		}}
		err := g.Start(t.Context())
		must.Succeed(t, g.Save())
		must.Succeed(t, err)
		config.VMs[name] = g.Dir
	}
	d := must.Get(NewDriver(config))(t).(*driver)
	t.Cleanup(func() { must.Succeed(t, d.Close()) })
	return d
}

func (d *driver) guest(t *testing.T, vm string) *qemu.Guest {
	return must.Get(qemu.LoadGuest(d.vms[vm]))(t)
}

func (d *driver) process(t *testing.T, vm string) here.Process {
	return must.Get(here.Recorded(filepath.Join(d.vms[vm], "qemu.pid.json")))(t)
}

// want checks a VM's node, and that it runs with its port forwarded, or does not.
func (d *driver) want(t *testing.T, vm, node string, running bool) {
	t.Helper()
	g := d.guest(t, vm)
	var now struct{ Status string }
	_ = g.QMP(t.Context(), "query-status", nil, &now) // one that is off has none
	state := now.Status
	listening := !here.PortFree(here.PortOf("//" + g.Ports[22]))
	if at := must.Get(d.Locate(t.Context()))(t)[vm]; at != node || (state == "running") != running || listening != running {
		t.Fatalf("%s is on %s, %q, and listening: %t; want %s and running: %t", vm, at, state, listening, node, running)
	}
	must.Succeed(t, qemu.UnplannedEnd(g.Dir))
}

// diskIO runs a qemu-io command on a VM's data disk, from within its QEMU.
func (d *driver) diskIO(t *testing.T, vm, command string) {
	t.Helper()
	line := map[string]any{"command-line": fmt.Sprintf("qemu-io -d disk-0-1 %q", command)}
	var complaint string
	must.Succeed(t, d.guest(t, vm).QMP(t.Context(), "human-monitor-command", line, &complaint))
	if complaint != "" {
		t.Fatal(complaint)
	}
}

// write fills a block of the first VM's disk with a letter: a for the first.
func (d *driver) write(t *testing.T, sector int) {
	t.Helper()
	d.diskIO(t, "vm-0", fmt.Sprintf("write -P %d %d 4096", 'a'+sector, sector*4096))
	d.diskIO(t, "vm-0", "flush")
}

func TestWritesSurviveSnapshotsMigrationAndPowerCuts(t *testing.T) {
	ctx, d := t.Context(), blankFleet(t)
	d.write(t, 0)
	for range 2 {
		must.Succeed(t, d.Snapshot(ctx, "vm-0", "first"))
	}
	d.write(t, 1)
	before := d.process(t, "vm-0")
	must.Succeed(t, d.Migrate(ctx, "vm-0", "c"))
	d.want(t, "vm-0", "c", true)
	if before.Alive() {
		t.Error("the old QEMU outlived the migration")
	}
	d.write(t, 2)
	for range 2 {
		must.Succeed(t, d.PowerOff(ctx, "vm-0"))
	}
	d.want(t, "vm-0", "c", false)
	must.Succeed(t, d.Snapshot(ctx, "vm-0", "while off"))
	for range 2 {
		must.Succeed(t, d.PowerOn(ctx, "vm-0"))
	}
	d.want(t, "vm-0", "c", true)
	d.write(t, 3)
	must.Succeed(t, d.Snapshot(ctx, "vm-0", "last"))
	d.write(t, 4)
	var nodes []struct {
		File  string
		Cache struct{ Direct bool }
	}
	g := d.guest(t, "vm-0")
	must.Succeed(t, g.QMP(ctx, "query-named-block-nodes", nil, &nodes))
	for _, node := range nodes {
		if strings.Contains(node.File, ".raw") && node.Cache.Direct != qemu.DirectIO(g.Dir) {
			t.Errorf("%s does not bypass the page cache", node.File)
		}
	}
	must.Succeed(t, d.PowerOff(ctx, "vm-0"))

	for layer, want := range []string{"a....", "abc..", "abcd.", "abcde"} {
		path, format := g.DiskPath(g.Disks[0]), "raw"
		if layer > 0 {
			path, format = fmt.Sprintf("%s.%d.qcow2", path, layer), "qcow2"
		}
		flat := filepath.Join(t.TempDir(), "flat")
		must.Succeed(t, exec.Command("qemu-img", "convert", "-f", format, "-O", "raw", path, flat).Run())
		data, got := must.Get(os.ReadFile(flat))(t), ""
		for sector := range 5 {
			got += string(max(data[sector*4096], '.'))
		}
		if got != want {
			t.Errorf("layer %d holds %s, want %s", layer, got, want)
		}
	}
	d.want(t, "vm-1", "b", true)
	must.Fail(t, d.PowerOff(ctx, "other-0"), "not one of this run's VMs")
	must.Fail(t, d.Migrate(ctx, "vm-1", "z"), "not one of this run's nodes")
}

func TestNodes(t *testing.T) {
	ctx, d := t.Context(), blankFleet(t)
	other := d.process(t, "vm-1")
	must.Succeed(t, d.SetNodePower(ctx, "a", false))
	d.want(t, "vm-0", "a", false)
	must.Fail(t, must.Get(d.Health(ctx))(t).Ready(), "a is powered off")
	must.Succeed(t, must.Get(d.Health(ctx))(t).Ready("a"))
	must.Fail(t, d.PowerOn(ctx, "vm-0"), "a is powered off")
	must.Fail(t, d.Migrate(ctx, "vm-1", "a"), "a is powered off")
	must.Succeed(t, d.SetNodePower(ctx, "a", true))
	must.Succeed(t, must.Get(d.Health(ctx))(t).Ready())
	d.want(t, "vm-0", "a", true)
	if !other.Alive() {
		t.Error("the power of one node touched a VM on another")
	}

	for _, node := range []string{"c", "a", "a"} {
		must.Succeed(t, d.EnterMaintenance(ctx, node))
	}
	d.want(t, "vm-0", "b", true)
	must.Fail(t, d.EnterMaintenance(ctx, "b"), "no other node")
	want := []platform.HostHealth{{Name: "a", InMaintenance: true}, {Name: "b"}, {Name: "c", InMaintenance: true}}
	if health := must.Get(d.Health(ctx))(t); !slices.Equal(health.Hosts, want) || health.Tolerates != 2 {
		t.Errorf("in maintenance the health is %+v", health)
	}
	must.Fail(t, d.Migrate(ctx, "vm-0", "a"), "a is in maintenance")
	for _, node := range []string{"a", "a", "c"} {
		must.Succeed(t, d.ExitMaintenance(ctx, node))
	}
	must.Succeed(t, must.Get(d.Health(ctx))(t).Ready())
	d.want(t, "vm-0", "b", true)
	must.Succeed(t, d.Migrate(ctx, "vm-0", "a"))
	d.want(t, "vm-0", "a", true)

	// What an hcilab that was killed before it had moved the VMs leaves behind.
	must.Succeed(t, d.changeNode(ctx, "a", func(_ []string, states fleet.NodeStates) error {
		states.Maintenance["a"] = true
		return nil
	}))
	must.Fail(t, must.Get(d.Health(ctx))(t).Ready(), "a is entering maintenance")

	must.Succeed(t, here.Terminate(ctx, filepath.Join(d.vms["vm-1"], "qemu.pid.json"), 0))
	must.Fail(t, qemu.UnplannedEnd(d.vms["vm-1"]), "has ended")
}
