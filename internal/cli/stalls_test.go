package cli

import (
	"os/exec"
	"testing"
)

// These runs were stored before agents recorded their schedules.
func TestStoredRunsShowTheirStalls(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	succeeds(t, exec.Command("tar", "-xzf", "testdata/stall-runs.tar.gz", "-C", dir).Run())
	out, _ := exits(t, ExitOK, "report", dir+"/stall-understated")
	says(t, out, "completed nothing for 3.06s", "2,936", "service time")
	out, _ = exits(t, ExitOK, "report", dir+"/warmup-stall")
	says(t, out, "300 IOPS", "met      m/load: IOPS at most 310")
	out, _ = exits(t, ExitFailed, "report", dir+"/window-stall")
	says(t, out, "missed   m/load: worst latency at most 1,000 ms from 3s until 12s", "missed   m/load: p99 latency", "completed nothing for 14s")
}
