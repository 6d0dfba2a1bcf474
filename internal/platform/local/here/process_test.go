package here

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"hcilab/internal/testenv/must"
)

func TestOnlyTheRecordedProcessIsStopped(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pid.json")
	p := must.Get(Launch(exec.Command("sleep", "600"), filepath.Join(dir, "log"), path))(t)
	t.Cleanup(func() {
		must.Succeed(t, WriteJSON(path, p))
		must.Succeed(t, Terminate(context.Background(), path, time.Minute))
		if p.Alive() {
			t.Error("the process outlived terminate")
		}
	})
	for name, stale := range map[string]Process{
		"an earlier process with the pid": {PID: p.PID, Started: p.Started - 1, Boot: p.Boot},
		"a process of an earlier boot":    {PID: p.PID, Started: p.Started, Boot: "earlier"},
	} {
		must.Succeed(t, WriteJSON(path, stale))
		must.Succeed(t, Terminate(t.Context(), path, time.Minute))
		if !p.Alive() {
			t.Fatalf("the record of %s ended another", name)
		}
	}
}
