package fio

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestOnlyTheStatusThreadIdlesAndOnlyUntilTheRelease(t *testing.T) {
	t.Parallel()
	job, err := New().Prepare(t.Context(), fileSpec(t, "[a]\nfilename=${data}\nrate_iops=10\nnumjobs=2", time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = job.Close() }()
	r := job.(*run)
	idle := func() (count int) {
		folder := fmt.Sprintf("/proc/%d/task/", r.cmd.Process.Pid)
		threads, _ := os.ReadDir(folder)
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_IDLE {
				// A held worker has a shell for a child.
				if shell, _ := os.ReadFile(folder + thread.Name() + "/children"); len(shell) > 0 || id == r.cmd.Process.Pid {
					t.Errorf("thread %d is a worker, or makes them", id)
				}
				count++
			}
		}
		return count
	}
	if got := idle(); got > 1 || (got == 1) != mayRaisePriority() {
		t.Errorf("%d threads idle while fio is held", got)
	}
	if err := r.letGo(); err != nil || idle() != 0 {
		t.Errorf("%d threads idle after the release (%v)", idle(), err)
	}
}
