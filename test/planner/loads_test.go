package planner

import (
	"errors"
	"maps"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/report"
	"hcilab/internal/testenv"
)

// load is what a row must show at small size on three nodes. Sizes are mean KiB
// for each operation. A zero size means no such operations; any other zero is not checked.
type load struct {
	row                string
	vms, concurrency   int
	readKiB, writeKiB  float64
	readShare, mostOps float64 // mostOps caps each VM, per second
	totalMiB           float64
	ownUnit            bool // a script's operations, and not I/O
}

const oltpKiB = 0.9*8 + 0.1*32

var loads = map[string][]load{
	"smoke": {
		{row: "mixed/mixed", vms: 2, concurrency: 16, readKiB: 8, writeKiB: 8, readShare: 0.7},
		{row: "depth[depth=16]/read", vms: 2, concurrency: 32, readKiB: 4},
	},
	"four-corners": {
		{row: "corners/8k-read/random-read", vms: 3, concurrency: 72, readKiB: 8},
		{row: "corners/1m-read/sequential-read", vms: 3, concurrency: 72, readKiB: 1024},
		{row: "corners/8k-write/random-write", vms: 3, concurrency: 72, writeKiB: 8},
		{row: "corners/1m-write/sequential-write", vms: 3, concurrency: 72, writeKiB: 1024},
	},
	"scale-out": {
		{row: "alone/read", vms: 1, concurrency: 1, readKiB: 8},
		{row: "scale[per_node=1]/read", vms: 3, concurrency: 3, readKiB: 8},
		{row: "scale[per_node=2]/read", vms: 6, concurrency: 6, readKiB: 8},
	},
	"concurrency-sweep": {{row: "sweep[depth=32]/read", vms: 2, concurrency: 64, readKiB: 8}},
	"oltp": {
		{row: "steady/oltp", vms: 3, concurrency: 96, readKiB: oltpKiB, writeKiB: oltpKiB, readShare: 0.5, mostOps: 200},
		{row: "steady/log", vms: 3, concurrency: 6, writeKiB: 32, mostOps: 20},
	},
	"db-colocation": {
		{row: "colocate/oltp", vms: 1, concurrency: 32, readKiB: oltpKiB, writeKiB: oltpKiB, readShare: 0.5, mostOps: 200},
		{row: "colocate/dss", vms: 2, concurrency: 80, readKiB: 1024, mostOps: 20},
		{row: "colocate/dss-log", vms: 2, concurrency: 4, writeKiB: 32, mostOps: 20},
	},
	"vdi":               {{row: "density[per_node=2]/desktop", vms: 6, readKiB: oltpKiB, writeKiB: 32, readShare: 0.5, mostOps: 26}},
	"db-restore":        {{row: "ingest/restore", vms: 1, concurrency: 8, writeKiB: (64 + 128 + 256 + 512 + 1024) / 5.0, totalMiB: 1024}},
	"large-working-set": {{row: "hot-set/read", vms: 1, concurrency: 8, readKiB: 8, totalMiB: 200}},
	"hotspot":           {{row: "skew/read[distribution=pareto:0.8]/read", vms: 1, concurrency: 8, readKiB: 8}},
	"tier-migration":    {{row: "promote/read[block=16k]/read", vms: 1, readKiB: 16}, {row: "promote/read[block=64k]/read", vms: 1, readKiB: 64}},
	"cache-warmup":      {{row: "warm[pass=3]/read", vms: 1, concurrency: 8, readKiB: 8, totalMiB: 128}},
	"compressibility":   {{row: "data/write[compressible=75]/write", vms: 3, writeKiB: 64}}, // its own script checks the data
	"seek-distance": {
		{row: "span[class=b,span=16MiB]/uniform", vms: 1, concurrency: 1, readKiB: 8},
		{row: "skewed[class=a]/zipf", vms: 1, concurrency: 1, readKiB: 8},
	},
	"scsi-controller": {{row: "load[controller=lsi,iops=400]/mixed", vms: 1, readKiB: 8, writeKiB: 8, readShare: 0.5, mostOps: 400}},
	"backup-streams": {
		{row: "backup[files=create]/streams", vms: 1, concurrency: 32, writeKiB: 1024, totalMiB: 256},
		{row: "backup[files=overwrite]/streams", vms: 1, concurrency: 32, writeKiB: 1024, totalMiB: 256},
	},
	"filesystem-queue-depth": {
		{row: "depth/threads[filesystem=ext2]/write", vms: 1, concurrency: 8, writeKiB: 8},
		{row: "depth/libaio[filesystem=xfs]/write", vms: 1, concurrency: 8, writeKiB: 8},
	},
	"metadata-ops": {{row: "metadata[filesystem=btrfs,operation=msync-dirty]/calls", vms: 1, ownUnit: true}},
}

// TestCatalogueLoads runs blueprints at small size with agents as processes, and
// checks that each load is the one that its README describes.
func TestCatalogueLoads(t *testing.T) {
	testenv.OnlyInFull(t)
	r := newRoot(t, "terraform")
	testenv.Store(t) // keeps one store up for all
	for _, name := range slices.Sorted(maps.Keys(loads)) {
		t.Run(name, func(t *testing.T) {
			r.t = t
			lab := testenv.NewLab(t, r.apply(map[string]call{name: fromCatalogue(name, true, 3)})[name].Plan)
			if slices.ContainsFunc(lab.Run.Plan.Steps, func(s plan.Step) bool { return len(s.Layouts) > 0 }) {
				useLoopDevices(t, lab)
			}
			lab.Start()
			status := lab.Wait()
			if status.State != record.Complete {
				t.Fatalf("the run is %s: %+v", status.State, status.Failures)
			}
			summary := must(analysis.Analyze(t.Context(), lab.Run, status))
			var table strings.Builder
			if err := report.Table(&table, summary); err != nil {
				t.Fatal(err)
			}
			t.Log(&table)
			for _, want := range loads[name] {
				i := slices.IndexFunc(summary.Results, func(row analysis.Row) bool { return row.Name == want.row })
				if i < 0 {
					t.Fatalf("there is no row %s", want.row)
				}
				want.check(t, summary.Results[i])
			}
		})
	}
}

func (want load) check(t *testing.T, row analysis.Row) {
	near := func(what string, got, want, tolerance float64) {
		if want != 0 && !(math.Abs(got/want-1) <= tolerance) {
			t.Errorf("%s: %s is %g, not %g", row.Name, what, got, want)
		}
	}
	if row.Ops == 0 {
		t.Fatalf("%s did nothing", row.Name)
	}
	near("the number of VMs", float64(row.VMs), float64(want.vms), 0)
	depth := 0
	for _, l := range row.Job.Loads {
		depth += l.Depth
	}
	near("concurrency", float64(depth*row.VMs), float64(want.concurrency), 0)
	if want.ownUnit {
		return
	}
	near("the share of reads", float64(row.ByDirection[record.Read].Ops)/float64(row.Ops), want.readShare, 0.1)
	var mib float64
	for direction, kib := range map[string]float64{record.Read: want.readKiB, record.Write: want.writeKiB} {
		f := row.ByDirection[direction]
		if (f.Ops == 0) != (kib == 0) {
			t.Errorf("%s has %d of %s", row.Name, f.Ops, direction)
		} else if kib > 0 {
			each := *f.BytesPerS / *f.IOPS / 1024
			near("the size of a "+direction, each, kib, 0.1)
			mib += each * float64(f.Ops) / 1024
		}
	}
	near("the amount of I/O", mib, want.totalMiB, 0.01)
	// A busy machine may fall short of a rate, but nothing may exceed it by more than chance.
	if want.mostOps > 0 && *row.IOPS > 1.25*want.mostOps*float64(row.VMs) {
		t.Errorf("%s: %g IOPS is above its rate", row.Name, *row.IOPS)
	}
}

func useLoopDevices(t *testing.T, lab *testenv.Lab) {
	for _, vm := range lab.Run.Plan.VMs() {
		for _, d := range lab.Run.Plan.Groups[vm.Group].Disks {
			file := lab.Disk(vm.Name, d)
			out, err := exec.Command("losetup", "--find", "--show", file).Output()
			if err != nil {
				testenv.Skip(t, "blueprints with filesystems, which need loop devices and so root")
			}
			device := strings.TrimSpace(string(out))
			t.Cleanup(func() {
				// The agent leaves its last layout mounted.
				_ = exec.Command("umount", device).Run()
				if out, err := exec.Command("losetup", "--detach", device).CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, out)
				}
			})
			if err := errors.Join(os.Remove(file), os.Symlink(device, file)); err != nil {
				t.Fatal(err)
			}
		}
	}
}
