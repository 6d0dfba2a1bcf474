package local

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

func TestOnlyTheRecordedProcessIsStopped(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pid.json")
	p := must(launch(exec.Command("sleep", "600"), filepath.Join(dir, "log"), path))(t)
	t.Cleanup(func() {
		check(t, writeJSON(path, p))
		check(t, terminate(context.Background(), path, qemuGrace))
		if p.alive() {
			t.Error("the process outlived terminate")
		}
	})
	for name, stale := range map[string]process{
		"an earlier process with the pid": {PID: p.PID, Started: p.Started - 1, Boot: p.Boot},
		"a process of an earlier boot":    {PID: p.PID, Started: p.Started, Boot: "earlier"},
	} {
		check(t, writeJSON(path, stale))
		check(t, terminate(t.Context(), path, qemuGrace))
		if !p.alive() {
			t.Fatalf("the record of %s ended another", name)
		}
	}
}

func testFleet(t *testing.T, group plan.Group) *Fleet {
	group.Count, group.Nodes, group.CPUs = 2, []int{0}, 1
	return &Fleet{
		Settings: Settings{Dir: filepath.Join(t.TempDir(), "fleet"), NamePrefix: "lab", Accelerator: "tcg", GuestEndpoint: GuestEndpoint},
		Plan:     &plan.Plan{RunID: "run", FleetID: "0123abcd", Nodes: []string{"a"}, Groups: map[string]plan.Group{"db": group}},
	}
}

func TestFleetThatCannotRunIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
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
			wantError(t, f.Start(t.Context(), io.Discard), c.want...)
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
	m := must(f.machines(must(url.Parse("http://s3.example.com"))(t)))(t)[1]
	m.Accelerator = "tcg"
	args := strings.Join(must(m.args(QMPFile, map[int]string{m.Forwards[0]: "127.0.0.1:2222"}))(t), " ")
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
	_, err := m.args(QMPFile, nil)
	wantError(t, err, "more controllers")
}

func TestQEMUThatCannotStartSaysWhy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	image := filepath.Join(t.TempDir(), "image.qcow2")
	m := Machine{Name: "vm", Dir: dir, Image: image, CPUs: 1, MemoryMiB: 64, Accelerator: "tcg", NIC: "no-such-card"}
	t.Cleanup(func() { check(t, StopMachine(context.Background(), dir)) })

	check(t, os.WriteFile(image, []byte("not an image"), 0o600))
	err := m.Start(t.Context())
	wantError(t, err, "cannot be used as a qcow2")

	check(t, exec.Command("qemu-img", "create", "-f", "qcow2", image, "1M").Run())
	err = m.Start(t.Context())
	wantError(t, err, "QEMU process of vm has ended", "no-such-card")

	m.NIC = "" // and the socket works in a folder whose path is too long for one
	check(t, m.Start(t.Context()))
	check(t, m.Err())
}

func TestEndOfAFinishedVMFailsNothing(t *testing.T) {
	ctx, run := t.Context(), store.Dir(t.TempDir())
	check(t, run.Put(ctx, record.VMKey(record.FinishedFolder, "db-0"), []byte("{}")))
	check(t, reportEnd(ctx, run, "db-0", "gone"))
	check(t, reportEnd(ctx, run, "db-1", "gone"))
	failures := must((&record.Run{Store: run}).Failures(ctx))(t)
	if len(failures) != 1 || failures[0].VM != "db-1" {
		t.Errorf("got %+v, want one failure, of db-1", failures)
	}
}

func TestRelayAddsTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }))
	defer server.Close()
	dir := t.TempDir()
	get := func(ca string) (string, error) {
		path := filepath.Join(dir, relayFile)
		check(t, writeJSON(path, Relay{Endpoint: server.URL, CAPEM: ca}))
		guest, qemu := net.Pipe()
		defer func() { check(t, guest.Close()) }()
		go func() {
			ServeRelay(t.Context(), path, qemu, qemu)
			_ = qemu.Close()
		}()
		fmt.Fprint(guest, "GET / HTTP/1.1\r\nHost: s3.example.com\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(guest), nil)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if host := must(get(string(ca)))(t); host != "s3.example.com" {
		t.Errorf("the store saw the host %q", host)
	}
	if _, err := get(""); err == nil {
		t.Error("the relay trusted an unknown CA")
	}
	if log := tail(filepath.Join(dir, relayLog), 1); !strings.Contains(log, "unknown authority") {
		t.Errorf("the relay logged %q", log)
	}
}
