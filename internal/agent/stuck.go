package agent

import (
	"context"
	"fmt"
	"time"

	"hcilab/internal/store"
	"hcilab/internal/workload/process"
)

// abandonAfter is how long work has to end once it is aborted. A load that is stuck says so sooner.
const abandonAfter = 2*process.Grace + 15*time.Second

// workOrAbandon is work, but returns soon after ctx ends even if that does not:
// no signal ends a process or a thread that waits on a dead disk.
func (a *agent) workOrAbandon(ctx context.Context) error {
	ended := make(chan error, 1)
	go func() { ended <- a.work(ctx) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(abandonAfter):
		a.abandoned = ended
		a.Log.Print("the work could not be ended, and is left behind; a disk may have stopped answering")
		return context.Cause(ctx)
	}
}

// awaitAbandoned keeps the VM out of any other run while the last one may still be at its disks.
func (m *member) awaitAbandoned(ctx context.Context) {
	if m.abandoned == nil {
		return
	}
	m.Log.Print("this VM joins no other run until that work has ended")
	select {
	case <-m.abandoned:
		m.abandoned = nil
	case <-ctx.Done():
	}
}

// watchEnding is watchDisks for tidying up. After an error, which must not wait for that, it aborts the work at once.
func (a *agent) watchEnding(err error) (done func()) {
	if err != nil {
		a.abort(err)
	}
	return a.watchDisks("closing its tools")
}

// watchDisks aborts the work if the disks come to a stand before done is called.
// It is for what has no deadline of its own, such as mkfs or a database's load.
func (a *agent) watchDisks(doing string) (done func()) {
	ctx, done := context.WithCancel(context.Background())
	watch := a.Machine.WatchDisks(a.disks)
	go func() {
		for store.Sleep(ctx, a.pace.patience/20) == nil {
			if which, idle := watch.Idle(); idle >= a.pace.patience {
				a.abort(fmt.Errorf("%s completed nothing for %s while it was %s; look at the console for I/O errors, and at the storage", which, idle.Round(time.Second), doing))
				return
			}
		}
	}()
	return done
}
