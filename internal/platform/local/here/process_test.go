package here

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyTheRecordedProcessIsStopped(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pid.json")
	p := must(Launch(exec.Command("sleep", "600"), filepath.Join(dir, "log"), path))(t)
	t.Cleanup(func() {
		check(t, WriteJSON(path, p))
		check(t, Terminate(context.Background(), path, time.Minute))
		if p.Alive() {
			t.Error("the process outlived terminate")
		}
	})
	for name, stale := range map[string]Process{
		"an earlier process with the pid": {PID: p.PID, Started: p.Started - 1, Boot: p.Boot},
		"a process of an earlier boot":    {PID: p.PID, Started: p.Started, Boot: "earlier"},
	} {
		check(t, WriteJSON(path, stale))
		check(t, Terminate(t.Context(), path, time.Minute))
		if !p.Alive() {
			t.Fatalf("the record of %s ended another", name)
		}
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
