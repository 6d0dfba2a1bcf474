package qemu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/testenv/must"
)

func TestQEMUThatCannotStartSaysWhy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	image := filepath.Join(t.TempDir(), "image.qcow2")
	m := Machine{Name: "vm", Dir: dir, Image: image, CPUs: 1, MemoryMiB: 64, Accelerator: "tcg", NIC: "no-such-card"}
	t.Cleanup(func() { must.Succeed(t, Stop(context.Background(), dir)) })

	must.Succeed(t, os.WriteFile(image, []byte("not an image"), 0o600))
	err := m.Start(t.Context())
	must.Fail(t, err, "cannot be used as a qcow2")

	must.Succeed(t, exec.Command("qemu-img", "create", "-f", "qcow2", image, "1M").Run())
	err = m.Start(t.Context())
	must.Fail(t, err, "QEMU process of vm has ended", "no-such-card")

	m.NIC = "" // and the socket works in a folder whose path is too long for one
	must.Succeed(t, m.Start(t.Context()))
	must.Succeed(t, m.Err())
}

// blankGuest is a real QEMU on node a, with nothing to boot.
func blankGuest(t *testing.T) *Guest {
	image := filepath.Join(t.TempDir(), "image.qcow2")
	must.Succeed(t, exec.Command("qemu-img", "create", "-f", "qcow2", image, "1M").Run())
	g := &Guest{Node: "a", Machine: Machine{
		Name: "vm", Dir: t.TempDir(), Image: image, CPUs: 1, MemoryMiB: 32, Accelerator: "tcg",
		Disks: []Disk{{Target: 1, SizeBytes: 1 << 20}}, Forwards: []int{22},
	}}
	t.Cleanup(func() {
		must.Succeed(t, RemoveGuest(context.Background(), g.Dir))
		for _, path := range must.Get(filepath.Glob(filepath.Join(g.Dir, "*")))(t) {
			if filepath.Ext(path) != ".log" {
				t.Errorf("%s outlived the guest", path)
			}
		}
	})
	must.Succeed(t, errors.Join(g.Start(t.Context()), g.Save()))
	return g
}

// The next call after hcilab was killed finds the guest in one of two QEMUs.
func TestInterruptedMigration(t *testing.T) {
	for want, arrived := range map[string]bool{"c": true, "a": false} {
		ctx, g := t.Context(), blankGuest(t)
		g.MovingTo = "c"
		must.Succeed(t, g.Save())
		must.Succeed(t, g.send(ctx))
		if !arrived {
			must.Succeed(t, here.Terminate(ctx, filepath.Join(g.Dir, incomingRecord), 0))
		}
		must.Succeed(t, WithGuest(ctx, g.Dir, func(g *Guest) error { return g.PowerOn(ctx) }))
		g = must.Get(LoadGuest(g.Dir))(t)
		state, listening := must.Get(g.monitor(QMPFile).state(ctx))(t), !here.PortFree(here.PortOf("//"+g.Ports[22]))
		var complaint string
		must.Succeed(t, g.QMP(ctx, "human-monitor-command", object{"command-line": `qemu-io -d disk-0-1 "write 0 4096"`}, &complaint))
		if g.Node != want || state != "running" || !listening || complaint != "" {
			t.Errorf("it is on %s, %q, listening: %t, and a write gave %q; want it on %s", g.Node, state, listening, complaint, want)
		}
		must.Succeed(t, UnplannedEnd(g.Dir))
	}
}

func TestAFrozenOrDeadQEMUHoldsNoCall(t *testing.T) {
	g := blankGuest(t)
	pid := must.Get(here.Recorded(filepath.Join(g.Dir, qemuRecord)))(t).PID
	must.Fail(t, g.QMP(t.Context(), "no-such-command", nil, nil), "QEMU's no-such-command: The command")

	must.Succeed(t, syscall.Kill(pid, syscall.SIGSTOP))
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := g.QMP(brief, "query-status", nil, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a frozen QEMU gave %v", err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	for _, when := range []string{"during", "before"} {
		if g.QMP(t.Context(), "query-status", nil, nil) == nil {
			t.Errorf("a QEMU that died %s the call answered", when)
		}
	}
}

func TestACallGetsItsOwnAnswerOrEnds(t *testing.T) {
	const greeting, event, welcome = `{"QMP": {}}` + "\n", `{"event": "STOP"}` + "\n", `{"return": {}}` + "\n"
	const answer = `{"return": {"status": "paused"}, "id": "query-status"}` + "\n"
	// Each script has what is said at once, and after each of the two requests.
	for name, c := range map[string]struct {
		script [3]string
		want   string
	}{
		"an event before the answer":   {[3]string{greeting, welcome, event + answer}, "paused"},
		"an event during the greeting": {[3]string{greeting, event, welcome + answer}, "paused"},
		"silence after the greeting":   {[3]string{greeting, welcome, ""}, ""},
	} {
		dir := t.TempDir()
		t.Chdir(dir)
		socket := must.Get(net.Listen("unix", QMPFile))(t)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			conn, err := socket.Accept()
			if err != nil {
				return
			}
			defer func() { _ = conn.Close() }()
			requests := json.NewDecoder(conn)
			for _, text := range c.script {
				if fmt.Fprint(conn, text); text == "" {
					cancel()
				}
				_ = requests.Decode(new(any)) // the last lasts until the client hangs up
			}
		}()
		if got, err := (monitor{dir, QMPFile}).state(ctx); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s: %q, %v", name, got, err)
		}
		cancel()
		must.Succeed(t, socket.Close())
	}
}
