package fio

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// letGo releases the held workers. A dump that fell due while they were held comes the moment that they run, and
// writing and reading it takes more CPU than their way to the first I/O. So it has to wait until they have got there.
func (r *run) letGo() error {
	const headStart = 20 * time.Millisecond
	defer r.restoreStatus()
	_, err := r.release.Write(bytes.Repeat([]byte("\n"), r.held))
	time.Sleep(headStart)
	return err
}

// idleStatus has the thread that writes fio's dumps run only on an idle CPU, until restore is called.
// It does nothing without the right to take that back, which root has.
func idleStatus(pid int) (restore func()) {
	restore = func() {}
	tasks, err := os.Open(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return restore
	}
	defer func() { _ = tasks.Close() }()
	// Threads are listed as they were made, and that one comes next after the main one.
	names, _ := tasks.Readdirnames(2)
	if len(names) < 2 || !mayRaisePriority() {
		return restore
	}
	thread, _ := strconv.Atoi(names[1])
	usual, err := unix.SchedGetAttr(thread, 0)
	if err != nil || unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: usual.Nice}, 0) != nil {
		return restore
	}
	return func() { _ = unix.SchedSetAttr(thread, usual, 0) } // which fails only if fio has ended
}

func mayRaisePriority() bool {
	var caps [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0])
	return err == nil && caps[0].Effective&(1<<unix.CAP_SYS_NICE) != 0
}
