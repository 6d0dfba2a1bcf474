package fleet

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv/must"
)

func testFleet(t *testing.T, group plan.Group) *Fleet {
	group.Count, group.Nodes, group.CPUs = 2, []int{0}, 1
	return &Fleet{
		Settings: Settings{Dir: filepath.Join(t.TempDir(), "fleet"), NamePrefix: "lab", Accelerator: "tcg", GuestEndpoint: qemu.GuestEndpoint},
		Plan:     &plan.Plan{RunID: "run", FleetID: "0123abcd", Nodes: []string{"a"}, Groups: map[string]plan.Group{"db": group}},
	}
}

func TestFleetThatCannotRunIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must.Succeed(t, os.WriteFile(file, nil, 0o600))
	for name, c := range map[string]struct {
		group plan.Group
		want  []string
	}{
		"memory":   {plan.Group{MemoryMiB: 64 << 20}, []string{"128 TiB of memory", "small.yaml"}},
		"disk":     {plan.Group{MemoryMiB: 1, Disks: []plan.Disk{{Target: 1, SizeBytes: 1 << 50}}}, []string{"need 2.0 PiB", "`storage`"}},
		"class":    {plan.Group{MemoryMiB: 1, Disks: []plan.Disk{{Target: 1, Storage: "hdd"}}}, []string{`class "hdd"`}},
		"a folder": {plan.Group{MemoryMiB: 1, Disks: []plan.Disk{{Target: 1, Storage: "file"}}}, []string{"is not a folder"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := testFleet(t, c.group)
			f.Storage = map[string]string{"file": file}
			must.Fail(t, f.Start(t.Context(), io.Discard), c.want...)
			if _, err := os.Stat(f.Dir); err == nil {
				t.Error("a refused fleet made its folder")
			}
		})
	}
}

func TestHardwareFollowsThePlan(t *testing.T) {
	f := testFleet(t, plan.Group{MemoryMiB: 512, Disks: []plan.Disk{
		{Bus: 1, Target: 0, Controller: "lsi", Storage: "hdd"}, {Bus: 0, Target: 1, Controller: "lsi"},
	}})
	f.Storage, f.SSH = map[string]string{"hdd": "/hdd,1", "default": "/ssd"}, true
	m := must.Get(f.machines(must.Get(url.Parse("http://s3.example.com"))(t)))(t)[1]
	m.Accelerator = "tcg"
	args := strings.Join(must.Get(m.Args(qemu.QMPFile, map[int]string{m.Forwards[0]: "127.0.0.1:2222"}))(t), " ")
	for _, want := range []string{
		"-name lab-0123abcd-db-1 ", "mptsas1068,id=scsi0,addr=0x10", "mptsas1068,id=scsi1,addr=0x11",
		`"/hdd,1/lab-0123abcd-db-1-1-0.raw"`, `"/ssd/lab-0123abcd-db-1-0-1.raw"`, "drive=disk-1-0-layer0,bus=scsi1.0,channel=0,scsi-id=0,",
		"restrict=on", "guestfwd=tcp:10.0.2.100:80-cmd:", "hostfwd=tcp:127.0.0.1:2222-:22",
	} {
		if !strings.Contains(args, want) {
			t.Errorf("no %s in %s", want, args)
		}
	}
	m.Disks[0].Target = 8
	_, err := m.Args(qemu.QMPFile, nil)
	must.Fail(t, err, "more controllers")
}

func TestEndOfAFinishedVMFailsNothing(t *testing.T) {
	ctx, run := t.Context(), store.Dir(t.TempDir())
	must.Succeed(t, run.Put(ctx, record.VMKey(record.FinishedFolder, "db-0"), []byte("{}")))
	must.Succeed(t, reportEnd(ctx, run, "db-0", "gone"))
	must.Succeed(t, reportEnd(ctx, run, "db-1", "gone"))
	failures := must.Get((&record.Run{Store: run}).Failures(ctx))(t)
	if len(failures) != 1 || failures[0].VM != "db-1" {
		t.Errorf("got %+v, want one failure, of db-1", failures)
	}
}
